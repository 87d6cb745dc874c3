package shell

import (
	"cmp"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"picket/internal/core/hole"
)

// state is one way that the shell may stand at a point in the command. It is
// never changed, so branches and subshells share it freely.
type state struct {
	cwd  string
	vars *binding
}

// binding is the newest assignment of a chain.
type binding struct {
	name   string
	values []string // one for a scalar, none once unset
	older  *binding
	depth  int
}

// The rest of the shell's state is kept among the variables, under names that none can have.
const (
	varArgs       = "@"           // the positional parameters
	varLocals     = "-locals"     // the names to restore when the function returns
	varDirs       = "-dirs"       // pushd's stack
	varRedirected = "-redirected" // set once a program's name no longer says what runs
	varErrexit    = "-errexit"
	varGlobstar   = "-globstar"
	varDotglob    = "-dotglob"

	optionPrefix   = "-" // before the name of a shell option
	exportedPrefix = "+" // before the name of a variable that is exported
)

const blanks = " \t\n" // the usual IFS

func (b *binding) length() int {
	if b == nil {
		return 0
	}
	return b.depth
}

func (s *state) set(name string, values ...string) *state {
	switch name {
	case "PATH", "BASH_ENV", "LD_PRELOAD", "LD_LIBRARY_PATH", "DYLD_INSERT_LIBRARIES":
		s = s.set(varRedirected, "on")
	}
	return &state{s.cwd, &binding{name, values, s.vars, s.vars.length() + 1}}
}

func (s *state) export(name, value string) *state {
	if !syntax.ValidName(name) {
		return s
	}
	return s.set(exportedPrefix+name, "on").set(name, value)
}

func (s *state) in(dir string) *state { return &state{dir, s.vars} }

// values returns a variable's elements, and whether it is known at all.
func (a *analyzer) values(s *state, name string) ([]string, bool) {
	walked := 0
	for b := s.vars; b != nil; b = b.older {
		if b.name == name {
			a.spend(walked)
			return b.values, true
		}
		walked++
		if walked > stepWork && a.spent() {
			break
		}
	}
	a.spend(walked)
	return a.initialValues(s, name)
}

// initialValues is values for a variable that the command has not set.
func (a *analyzer) initialValues(s *state, name string) ([]string, bool) {
	switch name {
	case "HOME":
		return []string{a.Home}, true
	case "PWD":
		return []string{s.cwd}, true
	case "IFS":
		return []string{blanks}, true
	case "$", "!", "?", "#", "RANDOM", "SRANDOM", "PPID", "BASHPID", "UID", "EUID", "SECONDS", "EPOCHSECONDS", "LINENO":
		return []string{hole.Name}, true
	case "_", "OLDPWD":
		return nil, false // the session's value is not this shell's
	}
	value, ok := a.Vars[name]
	if !ok {
		return nil, false
	}
	return []string{withoutSecret(name, value)}, true
}

// value returns a scalar variable, or "" if it is unset or unknown.
func (a *analyzer) value(s *state, name string) string {
	values, _ := a.values(s, name)
	if len(values) == 0 {
		return ""
	}
	return values[0]
}

// valueOrHole returns a scalar variable, or a hole if it is unset or unknown.
func (a *analyzer) valueOrHole(s *state, name string) string {
	return cmp.Or(a.value(s, name), hole.Any)
}

// restore gives the named variables the values that they had in an earlier state.
func (a *analyzer) restore(s, earlier *state, names []string) *state {
	for _, name := range names {
		values, known := a.values(earlier, name)
		isVariable := !strings.HasPrefix(name, optionPrefix) && !strings.HasPrefix(name, exportedPrefix)
		if isVariable && !known {
			values = []string{hole.Any}
		}
		s = s.set(name, values...)
	}
	return s
}

// secretMarks are the parts of a variable's name that suggest a secret.
var secretMarks = []string{
	"KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "AUTH", "COOKIE", "PRIVATE", "WEBHOOK", "_PAT", "_PWD", "DSN",
}

// withoutSecret keeps a session's secrets out of actions, which are shown.
func withoutSecret(name, value string) string {
	scheme, rest, _ := strings.Cut(value, "://")
	at := strings.LastIndexByte(rest, '@')
	switch {
	case at >= 0:
		return scheme + "://" + hole.Name + rest[at:]
	case value == "" || value[0] == '/':
		return value
	case containsAny(strings.ToUpper(name), secretMarks...):
		return hole.Any
	}
	return value
}
