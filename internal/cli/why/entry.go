// Package why puts the journal's entries into plain words, and finds the narrowest way to allow what was stopped.
// [Subject] and [FateOf] need only an entry; an [Explainer] also reads the policy of the entry's project.
//
// The texts that it returns come from models and files, so whoever shows them must make them safe.
package why

import (
	"cmp"
	"strings"

	"picket/internal/base/display"
	"picket/internal/base/strictjson"
	"picket/internal/core/label"
	"picket/internal/store"
)

// Values of an entry's sandbox field.
const (
	outside    = "outside"
	connection = "connection"
	handOff    = "hand-off"
)

// longest is the length of a subject, in characters.
const longest = 200

// Command returns the command of an entry, as far as the journal keeps it, or "".
func Command(entry store.Entry) string {
	var args struct {
		Command string `json:"command"`
	}
	if strictjson.Unmarshal(entry.Args, &args) != nil {
		return ""
	}
	return args.Command
}

// Subject says in one line what an entry is about. For a command, that is its first line that is no comment.
func Subject(entry store.Entry) string {
	if sentence := DescribeLowering(entry); sentence != "" {
		return sentence
	}
	command := Command(entry)
	isPatch := strings.HasPrefix(command, "*** Begin Patch")
	target := targetOf(entry)
	if command == "" && target != "" {
		return display.Shorten(target, longest)
	}
	if command == "" || isPatch || entry.Sandbox == connection {
		return cmp.Or(entry.Summary, display.Shorten(string(entry.Args), longest))
	}
	return firstLine(command)
}

// targetOf is the path or the URL of a stop, whose summary a gate may have replaced with its reason.
func targetOf(entry store.Entry) string {
	var args struct {
		Path string `json:"path"`
		URL  string `json:"url"`
	}
	if entry.Causes == nil || strictjson.Unmarshal(entry.Args, &args) != nil {
		return ""
	}
	return cmp.Or(args.Path, args.URL)
}

// IsPlainLowering reports whether an entry's summary is a whole sentence on what the session has read.
func IsPlainLowering(entry store.Entry) bool {
	return entry.Label != "" && strings.HasPrefix(entry.Summary, "the session ")
}

// DescribeLowering says what a session has read, and through which call, for an entry of any release.
// It is empty for other entries. Those of an appa.toml's label are in the user's own words already.
func DescribeLowering(entry store.Entry) string {
	if IsPlainLowering(entry) {
		sentence, _, _ := strings.Cut(entry.Summary, "; rules that now ask")
		return sentence
	}
	read := label.Plain(entry.Label)
	if read == "" {
		return ""
	}
	cause, _, _ := strings.Cut(entry.Summary, "lowered the label")
	through := cmp.Or(strings.TrimSpace(entry.Tool+" "+cause), "an earlier call")
	return "the session " + read + ", through " + through
}

func firstLine(command string) string {
	rest := strings.TrimSpace(command)
	for strings.HasPrefix(rest, "#") && strings.Contains(rest, "\n") {
		_, rest, _ = strings.Cut(rest, "\n")
		rest = strings.TrimSpace(rest)
	}
	first, _, hasMore := strings.Cut(rest, "\n")
	if hasMore {
		first = strings.TrimSpace(first) + " …"
	}
	return display.Shorten(first, longest)
}

// CallOf is the same for a question, its answer and the call's run, and differs for any other call.
func CallOf(entry store.Entry) string {
	return entry.Session + "\x00" + entry.Call + "\x00" + entry.Digest
}

// RuleOf identifies the rule behind a cause. It stays the same when the rule moves within its file.
func RuleOf(cause store.Cause) string { return cause.Rule + "\x00" + fileOf(cause.Place) }

// fileOf takes the line and the column off a place.
func fileOf(place string) string {
	for range 2 {
		withoutNumber := strings.TrimRight(place, "0123456789")
		file, ok := strings.CutSuffix(withoutNumber, ":")
		if !ok {
			break
		}
		place = file
	}
	return place
}

// Fate is what became of a call, as far as one entry says.
type Fate struct {
	Words   string `json:"words"`   // such as "you declined it"; empty for a call that simply ran
	Asked   bool   `json:"asked"`   // a person was asked
	Stopped bool   `json:"stopped"` // it did not run, or failed on the sandbox
	Open    bool   `json:"open"`    // a later entry with the same [CallOf] may hold the answer
}

// FateOf words the outcome of an entry.
func FateOf(entry store.Entry) Fate {
	switch {
	case entry.Held && entry.Outcome == "ask":
		return Fate{Words: "held for `picket approve`", Stopped: true, Open: true}
	case entry.Outcome == "ask":
		return Fate{Words: "you were asked, and no yes is on record", Asked: true, Open: true}
	case entry.Outcome == store.Failed:
		return Fate{Words: "it ran, and failed on a limit of the sandbox", Stopped: true}
	case entry.Outcome == store.FailedUnseen:
		return Fate{Words: "it ran and failed, and its errors went straight to the terminal"}
	case entry.Kind == store.KindAnswer && entry.Outcome == "block":
		return Fate{Words: "you declined it with `picket approve`", Asked: true, Stopped: true}
	case entry.Kind == store.KindAnswer:
		return Fate{Words: "you approved it with `picket approve`, for the agent to try again", Asked: true}
	}
	fate := settledBy(entry.By)
	fate.Stopped = entry.Outcome == "block" || entry.Outcome == "refused" || entry.Outcome == "deny"
	if fate.Stopped && fate.Words == "" {
		fate.Words = "refused without asking"
	}
	return fate
}

func settledBy(by string) Fate {
	switch by {
	case "once":
		return Fate{Words: "you allowed it once", Asked: true}
	case "session":
		return Fate{Words: "you allowed it for the session", Asked: true}
	case "always":
		return Fate{Words: "you allowed it always in this project", Asked: true}
	case "no":
		return Fate{Words: "you declined it", Asked: true}
	case "timeout":
		return Fate{Words: "the question timed out", Asked: true}
	case "abort":
		return Fate{Words: "the turn was aborted during the question", Asked: true}
	case "error":
		return Fate{Words: "the dialog failed", Asked: true}
	case "approval":
		return Fate{Words: "an earlier approval covered it"}
	case "trusted-parent":
		return Fate{Words: "it ran under a tool that the rule trusts"}
	case "no-dialog":
		return Fate{Words: "refused, as there was nobody to ask"}
	case "refused-before":
		return Fate{Words: "refused, as you had declined this host earlier in the session"}
	case "too-many-dialogs":
		return Fate{Words: "refused, as its command had asked too often"}
	case "changed":
		return Fate{Words: "refused, as its arguments changed after they were judged"}
	case "obligation":
		return Fate{Words: "refused, as Picket could not prepare it"}
	}
	return Fate{Words: by}
}

// Interrupts reports whether an entry is of something that was stopped or asked about.
func Interrupts(entry store.Entry) bool {
	fate := FateOf(entry)
	return fate.Asked || fate.Stopped
}

// NeedsExplaining is also true of a failure for which the sandbox may or may not be to blame.
func NeedsExplaining(entry store.Entry) bool { return Interrupts(entry) || isFailure(entry) }

func isFailure(entry store.Entry) bool {
	return entry.Outcome == store.Failed || entry.Outcome == store.FailedUnseen
}

// IsConnection reports whether an entry is of a connection that a running command made.
func IsConnection(entry store.Entry) bool { return entry.Sandbox == connection }

// IsMidCommand reports whether an entry is of a connection or a hand-off, and so no call of the model's.
func IsMidCommand(entry store.Entry) bool { return IsConnection(entry) || entry.Sandbox == handOff }
