package policy

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"picket/internal/base/home"
	"picket/internal/core/action"
	"picket/internal/core/program"
	"picket/internal/core/rule"
)

// These keep the lines few and short enough to be read before they are accepted.
const (
	maxProposed     = 16
	maxPatternBytes = 300
)

// Propose returns the narrowest edit that quiets an ask in this project. It is nil if some
// objection has no such line, or if no line could name just what a person has seen.
func (p *Policy) Propose(ruling rule.Ruling) *Edit {
	// A guest works in another project than the one whose policy this is.
	if ruling.Verdict != rule.Ask || !p.where.holdsHere(p.where.ProjectName()) {
		return nil
	}
	edit := &Edit{Where: p.where, Project: p.where.ProjectName()}
	if edit.Project == "" || !isVisible(edit.Project) {
		return nil
	}
	for _, objection := range ruling.Objections {
		allowances := p.allowancesFor(objection)
		// Lines that are there already have not quieted it.
		missing := (&Edit{Where: p.where, Project: edit.Project, Add: allowances}).missingFrom(p.entries)
		if missing == nil {
			return nil
		}
		edit.Add = append(edit.Add, missing...)
	}
	edit.Add = edit.missingFrom(nil)
	if len(edit.Add) > maxProposed {
		return nil
	}
	return edit
}

func (p *Policy) allowancesFor(objection rule.Objection) (allowances []rule.Allowance) {
	if objection.OnceOnly || len(objection.QuietedBy) > maxProposed {
		return nil
	}
	if objection.Rule == nil {
		return p.spellOffered(objection.QuietedBy)
	}
	if !objection.Rule.BuiltIn {
		return nil
	}
	for _, a := range objection.Actions {
		value, ok := p.patternFor(a)
		if !ok || len(allowances) > maxProposed {
			return nil
		}
		allowance := rule.Allowance{Rule: objection.ID, Key: string(a.Kind), Value: value}
		allowance.Exact = a.Kind != action.Connect
		if !slices.Contains(allowances, allowance) {
			allowances = append(allowances, allowance)
		}
	}
	return allowances
}

// spellOffered takes a gate's values as plain text, since a model or a server may have chosen them.
func (p *Policy) spellOffered(offered []rule.Allowance) (allowances []rule.Allowance) {
	for _, a := range offered {
		name := a.Value
		if strings.HasPrefix(name, "/") {
			name = strings.TrimSuffix(name, "/**")
			a.Value = p.where.shortenHome(a.Value)
		}
		isValid := a.Rule != "" || checkAllowed(a) == nil
		if !isValid || !isLiteral(name) {
			return nil
		}
		allowances = append(allowances, a)
	}
	return allowances
}

// patternFor names an action and nothing else.
func (p *Policy) patternFor(a *action.Action) (string, bool) {
	switch {
	case !a.Specific():
		return "", false
	case a.Kind == action.Run:
		return commandLine(a)
	case a.Kind == action.Connect:
		pattern, err := action.ParseHostPattern(a.Host)
		return a.Host, err == nil && isLiteral(a.Host) && pattern.Covers(a)
	}
	text := p.spellPath(a.Path)
	if a.Traits.Has(action.Recursive) {
		text += "/**"
	}
	pattern, err := parsePath(text)
	return text, err == nil && isLiteral(a.Path) && pattern.Covers(a)
}

func commandLine(a *action.Action) (string, bool) {
	words := a.Words()
	line := program.Quote(words)
	if words == nil || !a.InProject || slices.ContainsFunc(words, mayBeSecret) {
		return "", false
	}
	// Argv differs from the words where a secret has been taken out of it.
	shown := a.Argv[1:]
	return line, isVisible(line) && slices.Equal(shown, words[max(0, len(words)-len(shown)):])
}

// spellPath starts a path in the project from its root, so that it holds in each worktree.
func (p *Policy) spellPath(path string) string {
	if path == p.where.Project {
		return "."
	}
	if p.where.Project == "" || !home.Within(path, p.where.Project) {
		return p.where.shortenHome(path)
	}
	relative := strings.TrimPrefix(path[len(p.where.Project):], "/")
	if strings.ContainsAny(relative[:1], "~$< ") {
		return "./" + relative
	}
	return relative
}

// isVisible reports whether a person can read all of a text.
func isVisible(text string) bool {
	unprintable := func(r rune) bool { return !unicode.IsPrint(r) }
	return len(text) <= maxPatternBytes && utf8.ValidString(text) && !strings.ContainsFunc(text, unprintable)
}

// isLiteral reports whether text, as a pattern, means what a person reads in it.
func isLiteral(text string) bool {
	return isVisible(text) && !strings.HasSuffix(text, " ") && !strings.ContainsAny(text, `*?[]{}\`)
}

// mayBeSecret is true of a variable's value, a login and a long unbroken word, since the
// policy file is no place for a secret.
func mayBeSecret(word string) bool {
	const longest = 24
	setsVariable := strings.Contains(word, "=") && !strings.HasPrefix(word, "-")
	beforeHost, _, hasUser := strings.Cut(word, "@")
	hasPassword := hasUser && strings.Contains(beforeHost, ":")
	isSeparator := func(r rune) bool { return strings.ContainsRune("/-_.:= ", r) }
	isLong := func(part string) bool { return len(part) > longest }
	return setsVariable || hasPassword || slices.ContainsFunc(strings.FieldsFunc(word, isSeparator), isLong)
}
