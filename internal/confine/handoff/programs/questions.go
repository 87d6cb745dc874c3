package programs

import (
	"slices"
	"sync"

	"picket/internal/confine/handoff"
)

// approvals are the concerns that the person has approved during one command, whatever the arguments were.
type approvals struct {
	mutex    sync.Mutex // compose makes several containers at once
	approved []handoff.Concern
}

type approvalsKey struct{}

// judgeLeaving asks about the call as it was made. An approval that is for once only is not kept.
func judgeLeaving(c *handoff.Call, concerns ...handoff.Concern) error {
	return judge(c, handoff.Question{Argv: c.Argv(), Leaves: true, Network: true}, concerns)
}

// judgeMeanwhile is [judgeLeaving], and returns a function that waits for the verdict.
func judgeMeanwhile(c *handoff.Call) (allowed func() error) {
	verdict := make(chan error, 1)
	go func() { verdict <- judgeLeaving(c) }()
	return sync.OnceValue(func() error { return <-verdict })
}

// judgeFurther asks about what a program that is running has turned out to do. Its approvals
// are kept until the command ends, since a container is judged when it is made and when it starts.
func judgeFurther(c *handoff.Call, concerns []handoff.Concern) error {
	if concerns == nil {
		return nil
	}
	// The rules have seen the arguments already.
	return judge(c, handoff.Question{Argv: []string{c.Program.Name}}, concerns)
}

func judge(c *handoff.Call, question handoff.Question, concerns []handoff.Concern) error {
	found, _ := c.Ticket.Memory.LoadOrStore(approvalsKey{}, &approvals{})
	a := found.(*approvals)
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, concern := range concerns {
		if !slices.Contains(a.approved, concern) && !slices.Contains(question.Concerns, concern) {
			question.Concerns = append(question.Concerns, concern)
		}
	}
	if !question.Leaves && question.Concerns == nil {
		return nil
	}
	if err := c.Judge(question); err != nil {
		return err
	}
	for _, concern := range question.Concerns {
		if !concern.Once || !question.Leaves {
			a.approved = append(a.approved, concern)
		}
	}
	return nil
}
