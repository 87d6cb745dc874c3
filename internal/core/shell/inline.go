package shell

import (
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// inline follows code in a language that is not parsed. A literal that names a
// path counts as a read, unless the call around it plainly does something else.
func (v *invocation) inline(w word) {
	v.mark(action.Opaque)
	v.markIfForeign(w.Text)
	if w.Text == hole.FileText || w.Text == "" {
		return
	}
	v.spend(4 * len(w.Text))
	if v.spent() {
		return
	}
	code := inlineCode{
		word:      w,
		idioms:    codeIdioms(),
		mayRun:    containsAny(w.Text, "system", "popen", "exec", "spawn", "subprocess", "passthru", "getoutput"),
		mayWrite:  containsAny(w.Text, "rite", "append", "open", "put_"),
		mayDelete: containsAny(w.Text, "rm", "remove", "unlink", "delete"),
		usesHome:  containsAny(w.Text, "home", "HOME", "~"),
	}
	if v.evaluatesDownload(&code) {
		v.mark(action.DownloadedCode)
	}
	if code.mayDelete && code.idioms.deletesHome.MatchString(w.Text) {
		v.touch(action.Delete, v.dir, w.With(v.Home), access{traits: action.Recursive})
	}
	all := literals(w.Text)
	v.databaseCode(w.Text, all)
	v.inlineRequests(w.Text, all)
	for rest := all; len(rest) > 0; {
		v.spend(4 * stepWork)
		if v.spent() {
			return
		}
		rest = v.followLiterals(&code, rest)
	}
}

func (v *invocation) evaluatesDownload(code *inlineCode) bool {
	if !containsAny(code.Text, "exec", "eval", "Function") || !code.idioms.evaluates.MatchString(code.Text) {
		return false
	}
	return hole.IsForeign(v.stdin()) || anyWordContains(v.args, hole.Foreign) ||
		code.idioms.fetches.MatchString(code.Text)
}

// followLiterals follows the first literal with those that belong to it, and returns the rest.
func (v *invocation) followLiterals(code *inlineCode, all []literal) (rest []literal) {
	first := all[0]
	inBackticks := first.backticks && isOneOf(v.Name, "perl", "ruby", "php")
	isCommand := inBackticks || code.mayRun && code.idioms.runs.MatchString(first.before)
	parts := code.parts(all, isCommand)
	used := len(parts)
	if isCommand {
		command := parts[0]
		if len(parts) > 1 {
			command = program.Quote(parts)
		}
		v.embedded(code.With(command))
		return all[used:]
	}
	name := strings.Join(parts, "/")
	if len(parts) == 1 {
		name, used = concatenation(name, all)
	}
	v.followPath(code, literal{text: name, before: first.before, after: all[used-1].after})
	return all[used:]
}

// parts returns the texts of the first literal and of those that are one thing
// with it, as in join(home, ".ssh", "id_rsa") and ["git", "push"].
func (c *inlineCode) parts(all []literal, isCommand bool) []string {
	before := all[0].before
	parts := []string{all[0].text}
	joiners := " /+\n"
	if isCommand || containsAny(before, "join(", "joinpath(", "resolve(") {
		joiners += ",["
	}
	if parts[0] == "HOME" { // environ["HOME"] + "/.netrc"
		parts[0] = "~"
		joiners += "]),."
	}
	startsPath := c.usesHome && mayStartInHome(parts[0], before)
	if !isCommand && !startsPath {
		return parts
	}
	for _, next := range all[1:] {
		if strings.Trim(next.before, joiners) != "" {
			break
		}
		parts = append(parts, next.text)
	}
	return parts
}

func mayStartInHome(text, before string) bool {
	return text == "~" || strings.Contains(strings.ToLower(before), "home") || strings.HasSuffix(before, "join(")
}

// concatenation adds to the first literal's text those that follow it with "+", and counts them all.
func concatenation(text string, all []literal) (string, int) {
	used := 1
	for len(text) < action.MaxPath && used < len(all) && strings.TrimSpace(all[used].before) == "+" {
		text += all[used].text
		used++
	}
	return text, used
}

// followPath records what the code does with a literal that may be a path.
func (v *invocation) followPath(code *inlineCode, l literal) {
	name := l.text
	if code.usesHome {
		name = withHome(l)
	}
	if len(name) > action.MaxPath || strings.Contains(name, "\n") {
		return
	}
	file := code.With(v.homeExpanded(name))
	switch {
	case strings.HasPrefix(strings.TrimLeft(l.after, " "), "+"):
		file.Text += hole.Any
	case strings.HasSuffix(strings.TrimRight(l.before, " "), "+") && !followsHome(l.before):
		file.Text = hole.Any + file.Text
	}
	idioms := code.idioms
	switch {
	case code.mayDelete && idioms.deletesTree.MatchString(l.before):
		v.touch(action.Delete, v.dir, file, access{traits: action.Recursive, entry: true})
	case code.mayDelete && (idioms.deletes.MatchString(l.before) || idioms.deletesAfter.MatchString(l.after)):
		v.touch(action.Delete, v.dir, file, access{entry: true})
	case code.mayWrite && idioms.writes(l):
		v.touch(action.Write, v.dir, file, access{})
	case strings.ContainsAny(name, "./") && !code.onlyMentions(l):
		v.guess(code.With(strings.TrimLeft(name, "<")))
	}
}

// withHome starts a literal's text with ~ if the code puts the home folder before it.
func withHome(l literal) string {
	_, rest, interpolates := strings.Cut(l.text, "}/")
	switch {
	case interpolates && strings.Contains(strings.ToLower(l.text), "home"):
		return "~/" + rest // f"{home}/.netrc"
	case followsHome(l.before):
		return "~/" + l.text
	}
	return l.text
}

// inlineCode is code in a language that is not parsed.
type inlineCode struct {
	word
	idioms idioms
	// These say which words the code holds, which spares it the slower idioms.
	mayRun, mayWrite, mayDelete, usesHome bool

	opensOnlyLiterals *bool // nil until it matters
}
