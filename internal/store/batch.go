package store

import (
	"runtime"
	"sync"
)

// A batcher serves all who come while it is busy with one further run. Nobody
// joins a run that has begun, so no answer is older than its question.
type batcher[Item, Result any] struct {
	run func([]Item) (Result, error)

	turn sync.Mutex // held during a run
	mu   sync.Mutex
	next *batch[Item, Result]
}

type batch[Item, Result any] struct {
	items  []Item
	done   chan struct{}
	result Result
	err    error
}

// do returns the result of the run that had the item, and the item's index in it.
func (b *batcher[Item, Result]) do(item Item) (result Result, index int, err error) {
	b.mu.Lock()
	if b.next == nil {
		b.next = &batch[Item, Result]{done: make(chan struct{})}
	}
	joined := b.next
	index = len(joined.items)
	joined.items = append(joined.items, item)
	b.mu.Unlock()

	if index == 0 {
		b.lead(joined)
	}
	<-joined.done
	return joined.result, index, joined.err
}

func (b *batcher[Item, Result]) lead(joined *batch[Item, Result]) {
	b.turn.Lock()
	defer b.turn.Unlock()
	runtime.Gosched() // on a busy processor, others are about to join
	b.mu.Lock()
	b.next = nil
	b.mu.Unlock()
	joined.result, joined.err = b.run(joined.items)
	close(joined.done)
}
