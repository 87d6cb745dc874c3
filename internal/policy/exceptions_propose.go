package policy

import (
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

// maxProposed keeps the lines few enough to be read before they are accepted.
const maxProposed = 8

// Except proposes the exceptions that would quiet an ask. It returns nil
// if an objection is not a built-in rule's, or if no pattern could name what a person has seen.
func (p *Policy) Except(ruling rule.Ruling) *Exceptions {
	if ruling.Verdict != rule.Ask {
		return nil
	}
	var tables []string
	for _, match := range ruling.Objections {
		// An exception to a contract would hold at every label, and the person has seen only one.
		if match.Rule == nil || !match.Rule.BuiltIn || match.Rule.Contract != nil {
			return nil
		}
		table, patterns := fmt.Sprintf("[[exception]]\nrule = %q\n", match.Rule.ID), map[action.Kind][]string{}
		for _, a := range match.Actions {
			pattern, ok := p.patternFor(a, match.Rule)
			if quoted := fmt.Sprintf("%q", pattern); !slices.Contains(patterns[a.Kind], quoted) {
				patterns[a.Kind] = append(patterns[a.Kind], quoted)
			}
			if !ok || len(patterns[a.Kind]) > maxProposed {
				return nil
			}
		}
		for _, kind := range []action.Kind{action.Run, action.Read, action.Write, action.Delete} {
			if patterns[kind] != nil {
				table += fmt.Sprintf("%s = [%s]\n", kind, strings.Join(patterns[kind], ", "))
			}
		}
		tables = append(tables, table)
	}
	return &Exceptions{Path: p.where.userFile(), Lines: strings.Join(tables, "\n")}
}

// patternFor names an action exactly, except that a write outside the project
// stands for its folder, where the next file will go too.
func (p *Policy) patternFor(a *action.Action, r *rule.Rule) (string, bool) {
	text := a.Path + strings.Join(a.Argv, " ")
	if !a.Specific() || len(text) > 300 || strings.HasSuffix(text, " ") || !utf8.ValidString(text) || strings.ContainsAny(text, `*?[]{}\`) ||
		strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return "", false
	}
	if a.Kind == action.Run {
		// The policy file is no place for a secret, so the words must be plain ones.
		plain := func(word string) bool { return len(word) < 32 && !strings.ContainsAny(word, " =@") }
		pattern, err := action.ParseRunPattern(text)
		return text, err == nil && pattern.Covers(a) && !slices.ContainsFunc(a.Argv, func(w string) bool { return !plain(w) })
	}
	user := p.where.Dirs.User
	if resolved, err := filepath.EvalSymlinks(user); err == nil {
		user = resolved
	}
	dir := filepath.Dir(text)
	switch wide := strings.Count(dir, "/") < 2 || strings.HasPrefix(user+"/", dir+"/") || strings.HasPrefix(p.where.Project, dir+"/"); {
	case a.Traits.Has(action.Recursive):
		text += "/**"
	case a.Kind == action.Write && r.Actions.With.Has(action.Outside) && !wide:
		text = dir + "/**"
	}
	if rest, ok := strings.CutPrefix(text, user+"/"); ok {
		text = "~/" + rest
	}
	return text, true
}

var appending sync.Mutex

// Append adds the lines to the file, unless it would then no longer load.
func (e *Exceptions) Append() error {
	appending.Lock()
	defer appending.Unlock()
	path, mode := e.Path, fs.FileMode(0o600)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved // a link into a dotfiles repository stays a link
	}
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	old, err := tomlfile.Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	lines := e.Lines
	if len(old) > 0 {
		if lines = "\n" + lines; old[len(old)-1] != '\n' {
			lines = "\n" + lines
		}
	}
	if strings.Contains(string(old), "\r\n") {
		lines = strings.ReplaceAll(lines, "\n", "\r\n")
	}
	text := slices.Concat(old, []byte(lines))
	if _, err = tomlfile.Decode(path, text, &document{}); err == nil {
		err = home.WriteFile(path, text, mode)
	}
	if err != nil {
		return hint.Errorf("cannot add the exception to %s: %w", e.Path, err).With("add it by hand, or allow the call once")
	}
	return nil
}
