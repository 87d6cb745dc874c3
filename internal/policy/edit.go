package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/base/tomlfile"
	"picket/internal/core/rule"
)

// Edit adds allowances to the user's picket.toml, or takes them out. The rest of the file stays as it is.
type Edit struct {
	Where   Where
	Project string // as it is written; empty for every project
	Add     []rule.Allowance
	Remove  []rule.Allowance
}

// Path is the file that the edit changes.
func (e *Edit) Path() string { return e.Where.userFile() }

// Lines spells the allowances as tables.
func (e *Edit) Lines() string { return tablesOf(slices.Concat(e.Add, e.Remove), e.Project) }

// tablesOf writes one table for each rule, and one for what narrows none.
func tablesOf(allowances []rule.Allowance, project string) string {
	var tables []string
	for _, group := range groupBy(allowances, func(a rule.Allowance) string { return a.Rule }) {
		table := "[[allow]]\n"
		if id := group[0].Rule; id != "" {
			table = fmt.Sprintf("[[exception]]\nrule = %q\n", id)
		}
		if project != "" {
			table += fmt.Sprintf("project = %q\n", project)
		}
		for _, list := range groupBy(group, func(a rule.Allowance) string { return a.Key }) {
			var values []string
			for _, a := range list {
				values = append(values, fmt.Sprintf("%q", a.Value))
			}
			table += fmt.Sprintf("%s = [%s]\n", list[0].Key, strings.Join(values, ", "))
		}
		if slices.ContainsFunc(group, func(a rule.Allowance) bool { return a.Exact }) {
			table += "exact = true\n"
		}
		tables = append(tables, table)
	}
	return strings.Join(tables, "\n")
}

// groupBy keeps the order in which the names first appear.
func groupBy(allowances []rule.Allowance, name func(rule.Allowance) string) (groups [][]rule.Allowance) {
	for _, a := range allowances {
		i := slices.IndexFunc(groups, func(group []rule.Allowance) bool { return name(group[0]) == name(a) })
		if i < 0 {
			groups = append(groups, []rule.Allowance{a})
		} else {
			groups[i] = append(groups[i], a)
		}
	}
	return groups
}

// missingFrom returns what is to be added and does not hold already.
func (e *Edit) missingFrom(entries []Entry) (missing []rule.Allowance) {
	for _, wanted := range e.Add {
		grants := func(entry Entry) bool {
			return entry.Allowance == wanted && (entry.Project == "" || e.InScope(entry))
		}
		if !slices.ContainsFunc(entries, grants) && !slices.Contains(missing, wanted) {
			missing = append(missing, wanted)
		}
	}
	return missing
}

// InScope reports whether an entry is for the edit's project, or like the edit for all.
func (e *Edit) InScope(entry Entry) bool { return e.Where.sameProject(entry.Project, e.Project) }

func (e *Edit) removes(entry Entry) bool {
	return slices.Contains(e.Remove, entry.Allowance) && e.InScope(entry)
}

// Apply makes the edit, unless the file would not load afterwards, and reports whether
// anything was left to do. It first gives announce the new text, and stops if that fails.
func (e *Edit) Apply(announce func(text []byte) error) (changed bool, err error) {
	changed, err = e.apply(announce)
	if err != nil && hint.Of(err) == "" {
		err = hint.Errorf("cannot change %s: %w", e.Path(), err).With("make the change by hand")
	}
	return changed, err
}

func (e *Edit) apply(announce func(text []byte) error) (bool, error) {
	path := realPath(e.Path()) // a link into a dotfiles repository stays a link
	// The lock keeps the daemon and a terminal from losing each other's lines.
	folder, err := home.LockFolder(filepath.Dir(path))
	if err != nil {
		return false, err
	}
	defer folder.Close()
	old, err := tomlfile.Read(path)
	if err != nil && !isAbsent(path, err) {
		return false, err
	}
	text, err := e.rewrite(old)
	if err != nil || bytes.Equal(text, old) {
		return false, err
	}
	save, err := saverOf(path)
	if err != nil {
		return false, err
	}
	if err := announce(text); err != nil {
		return false, err
	}
	return true, save(text)
}

// saverOf returns a way to write the file that keeps its mode and its other names.
func saverOf(path string) (func([]byte) error, error) {
	stat := unix.Stat_t{Mode: 0o600}
	if err := unix.Stat(path, &stat); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	mode := fs.FileMode(stat.Mode).Perm()
	switch {
	case mode&0o200 == 0:
		return nil, errors.New("it is read-only")
	case stat.Nlink > 1:
		return func(text []byte) error { return os.WriteFile(path, text, mode) }, nil
	}
	return func(text []byte) error { return home.WriteFile(path, text, mode) }, nil
}

func (e *Edit) rewrite(text []byte) ([]byte, error) {
	entries, err := e.entriesIn(text)
	if err != nil {
		return nil, err
	}
	for slices.ContainsFunc(entries, e.removes) {
		text, entries, err = e.removeFirst(text, entries)
		if err != nil {
			return nil, err
		}
	}
	missing := e.missingFrom(entries)
	if missing == nil {
		return text, nil
	}
	text = tomlfile.AppendTables(text, tablesOf(missing, e.Project))
	if len(text) > tomlfile.MaxSize {
		return nil, errors.New("it would pass the limit of 4 MiB for a policy file")
	}
	if _, err := e.entriesIn(text); err != nil {
		return nil, fmt.Errorf("it would no longer load: %s", err.Error())
	}
	return text, nil
}

// removeFirst takes out one value, and its table if that holds no other.
func (e *Edit) removeFirst(text []byte, entries []Entry) ([]byte, []Entry, error) {
	position := slices.IndexFunc(entries, e.removes)
	entry := entries[position]
	wanted := slices.Delete(slices.Clone(entries), position, position+1)
	sharesTable := func(other Entry) bool { return slices.Equal(other.path[:2], entry.path[:2]) }
	table := entry.path[0].(string)
	index := entry.path[1].(int)
	if slices.ContainsFunc(wanted, sharesTable) {
		text = tomlfile.RemoveValue(text, table, index, entry.Key, entry.path[3].(int))
	} else {
		text = tomlfile.RemoveTable(text, table, index)
	}
	left, err := e.entriesIn(text)
	isSame := func(a, b Entry) bool { return a.Allowance == b.Allowance && a.Project == b.Project }
	if err != nil || !slices.EqualFunc(left, wanted, isSame) {
		return nil, nil, hint.Errorf("%s: cannot remove this entry from the way in which it is written", entry.Place).
			With("remove it by hand")
	}
	return text, left, nil
}

// entriesIn loads a text as the user's file.
func (e *Edit) entriesIn(text []byte) ([]Entry, error) {
	trial := shipped(e.Where)
	err := tomlApplier(e.Where, e.Path(), false)(trial, &File{}, text)
	return trial.entries, err
}
