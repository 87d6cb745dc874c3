package runner

import (
	"context"
	"strings"
	"sync/atomic"

	"picket/internal/confine/handoff"
	"picket/internal/confine/hosts"
	"picket/internal/confine/plan"
)

// refusals tells what the sandbox has refused one command by itself, such as an address that is out of
// reach, from what a judge has refused. Only the second is in the journal already.
type refusals struct {
	profile string
	judged  atomic.Bool
}

func (r *refusals) watch(judges Judges) Judges {
	note := func(err error) error {
		if err != nil {
			r.judged.Store(true)
		}
		return err
	}
	watched := judges
	if judges.HandOff != nil {
		watched.HandOff = func(ctx context.Context, question handoff.Question) error {
			return note(judges.HandOff(ctx, question))
		}
	}
	if judges.Connection != nil {
		watched.Connection = func(ctx context.Context, to hosts.Connection) (hosts.Grant, error) {
			grant, err := judges.Connection(ctx, to)
			return grant, note(err)
		}
	}
	return watched
}

// failure returns nil unless a command has failed with notes that the journal lacks.
func (r *refusals) failure(status int, notes []string) *plan.Failure {
	if status == 0 || len(notes) == 0 || r.judged.Load() {
		return nil
	}
	return &plan.Failure{Profile: r.profile, What: strings.TrimSuffix(strings.Join(notes, " "), ".")}
}

// ownLines returns what shims have said in the last lines of a command's output, which no agent cuts off.
func ownLines(tail []byte) (said []string) {
	const lastLines = 50
	lines := strings.Split(string(tail), "\n")
	for _, line := range lines[max(0, len(lines)-lastLines):] {
		if text, isOwn := strings.CutPrefix(line, "picket: "); isOwn {
			said = append(said, text)
		}
	}
	return said
}
