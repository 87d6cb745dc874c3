package runner

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"picket/internal/confine/plan"
)

// A command with a terminal writes straight to it. So its plan is kept for
// a while, and whoever reads that terminal can bring the output to be explained.

const (
	// MaxUnexplained is how many of the latest such commands are kept.
	MaxUnexplained = 8

	explainPatience = 2 * time.Second
)

// lateOutput is the end of what an earlier command wrote to its terminal.
type lateOutput struct {
	Of   int    `json:"of"` // the id of its request
	Tail string `json:"tail"`
}

// unexplained is a command that has ended with its output unseen.
type unexplained struct {
	id       int
	plan     *plan.Plan
	exitCode int
}

// Explain returns what the command's note lacks because its output was not seen, and reports any failure.
func (k *Keeper) Explain(exit Exit, output string, judges Judges) (note string, err error) {
	tail := strings.ToValidUTF8(output[max(0, len(output)-tailBytes):], "")
	kept := &keptCommand{judges: judges, last: make(chan event, 1)}
	if err := k.send(request{ID: k.remember(kept), Explain: &lateOutput{Of: exit.id, Tail: tail}}, nil); err != nil {
		return "", err
	}
	select {
	case last := <-kept.last:
		judges.report(last.Failure)
		return last.Note, nil
	case <-k.ended:
		return "", errKeeperEnded
	case <-time.After(explainPatience):
		return "", errors.New("the process that holds the sandbox does not answer")
	}
}

func (s *session) keepUnexplained(j *sessionJob, exitCode int) {
	if !j.hasTerminal() {
		return
	}
	s.unexplained = append(s.unexplained, unexplained{id: j.id, plan: j.plan, exitCode: exitCode})
	s.unexplained = slices.Delete(s.unexplained, 0, max(0, len(s.unexplained)-MaxUnexplained))
}

// explainLate leaves out what the command's last event has said already.
func (s *session) explainLate(id int, late lateOutput) event {
	i := slices.IndexFunc(s.unexplained, func(ended unexplained) bool { return ended.id == late.Of })
	if i < 0 {
		return event{ID: id, Error: "the command is too old"}
	}
	ended := s.unexplained[i]
	s.unexplained = slices.Delete(s.unexplained, i, i+1)

	answer := event{ID: id, Exit: &ended.exitCode}
	tail := withoutNotes(late.Tail)
	note := ended.plan.Explain(ended.exitCode, tail, nil)
	if note != ended.plan.Explain(ended.exitCode, nil, nil) {
		answer.Note = note
	}
	failure := ended.plan.Failure(ended.exitCode, tail)
	if !reflect.DeepEqual(failure, ended.plan.Failure(ended.exitCode, nil)) {
		answer.Failure = failure
	}
	return answer
}

// withoutNotes drops Picket's own notes, which are written to the same terminal.
func withoutNotes(output string) (rest []byte) {
	for line := range strings.Lines(output) {
		if !strings.HasPrefix(line, "[Picket: ") {
			rest = append(rest, line...)
		}
	}
	return rest
}
