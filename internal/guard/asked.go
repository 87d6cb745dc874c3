package guard

import (
	"picket/internal/core/rule"
	"picket/internal/store"
)

// A call that comes back with a no is not put to every gate again, since saving the project for it
// would be wasted. So the entry of its question is kept in memory, to say what the person declined.

// withQuestion keeps the entry of a question, and completes that of a no from it.
func (c *Case) withQuestion(entry store.Entry, resolved resolution) store.Entry {
	open := &c.session.openQuestions
	var question *store.Entry
	if answer := c.Request.Answer; answer != nil {
		kept, _ := open.LoadAndDelete(answer.Question)
		question, _ = kept.(*store.Entry)
	}
	if resolved.outcome == Ask && c.Request.Asking == AskInDialog {
		open.Store(resolved.question.ID, new(entry))
	}
	isSameCall := question != nil && question.Digest == entry.Digest
	if isSameCall && c.Declined() && c.Ruling.Verdict != rule.Never {
		entry.Verdict = question.Verdict
		entry.Rules = question.Rules
		entry.Causes = question.Causes
		entry.Exception = question.Exception
	}
	return entry
}
