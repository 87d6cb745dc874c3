package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"picket/internal/core/call"
	"picket/internal/core/rule"
	"picket/internal/core/scan"
)

// Safeguards is what one version of a file does for the never rules, the detectors,
// the providers and the sandbox. It is stored, to tell what a later edit takes away.
// Each map is keyed by a digest, and holds no pattern or path of the file.
type Safeguards struct {
	Added  map[string]Loss `json:"added,omitempty"`  // protections that the file adds
	Opened map[string]Loss `json:"opened,omitempty"` // gaps that it opens
	Closed map[string]Loss `json:"closed,omitempty"` // gaps of the layers below that it closes
}

// Loss says what an edit does that removes a protection, or opens a gap.
type Loss struct {
	Text string `json:"text,omitempty"`
	// Subject stands in place of Text for a rule or a detector, which can be changed as well as dropped.
	Subject string `json:"subject,omitempty"`
}

// Safeguards returns those of the version that is in force.
func (f File) Safeguards() Safeguards {
	before := f.before.defences()
	after := f.after.defences()
	if len(f.before.Files) == 0 { // the user's file answers for the defaults too
		before = defences{}
	}
	return Safeguards{
		Added:  without(after.protections, before.protections),
		Opened: without(after.gaps, before.gaps),
		Closed: without(before.gaps, after.gaps),
	}
}

// LostSince lists what the file has given up since an earlier version, in
// phrases such as "drops the detector ticket".
func (f File) LostSince(earlier Safeguards) []string {
	now := f.after.defences()
	remaining := map[string]bool{}
	for _, protection := range now.protections {
		remaining[protection.Subject] = true
	}
	var phrases []string
	for _, loss := range without(earlier.Added, now.protections) {
		switch {
		case loss.Subject == "":
			phrases = append(phrases, loss.Text)
		case remaining[loss.Subject]:
			phrases = append(phrases, "changes "+loss.Subject)
		default:
			phrases = append(phrases, "drops "+loss.Subject)
		}
	}
	for _, loss := range without(f.Safeguards().Opened, earlier.Opened) {
		phrases = append(phrases, loss.Text)
	}
	for key, loss := range earlier.Closed {
		if _, open := now.gaps[key]; open {
			phrases = append(phrases, loss.Text)
		}
	}
	slices.Sort(phrases)
	return slices.Compact(phrases)
}

func without(all, others map[string]Loss) map[string]Loss {
	rest := maps.Clone(all)
	for key := range others {
		delete(rest, key)
	}
	return rest
}

// defences lists a policy's protections and gaps one by one, so that two policies compare as sets.
type defences struct {
	protections, gaps map[string]Loss
}

func (d defences) protect(loss Loss, identity ...any) { d.protections[digest(identity)] = loss }

func (d defences) expose(loss Loss, identity ...any) { d.gaps[digest(identity)] = loss }

func (p *Policy) defences() defences {
	d := defences{protections: map[string]Loss{}, gaps: map[string]Loss{}}
	for _, never := range p.nevers {
		d.addNever(never)
	}
	for source, verdict := range p.Defaults {
		if verdict == rule.DefaultNever {
			loss := Loss{Text: fmt.Sprintf("drops the default never for %s tools", call.Source(source))}
			d.protect(loss, "default", source)
		}
	}
	for _, detector := range p.Admission.detectors {
		loss := Loss{Subject: "the detector " + detector.ID}
		d.protect(loss, "detector", detector.Pattern)
		if detector.Outcome == scan.Deny {
			d.protect(loss, "deny", detector.Pattern)
		}
	}
	for _, set := range p.Admission.Sets() {
		d.protect(Loss{Subject: "the set of detectors " + set}, "set", set)
	}
	for _, provider := range p.Egress.Providers {
		d.protect(Loss{Subject: "the provider " + provider.Name}, "provider", provider.Name)
	}
	if !p.Undo.Enabled {
		d.expose(Loss{Text: "switches undo off"}, "undo")
	}
	d.addNarrowing(p)
	d.addAllowed(p.entries)
	d.addSandbox(&p.Sandbox)
	return d
}

// neverRule is a file's rule with that verdict.
type neverRule struct {
	written  writtenRule
	compiled *rule.Rule
}

// addNever counts each pattern by itself, so that a rule that is renamed, reworded,
// moved or given a further pattern or tool loses nothing.
func (d defences) addNever(never neverRule) {
	loss := Loss{Subject: "the never rule " + never.written.ID}
	if never.written.ID == "" || never.compiled.Untrusted {
		loss.Subject = "the never rule that began on line " + lineOf(never.compiled.Place)
	}
	conditions := never.written
	conditions.ID = ""
	conditions.Reason = ""
	conditions.targetKeys = targetKeys{}
	tools, isList := never.written.Tool.([]any)
	if !isList {
		tools = []any{never.written.Tool}
	}
	for _, tool := range tools {
		conditions.Tool = tool
		identity := digest(conditions)
		if never.written.isEmpty() {
			d.protect(loss, "never", identity)
		}
		for kind, patterns := range never.written.byKind() {
			for _, pattern := range patterns {
				d.protect(loss, "never", identity, kind, pattern)
			}
		}
	}
}

func (k targetKeys) byKind() [][]string {
	return [][]string{k.Run, k.Read, k.Write, k.Delete, k.Connect}
}

// lineOf takes the line out of file:line:column.
func lineOf(place string) string {
	parts := strings.Split(place, ":")
	return parts[len(parts)-2]
}

// addNarrowing lists what disable and exceptions take from the built-in never rules and detectors.
func (d defences) addNarrowing(p *Policy) {
	verdicts := map[string]rule.Verdict{}
	for _, r := range builtInRules() {
		verdicts[r.ID] = r.Verdict
	}
	for _, id := range p.Disabled {
		verdict, isRule := verdicts[id]
		if !isRule {
			d.expose(Loss{Text: "disables the detector " + id}, "disable", id)
		} else if verdict == rule.Never {
			d.expose(Loss{Text: "disables the never rule " + id}, "disable", id)
		}
	}
	for _, exception := range p.exceptions {
		if verdicts[exception.Rule] != rule.Never {
			continue
		}
		loss := Loss{Text: "adds an exception to the never rule " + exception.Rule}
		for kind, patterns := range exception.byKind() {
			for _, pattern := range patterns {
				identity := []any{exception.Rule, kind, pattern}
				if exception.Project != nil || exception.Exact {
					identity = append(identity, exception.project(), exception.Exact)
				}
				d.expose(loss, identity...)
			}
		}
	}
}
