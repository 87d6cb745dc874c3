// Package lazy has regular expressions that are compiled at their first use. A
// package's variables would otherwise delay the start of every command.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp is an expression that is known to be valid.
type Regexp struct {
	source   string
	once     sync.Once
	compiled *regexp.Regexp
}

// NewRegexp compiles nothing yet.
func NewRegexp(source string) *Regexp { return &Regexp{source: source} }

// Compiled panics if the expression is not valid.
func (r *Regexp) Compiled() *regexp.Regexp {
	r.once.Do(func() { r.compiled = regexp.MustCompile(r.source) })
	return r.compiled
}

// MatchString reports whether text holds a match.
func (r *Regexp) MatchString(text string) bool { return r.Compiled().MatchString(text) }
