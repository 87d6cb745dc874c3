package git

import (
	"fmt"
	"net/http/httputil"
	"slices"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/confine/handoff"
	"picket/internal/confine/handoff/git/wire"
	"picket/internal/core/forge"
)

// A request to the witness is one line: one of these words, and revisions.
const (
	askAncestry = "ancestry" // the answer is what git cat-file --batch prints, and a last line
	askNew      = "new"      // the answer is git's log in HTTP's chunks, which end only if git succeeds
)

// fastForwards is false for a tag, which git moves only by force.
func (p pushCheck) fastForwards(u wire.Update) bool {
	if u.Deletes() || strings.HasPrefix(u.Ref, tags) {
		return false
	}
	_, err := fmt.Fprintf(p.file(witnessFile), "%s %s..%s\n", askAncestry, u.Old, u.New)
	return err == nil && wire.FastForwards(u, p.answers)
}

// judgeContent has the guard scan what the new commits add. It takes the witness's word for
// that, since a command that would forge it could as well encode what it sends.
func (p pushCheck) judgeContent(to remote, updates []wire.Update) error {
	batch := handoff.Batch{Question: to.pushQuestion(), Judge: p.judgeInProject}
	var sent, known []string
	var names strings.Builder
	for _, u := range updates {
		if !u.Deletes() {
			sent = append(sent, u.New)
			names.WriteString(u.Ref + "\n")
		}
		if !u.Creates() {
			known = append(known, "^"+u.Old)
		}
	}
	request := slices.Concat([]string{askNew}, sent, known)
	if names.Len() == 0 {
		return batch.Flush()
	}
	if _, err := fmt.Fprintln(p.file(witnessFile), strings.Join(request, " ")); err != nil {
		return unlisted(err)
	}
	refusal := batch.Add(forge.NewText("the name of a branch or tag", names.String()))
	err := forge.ReadLog(httputil.NewChunkedReader(p.answers), func(text forge.Text) error {
		if refusal == nil {
			refusal = batch.Add(text)
		}
		return refusal
	})
	switch {
	case refusal != nil:
		return refusal
	case err != nil:
		return unlisted(err)
	}
	return batch.Flush()
}

func unlisted(err error) error {
	return hint.Errorf("git could not list the commits of this push, so they were not scanned: %w", err).
		With(runOutside)
}
