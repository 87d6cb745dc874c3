package rule

import (
	"slices"

	"picket/internal/core/action"
)

// Objection is one gate's cause for a verdict. With the verdict [Allow] it
// objects to nothing, and only names what lets the call pass.
type Objection struct {
	// Match is set if the objection is a rule's. Its Rule is nil for any other.
	Match

	ID      string
	Place   string // where it is written, if anywhere
	Digest  string // an approval holds only for objections with the same one
	Verdict Verdict
	Reason  string

	// About points a person to the actions behind an objection that names none. No approval goes by it.
	About []*action.Action
	// Quotes is a text in the admitted arguments that the objection is about.
	Quotes string

	// Covers says in words what an approval covers, where the actions do not.
	Covers string
	// QuietedBy lists what, all together, would spare an objection that is no rule's.
	QuietedBy []Allowance
	// OnceOnly says that no approval may outlast the call.
	OnceOnly bool
	// General says that the objection would be the same whatever the arguments.
	General bool
	// Apart says that an approval for the session covers the objection by itself, whatever else asks.
	Apart bool
	// Program names the program whose hand-offs are objected to.
	Program string
	// NamesAnotherWay says that the reason tells the model how to reach the same end.
	NamesAnotherWay bool
	// Refusal, if set, is all that the model is told.
	Refusal string
}

// Object returns an objection that comes from no rule.
func Object(id string, verdict Verdict, reason string) Objection {
	return Objection{ID: id, Digest: id, Verdict: verdict, Reason: reason}
}

func objectionOf(match Match) Objection {
	r := match.Rule
	return Objection{Match: match, ID: r.ID, Place: r.Place, Digest: r.Digest, Verdict: r.Verdict, Reason: r.Reason}
}

// Untrusted reports whether not even the objection's id may reach the model.
func (o Objection) Untrusted() bool { return o.Rule != nil && o.Rule.Untrusted }

// IsAboutHosts reports whether the objection is to hosts that are new.
func (o Objection) IsAboutHosts() bool { return o.Rule != nil && o.Rule.Holds(Hosts) }

// Name is what to call the objection before a person.
func (o Objection) Name() string {
	if o.Rule != nil {
		return o.Rule.Name()
	}
	return o.ID
}

// Ruling is a verdict with the objections that have that verdict, in the order
// in which they were heard.
type Ruling struct {
	Verdict    Verdict
	Objections []Objection
	Sources    []Match // whose deltas apply if the call runs
}

// With adds what another gate has to say. The strictest verdict wins.
func (r Ruling) With(more ...Objection) Ruling {
	if len(more) == 0 {
		return r
	}
	for _, objection := range more {
		r.Verdict = min(r.Verdict, objection.Verdict)
	}
	overruled := func(o Objection) bool { return o.Verdict != r.Verdict }
	r.Objections = slices.DeleteFunc(slices.Concat(r.Objections, more), overruled)
	return r
}

// Matches returns the rules among the objections.
func (r Ruling) Matches() (matches []Match) {
	for _, objection := range r.Objections {
		if objection.Rule != nil {
			matches = append(matches, objection.Match)
		}
	}
	return matches
}
