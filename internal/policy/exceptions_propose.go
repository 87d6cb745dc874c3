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
	"sync"
	"unicode"
	"unicode/utf8"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/base/tomlfile"
	"picket/internal/core/action"
	"picket/internal/core/rule"
)

// Exceptions are lines for the user's picket.toml.
type Exceptions struct {
	Path  string
	Lines string
}

// These keep the lines few and short enough to be read before they are accepted.
const (
	maxProposed     = 8
	maxPatternBytes = 300
)

// Except proposes the exceptions that would quiet an ask. It returns nil
// if an objection is not a built-in rule's, or if no pattern could name what a person has seen.
func (p *Policy) Except(ruling rule.Ruling) *Exceptions {
	if ruling.Verdict != rule.Ask {
		return nil
	}
	var tables []string
	for _, objection := range ruling.Objections {
		table, ok := p.exceptionTable(objection)
		if !ok {
			return nil
		}
		tables = append(tables, table)
	}
	return &Exceptions{Path: p.where.userFile(), Lines: strings.Join(tables, "\n")}
}

// exceptionTable writes the [[exception]] that covers one objection's actions.
func (p *Policy) exceptionTable(objection rule.Objection) (string, bool) {
	r := objection.Rule
	// An exception to a contract would hold at every label, and the person has seen only one.
	if r == nil || !r.BuiltIn || r.Contract != nil {
		return "", false
	}
	patterns := map[action.Kind][]string{}
	for _, a := range objection.Actions {
		pattern, ok := p.patternFor(a, r)
		quoted := fmt.Sprintf("%q", pattern)
		if !slices.Contains(patterns[a.Kind], quoted) {
			patterns[a.Kind] = append(patterns[a.Kind], quoted)
		}
		if !ok || len(patterns[a.Kind]) > maxProposed {
			return "", false
		}
	}
	table := fmt.Sprintf("[[exception]]\nrule = %q\n", r.ID)
	for _, kind := range []action.Kind{action.Run, action.Read, action.Write, action.Delete} {
		if patterns[kind] != nil {
			table += fmt.Sprintf("%s = [%s]\n", kind, strings.Join(patterns[kind], ", "))
		}
	}
	return table, true
}

// patternFor names an action exactly, except that a write outside the project
// stands for its folder, where the next file will go too.
func (p *Policy) patternFor(a *action.Action, r *rule.Rule) (string, bool) {
	text := a.Path + strings.Join(a.Argv, " ")
	if !a.Specific() || len(text) > maxPatternBytes || !isLiteral(text) {
		return "", false
	}
	if a.Kind == action.Run {
		pattern, err := action.ParseRunPattern(text)
		return text, err == nil && pattern.Covers(a) && !slices.ContainsFunc(a.Argv, mayBeSecret)
	}
	user := p.where.Dirs.User
	if resolved, err := filepath.EvalSymlinks(user); err == nil {
		user = resolved
	}
	dir := filepath.Dir(text)
	switch {
	case a.Traits.Has(action.Recursive):
		text += "/**"
	case a.Kind == action.Write && r.Actions.With.Has(action.Outside) && !isTooWide(dir, user, p.where.Project):
		text = dir + "/**"
	}
	if rest, ok := strings.CutPrefix(text, user+"/"); ok {
		text = "~/" + rest
	}
	return text, true
}

// isLiteral reports whether text, as a pattern, means what a person reads in it.
func isLiteral(text string) bool {
	unprintable := func(r rune) bool { return !unicode.IsPrint(r) }
	visible := utf8.ValidString(text) && !strings.ContainsFunc(text, unprintable) && !strings.HasSuffix(text, " ")
	return visible && !strings.ContainsAny(text, `*?[]{}\`)
}

// mayBeSecret is true of all but plain words, since the policy file is no place for a secret.
func mayBeSecret(word string) bool { return len(word) >= 32 || strings.ContainsAny(word, " =@") }

// isTooWide reports whether a folder is near the root, or holds the home or the project.
func isTooWide(dir, userHome, project string) bool {
	nearRoot := strings.Count(dir, "/") < 2
	return nearRoot || strings.HasPrefix(userHome+"/", dir+"/") || strings.HasPrefix(project, dir+"/")
}

var appending sync.Mutex

// Append adds the lines to the file, unless it would then no longer load.
func (e *Exceptions) Append() error {
	appending.Lock()
	defer appending.Unlock()
	path := e.Path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved // a link into a dotfiles repository stays a link
	}
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	old, err := tomlfile.Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	text := appendTables(old, e.Lines)
	_, err = tomlfile.Decode(path, text, &document{})
	if err == nil {
		err = home.WriteFile(path, text, mode)
	}
	if err != nil {
		return hint.Errorf("cannot add the exception to %s: %w", e.Path, err).
			With("add it by hand, or allow the call once")
	}
	return nil
}

// appendTables leaves a blank line after the old text, and keeps its line endings.
func appendTables(old []byte, lines string) []byte {
	switch {
	case bytes.HasSuffix(old, []byte("\n")):
		lines = "\n" + lines
	case len(old) > 0:
		lines = "\n\n" + lines
	}
	if bytes.Contains(old, []byte("\r\n")) {
		lines = strings.ReplaceAll(lines, "\n", "\r\n")
	}
	return slices.Concat(old, []byte(lines))
}
