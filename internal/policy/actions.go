package policy

import (
	"fmt"
	"slices"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/core/action"
	"picket/internal/core/rule"
)

type targetKeys struct {
	Run     []string `toml:"run" json:",omitempty"`
	Read    []string `toml:"read" json:",omitempty"`
	Write   []string `toml:"write" json:",omitempty"`
	Delete  []string `toml:"delete" json:",omitempty"`
	Connect []string `toml:"connect" json:",omitempty"`
}

type actionKeys struct {
	targetKeys
	Except  []string `toml:"except" json:",omitempty"`
	With    []string `toml:"with" json:",omitempty"`
	Without []string `toml:"without" json:",omitempty"`
}

func (k targetKeys) hasPaths() bool { return len(k.Read)+len(k.Write)+len(k.Delete) > 0 }

func (k targetKeys) isEmpty() bool { return !k.hasPaths() && len(k.Run)+len(k.Connect) == 0 }

// compileActions returns nil if the table at path names no action.
func (l *layer) compileActions(keys actionKeys, path ...any) (*rule.ActionPattern, error) {
	at := func(more ...any) []any { return slices.Concat(path, more) }
	if keys.isEmpty() {
		for _, key := range []string{"run", "read", "write", "delete", "connect", "except", "with", "without"} {
			if l.Has(at(key)...) {
				return nil, l.Errorf(at(key), "the rule names no action").
					With("give run, read, write, delete or connect a pattern, or remove %s", key)
			}
		}
		return nil, nil
	}
	targets, err := l.compileTargets(keys.targetKeys, path...)
	if err != nil {
		return nil, err
	}
	p := &rule.ActionPattern{Targets: targets}
	if p.With, err = l.traits(keys.With, at("with")); err != nil {
		return nil, err
	}
	if p.Without, err = l.traits(keys.Without, at("without")); err != nil {
		return nil, err
	}

	// An entry of except is read as each kind of pattern that the rule has.
	for i, text := range keys.Except {
		var failures []error
		if keys.hasPaths() {
			failures = append(failures, appendParsed(&p.Except.Read, parsePath, text))
		}
		if len(keys.Run) > 0 {
			failures = append(failures, appendParsed(&p.Except.Run, action.ParseRunPattern, text))
		}
		if len(keys.Connect) > 0 {
			failures = append(failures, appendParsed(&p.Except.Connect, action.ParseHostPattern, text))
		}
		if !slices.Contains(failures, nil) {
			return nil, l.patternError(at("except", i), failures[0])
		}
	}
	p.Except.Write = p.Except.Read
	return p, nil
}

func (l *layer) compileTargets(keys targetKeys, path ...any) (t rule.Targets, err error) {
	for _, field := range []struct {
		key   string
		texts []string
		add   func(string) error
	}{
		{"run", keys.Run, func(s string) error { return appendParsed(&t.Run, action.ParseRunPattern, s) }},
		{"read", keys.Read, func(s string) error { return appendParsed(&t.Read, parsePath, s) }},
		{"write", keys.Write, func(s string) error { return appendParsed(&t.Write, parsePath, s) }},
		{"delete", keys.Delete, func(s string) error { return appendParsed(&t.Delete, parsePath, s) }},
		{"connect", keys.Connect, func(s string) error {
			return appendParsed(&t.Connect, action.ParseHostPattern, s)
		}},
	} {
		for i, text := range field.texts {
			if err := field.add(text); err != nil {
				return t, l.patternError(slices.Concat(path, []any{field.key, i}), err)
			}
		}
	}
	if len(t.Run) > 1 {
		t.Run = []*action.RunPattern{action.JoinRunPatterns(t.Run)}
	}
	return t, nil
}

func parsePath(text string) (*action.PathPattern, error) {
	// Left in, a stray space would make a rule that never matches.
	if text != strings.TrimSpace(text) {
		return nil, fmt.Errorf("the path %q starts or ends with a space", text)
	}
	return action.ParsePathPattern(text, ownFiles, ownKeys, agentNotes)
}

func appendParsed[P any](patterns *[]P, parse func(string) (P, error), text string) error {
	pattern, err := parse(text)
	if err == nil {
		*patterns = append(*patterns, pattern)
	}
	return err
}

func (l *layer) patternError(path []any, err error) error {
	return l.Errorf(path, "%w", err).
		With(`write a program like "git push --force", a path like "release/**", or a host like "*.example.com"`)
}

func (l *layer) traits(names []string, path []any) (all action.Traits, err error) {
	for i, name := range names {
		trait, ok := action.ParseTrait(name)
		if !ok {
			return 0, l.Errorf(append(path, i), "unknown trait %q", name).
				With("%s", hint.Choose(name, action.TraitNames()))
		}
		all |= trait
	}
	return all, nil
}
