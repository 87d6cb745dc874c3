// Package rule decides which calls may run. Start with [Decide], which is pure:
// rules and a call in, a verdict and its causes out. The strictest matching
// rule wins, and an error in a predicate never loosens a verdict.
package rule

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"picket/internal/base/hint"
	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/label"
)

// Facts are what rules are matched against: one call, in its session.
type Facts struct {
	Tool  call.Tool
	Input any // decoded JSON; anything but an object fails every predicate

	Actions []action.Action // what it does
	Label   label.Label     // what the session has read so far
}

// Predicate is a rule's own test of a call's arguments.
type Predicate func(args map[string]any) (bool, error)

// Rule is a matcher with a verdict.
type Rule struct {
	ID      string
	Place   string // file:line:column, or the pack that holds it
	Digest  string // of the rule as written, so that an approval does not outlive an edit
	Verdict Verdict
	// Contract, if set, makes the rule ask only when the label fails it.
	Contract *Contract

	Tool ToolPattern
	Args map[string]any // string, float64, bool or nil; each must equal the call's
	When Predicate      // nil for none

	Actions *ActionPattern // nil if the rule is about the call as a whole

	Reason         string
	Title          string
	Preview        func(args map[string]any) (string, error) // nil for none
	Window         time.Duration
	TrustedParents []string

	// Sandbox, if set, has the sandbox hold an ask rule's paths as it holds a never rule's.
	Sandbox Hold
	// Contents, if set, says what kind of thing a built-in rule names.
	Contents Contents

	// TightensOnly keeps the rule from beating a stricter default.
	TightensOnly bool
	// BuiltIn marks a rule of Picket's own packs, which an exception can narrow.
	BuiltIn bool
	// Untrusted marks a rule of which not even the id may reach the model.
	Untrusted bool
}

// Contents is a kind of thing that gets more than its rule alone would give it.
type Contents string

// The kinds of contents.
const (
	Dotenv   Contents = "dotenv"   // the project's programs may use them
	Settings Contents = "settings" // a package client's, which it sees without the logins
	Hosts    Contents = "hosts"    // an approval covers a host, for downloads or for everything
)

// Holds reports whether the rule is built in, and names things of that kind.
func (r *Rule) Holds(contents Contents) bool { return r.BuiltIn && r.Contents == contents }

// Hold says which of a rule's paths the sandbox holds.
type Hold string

// The values of a rule's sandbox key.
const (
	HoldAll       Hold = "all"
	HoldUntracked Hold = "untracked" // a file that git tracks, or whose read is approved, is not hidden
)

// Name is what to call the rule before a person: an untrusted id could be a message.
func (r *Rule) Name() string {
	if r.Untrusted {
		return "at " + r.Place
	}
	return r.ID
}

// The limits on a rule's text, in characters.
const (
	maxReason = 500
	maxTitle  = 100
)

// Validate reports the first field, by its policy key, that the rule may not
// have as it stands.
func (r *Rule) Validate() (key string, err *hint.Error) {
	for _, field := range []struct {
		key     string
		set, ok bool
	}{
		{"reason", r.Reason != "", r.Verdict != Allow},
		{"title", r.Title != "", r.Verdict == Ask},
		{"window", r.Window != 0, r.Verdict == Ask},
		{"trusted_parents", len(r.TrustedParents) > 0, r.Verdict == Ask},
	} {
		if field.set && !field.ok {
			return field.key, hint.Errorf("%s does not apply to the verdict %s", field.key, r.Verdict).
				With(`remove it, or make the verdict "ask"`)
		}
	}
	if utf8.RuneCountInString(r.Reason) > maxReason {
		return "reason", hint.Errorf("reason is longer than %d characters", maxReason).With("shorten it")
	}
	if utf8.RuneCountInString(r.Title) > maxTitle {
		return "title", hint.Errorf("title is longer than %d characters", maxTitle).With("shorten it")
	}
	for name, value := range r.Args {
		switch value.(type) {
		case string, float64, bool, nil:
		default:
			return "args", hint.Errorf("args.%s must be a string, a number, true or false", name).
				With("use when for anything else")
		}
	}
	return "", nil
}

// match tests everything but the tool's name.
func (r *Rule) match(facts Facts) (Match, bool) {
	match := Match{Rule: r}
	if r.Actions != nil {
		match.Actions = r.Actions.among(facts, r.Verdict)
		if r.Contract != nil {
			match.Actions = slices.DeleteFunc(match.Actions, carriesNoText)
		}
		if len(match.Actions) == 0 {
			return match, false
		}
	}
	if len(r.Args) == 0 && r.When == nil {
		return match, true
	}
	args, isObject := facts.Input.(map[string]any)
	if !isObject {
		match.Failure = "the arguments are not an object"
		return match, r.Verdict != Allow
	}
	for name, want := range r.Args {
		if got, present := args[name]; !present || got != want {
			return match, false
		}
	}
	if r.When == nil {
		return match, true
	}
	holds, err := r.When(args)
	if err != nil {
		match.Failure = err.Error()
		return match, r.Verdict != Allow
	}
	return match, holds
}

// carriesNoText is true of making a folder, which no contract is about.
func carriesNoText(a *action.Action) bool { return a.Target != nil && a.Target.EmptyFolder }

// Set is a list of rules, indexed so that a call meets only those that could
// name its tool. A nil Set is empty.
type Set struct {
	rules    []*Rule
	byName   map[string][]int
	patterns []int
}

// NewSet indexes rules, which must not change afterwards.
func NewSet(rules []*Rule) *Set {
	set := &Set{rules: rules, byName: map[string][]int{}}
	for i, r := range rules {
		if r.Tool.names == nil {
			set.patterns = append(set.patterns, i)
		}
		for _, name := range r.Tool.names {
			set.byName[name] = append(set.byName[name], i)
		}
	}
	return set
}

// Rules returns the rules in order.
func (s *Set) Rules() []*Rule {
	if s == nil {
		return nil
	}
	return s.rules
}

// naming returns the rules that name the tool, in order.
func (s *Set) naming(tool call.Tool) []*Rule {
	if s == nil {
		return nil
	}
	candidates := slices.Concat(s.patterns, s.byName[tool.Name], s.byName[withoutHash(tool.Name)])
	slices.Sort(candidates)
	rules := make([]*Rule, 0, len(candidates))
	for _, i := range slices.Compact(candidates) {
		if r := s.rules[i]; r.Tool.Matches(tool, r.Verdict) {
			rules = append(rules, r)
		}
	}
	return rules
}

// SplitReason parts what a person needs to know from what the model should do instead.
// In a built-in rule, the first is the reason's first sentence. Any other reason is its author's, and stays whole.
func (r *Rule) SplitReason() (why, advice string) {
	why, advice, hasAdvice := strings.Cut(r.Reason, ". ")
	if !r.BuiltIn || !hasAdvice {
		return r.Reason, ""
	}
	return why + ".", advice
}
