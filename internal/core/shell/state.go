package shell

import (
	"slices"
	"strings"

	"picket/internal/core/hole"
)

// state is one way that the shell may stand at a point in the command. It is
// never changed, so branches and subshells share it freely.
type state struct {
	cwd  string
	vars *binding
}

// binding is the newest assignment of a chain. Shell options are kept here too,
// under names that begin with "-", and the positional parameters under "@".
type binding struct {
	name   string
	values []string // one for a scalar, none once unset
	older  *binding
	depth  int
}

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
		s = s.set("-redirected", "on") // a program's name no longer says what runs
	}
	return &state{s.cwd, &binding{name, values, s.vars, s.vars.length() + 1}}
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
		if walked++; walked > stepWork && a.spent() {
			break
		}
	}
	a.spend(walked)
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
	if values, _ := a.values(s, name); len(values) > 0 {
		return values[0]
	}
	return ""
}

// restore gives the named variables the values that they had in an earlier state.
func (a *analyzer) restore(s, earlier *state, names []string) *state {
	for _, name := range names {
		values, known := a.values(earlier, name)
		if !known && name[0] != '-' && name[0] != '+' {
			values = []string{hole.Any}
		}
		s = s.set(name, values...)
	}
	return s
}

// withoutSecret keeps a session's secrets out of actions, which are shown.
func withoutSecret(name, value string) string {
	if scheme, rest, ok := strings.Cut(value, "://"); ok && strings.Contains(rest, "@") {
		return scheme + "://" + hole.Name + rest[strings.LastIndexByte(rest, '@'):]
	}
	if value == "" || value[0] == '/' {
		return value
	}
	name = strings.ToUpper(name)
	for _, mark := range [...]string{"KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "AUTH", "COOKIE", "PRIVATE", "WEBHOOK", "_PAT", "_PWD", "DSN"} {
		if strings.Contains(name, mark) {
			return hole.Any
		}
	}
	return value
}

// states is every way that the shell may stand. None means "not reached".
type states []*state

// outcome is how the shell may stand after a statement succeeds, and after it fails.
type outcome struct {
	ok, failed states
	// routine marks a step such as mkdir, after which an && chain is taken to go on.
	routine bool
}

func (o outcome) inChain() outcome {
	if o.routine {
		return outcome{ok: o.ok}
	}
	return o
}

func either(s states) outcome { return outcome{ok: s, failed: s} }

func (a *analyzer) after(o outcome) states { return a.union(o.ok, o.failed) }

func (a *analyzer) both(x, y outcome) outcome {
	return outcome{ok: a.union(x.ok, y.ok), failed: a.union(x.failed, y.failed)}
}

// union keeps the states apart while they are few, and then only their folders.
func (a *analyzer) union(x, y states) states {
	if len(x) == 0 {
		return y
	}
	for _, s := range y {
		if !slices.ContainsFunc(x, func(t *state) bool { return *t == *s }) {
			x = append(slices.Clip(x), s)
		}
	}
	if len(x) > 1 && a.spent() {
		return x[:1]
	}
	if len(x) <= maxStates {
		return x
	}
	var merged states
	for _, s := range x {
		switch i := slices.IndexFunc(merged, func(t *state) bool { return t.cwd == s.cwd }); {
		case i >= 0:
			merged[i] = a.merge(merged[i], s)
		case len(merged) < maxStates:
			merged = append(merged, s)
		default:
			merged[maxStates-1] = a.merge(merged[maxStates-1], s).in("/" + hole.Any)
		}
	}
	return merged
}

// merge returns a state in which the variables that x and y disagree on are unknown.
func (a *analyzer) merge(x, y *state) *state {
	merged := x
	checked := map[string]bool{}
	for p, q := x.vars, y.vars; p != q && !a.spent(); p = p.older {
		if p.length() < q.length() {
			p, q = q, p
		}
		a.spend(1)
		if checked[p.name] {
			continue
		}
		checked[p.name] = true
		ours, _ := a.values(x, p.name)
		theirs, _ := a.values(y, p.name)
		if hole := hole.Derived(slices.Concat(ours, theirs)...); !slices.Equal(ours, theirs) && !slices.Equal(ours, []string{hole}) {
			merged = merged.set(p.name, hole)
		}
	}
	return merged
}
