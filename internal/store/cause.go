package store

import "strings"

// Cause is one objection to a call, as it stood when the call was judged. Its texts are admitted like arguments.
type Cause struct {
	Rule    string `json:"rule"`
	Place   string `json:"place,omitempty"`
	Source  string `json:"source,omitempty"`  // whose rule it is; empty if the objection is no rule's
	Version string `json:"version,omitempty"` // of a rule that can be edited
	Reason  string `json:"reason,omitempty"`
	Label   string `json:"label,omitempty"` // the session's, if the rule asks because of what that has read

	Actions []string `json:"actions,omitempty"` // the first few that were objected to
	More    int      `json:"more,omitzero"`     // how many others there were
	Excerpt *Excerpt `json:"excerpt,omitzero"`

	// OnceOnly says that no approval and no line of policy could outlast the call.
	OnceOnly bool `json:"onceOnly,omitzero"`
	// Exception holds the lines that would spare this objection, where none would spare the whole call.
	Exception string `json:"exception,omitempty"`
	// Downloads lists the new hosts, if fetching from them is all that was objected to.
	Downloads []string `json:"downloads,omitempty"`
	// Except lists what the rule's own except key would need, for a rule from a policy file.
	Except []string `json:"except,omitempty"`
}

// The sources of a rule.
const (
	SourceBuiltIn   = "built-in"
	SourceFile      = "file"
	SourceUntrusted = "untrusted" // a project's file that the person has not trusted
	SourcePack      = "pack"
)

// Excerpt is the part of a call that caused an objection, with what stands around it on its line.
type Excerpt struct {
	Line   int    `json:"line,omitzero"` // from 1, if the text has several
	Before string `json:"before,omitempty"`
	Part   string `json:"part"`
	After  string `json:"after,omitempty"`
}

// The outcomes of a confined command that ran and failed.
const (
	Failed       = "failed"        // its output points to a limit of the sandbox
	FailedUnseen = "failed-unseen" // its output went straight to a terminal
)

// LaterLine returns the line of a command that caused the first objection, after an ellipsis.
// It is empty if that is the first line, which stands for the command anyway.
func (e Entry) LaterLine() string {
	if len(e.Causes) == 0 {
		return ""
	}
	excerpt := e.Causes[0].Excerpt
	if excerpt == nil || excerpt.Line <= 1 {
		return ""
	}
	return "… " + strings.TrimSpace(excerpt.Before+excerpt.Part+excerpt.After)
}
