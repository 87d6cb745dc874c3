package why

import (
	"cmp"
	"slices"
	"strings"

	"picket/internal/core/rule"
	"picket/internal/policy"
	"picket/internal/store"
)

// Explainer holds entries against the policy of their own projects, as it stands now.
type Explainer struct {
	user     policy.Where
	policies map[string]*policy.Policy
	plans    map[planKey]plan
}

// New needs only the user's part of where.
func New(where policy.Where) *Explainer {
	return &Explainer{user: where, policies: map[string]*policy.Policy{}, plans: map[planKey]plan{}}
}

func (x *Explainer) policyOf(project string) *policy.Policy {
	if x.policies[project] == nil {
		where := x.user
		where.Cwd = project
		where.Project = project
		x.policies[project] = policy.Load(where)
	}
	return x.policies[project]
}

// Causes returns why an entry's call was stopped or asked about, each cause with a reason. An entry of an
// earlier release only names its rules, so it gets the reasons that those have today.
func (x *Explainer) Causes(entry store.Entry) []store.Cause {
	if !NeedsExplaining(entry) {
		return nil
	}
	causes := slices.Clone(entry.Causes)
	if causes == nil && entry.Verdict != rule.Allow.String() {
		causes = x.reconstruct(entry)
	}
	for i := range causes {
		cause := &causes[i]
		cause.Reason = cmp.Or(cause.Reason, lackingReason(entry, *cause))
	}
	return causes
}

func (x *Explainer) reconstruct(entry store.Entry) (causes []store.Cause) {
	for _, ref := range entry.Rules {
		cause := store.Cause{Rule: ref.ID, Place: ref.Place}
		if strings.HasPrefix(ref.Place, "pack ") {
			cause.Source = store.SourcePack
		}
		if r := x.ruleNow(entry.Project, cause); r != nil {
			cause.Reason, _ = r.SplitReason()
			cause.Source = sourceOf(r)
		}
		causes = append(causes, cause)
	}
	return causes
}

func sourceOf(r *rule.Rule) string {
	switch {
	case r.BuiltIn:
		return store.SourceBuiltIn
	case r.Untrusted:
		return store.SourceUntrusted
	}
	return store.SourceFile
}

// ruleNow returns nil if the policy has no such rule today.
func (x *Explainer) ruleNow(project string, cause store.Cause) *rule.Rule {
	current := x.policyOf(project)
	for _, r := range slices.Concat(current.Rules.Rules(), current.BuiltIn.Rules()) {
		if r.ID == cause.Rule && fileOf(r.Place) == fileOf(cause.Place) {
			return r
		}
	}
	return nil
}

func lackingReason(entry store.Entry, cause store.Cause) string {
	switch {
	case cause.Source == store.SourceUntrusted:
		return "A rule in the project's policy matches. You have not trusted that file, so its reason is not shown."
	case cause.Source == "":
		return "The release that wrote this entry kept no reason."
	case entry.Verdict == rule.Never.String():
		return "The rule forbids such calls, and gives no reason."
	}
	return "The rule asks about such calls, and gives no reason."
}

// Name is what to call the rule behind a cause. One with no id of its own goes by where it stands today.
func (x *Explainer) Name(entry store.Entry, cause store.Cause) string {
	if cause.Source != store.SourceFile && cause.Source != store.SourceUntrusted {
		return cause.Rule
	}
	place := cause.Place
	r := x.ruleNow(entry.Project, cause)
	if r != nil {
		place = r.Place
	}
	isUnnamed := cause.Rule == "rule-"+cause.Version || r != nil && strings.HasPrefix("rule-"+r.Digest, r.ID)
	if isUnnamed || cause.Source == store.SourceUntrusted {
		return "the rule at " + place
	}
	return cause.Rule + " at " + place
}
