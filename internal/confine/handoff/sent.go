package handoff

import "picket/internal/core/forge"

// maxBatch bounds the bytes of text in one question.
const maxBatch = 4 << 20

// Batch has the guard scan all that a program sends, in as few questions as it can.
type Batch struct {
	// Question is asked with each batch of texts.
	Question Question
	Judge    func(Question) error

	size int
}

// Add may ask about the texts so far.
func (b *Batch) Add(text forge.Text) error {
	const overhead = 32
	b.Question.Texts = append(b.Question.Texts, text)
	b.size += len(text.Name) + len(text.Text) + overhead
	if b.size < maxBatch {
		return nil
	}
	return b.Flush()
}

// Flush asks about the texts that are left, and even if there are none.
func (b *Batch) Flush() error {
	question := b.Question
	question.Further = true
	b.Question.Texts = nil
	b.size = 0
	return b.Judge(question)
}
