package flow

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// Kind is what a decision tells the agent to do. Its values are those of
// OpenAPPA's wire protocol; the zero value stops everything.
type Kind string

// The kinds of decision.
const (
	Refuse      Kind = "refuse"         // the engine could not decide
	Ack         Kind = "ack"            // go on unchanged
	Release     Kind = "allow_call"     // run the call
	Deny        Kind = "deny_call"      // do not run it; Text may hold offers
	PassControl Kind = "pass_control"   // run the control tool
	Withhold    Kind = "block"          // the result or answer must not be seen
	Replace     Kind = "replace_output" // show Text, the engine's words, instead
	Deliver     Kind = "deliver_value"  // show Text, admitted data, instead
	Return      Kind = "child_return"   // Text is what crosses to the parent
	Context     Kind = "context"        // tell the model Text
	Authorize   Kind = "authorize"      // an offer was taken: propose Arguments again
	Review      Kind = "review"         // ask a person about Tool and Arguments, for the reasons in Text
)

// Decision is the engine's answer to one event.
type Decision struct {
	Kind      Kind
	Text      string
	Why       string // the cause in one line, without arguments or results: fit for a journal
	Rule      string // file:line:column of the contract, for calls
	Offers    []Offer
	Binding   string         // ties a released spawn to its child
	Tool      string         // of a call under review
	Arguments jsontext.Value // of that call, or of an authorized one
}

// Proceeds reports whether taking an offer got the agent further.
func (d Decision) Proceeds() bool {
	return d.Kind == Authorize || d.Kind == Deliver || len(d.Offers) > 0
}

// Offer is one way past a block.
type Offer struct {
	ID          string
	Authorities []string
	Sanitizer   string // of the input, the result or a subagent's answer
	Input       bool   // the sanitizer rewrites the arguments
	Withhold    bool
	Returns     bool   // the offer declares how a subagent answers
	Review      string // what a person will be asked, if anyone is
}

func deny(format string, args ...any) Decision {
	return Decision{Kind: Deny, Text: "[appa] " + fmt.Sprintf(format, args...)}
}

func failed(err error) Decision {
	if _, undecided := errors.AsType[refusal](err); undecided {
		return Decision{Kind: Refuse, Text: err.Error(), Why: err.Error()}
	}
	return Decision{Kind: Deny, Text: "[appa] " + err.Error(), Why: err.Error()}
}

func withhold(format string, args ...any) Decision {
	why := fmt.Sprintf(format, args...)
	return Decision{Kind: Withhold, Text: why, Why: why}
}
