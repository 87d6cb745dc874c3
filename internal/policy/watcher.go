package policy

import (
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Watcher gives the policy as its files stand at this moment. It asks the file
// system each time, because a notification could arrive after the next call.
type Watcher struct {
	where Where

	mu      sync.Mutex
	policy  *Policy
	stamps  []stamp
	settled bool
}

// Watch loads nothing until [Watcher.Current] is called.
func Watch(where Where) *Watcher { return &Watcher{where: where} }

type stamp struct {
	path    string
	inode   uint64
	size    int64
	changed int64
}

// clockTick covers the coarseness of file times: a second edit within it can
// leave the stamp as it was.
const clockTick = 20 * time.Millisecond

// maxLoads bounds the wait for files that keep changing, or stay empty.
const maxLoads = 15

// Current returns the policy, loading it again if a file has changed. It waits
// until the files are still, and longer for one that was emptied or removed:
// an editor does that before it writes, and an empty policy is a valid one.
func (w *Watcher) Current() *Policy {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.settled && !slices.ContainsFunc(w.stamps, func(s stamp) bool { return s != stampOf(s.path) }) {
		return w.policy
	}
	last, before := w.policy, slices.Clone(w.stamps)
	emptied := func(now stamp) bool {
		return now.size == 0 && slices.ContainsFunc(before, func(s stamp) bool { return s.path == now.path && s.size > 0 })
	}
	w.load()
	for loads := 1; (!w.settled || slices.ContainsFunc(w.stamps, emptied)) && loads < maxLoads; loads++ {
		time.Sleep(clockTick)
		w.load()
	}
	if last != nil && w.policy.Broken() {
		w.policy.Admission.keep(&last.Admission)
	}
	return w.policy
}

func (w *Watcher) load() {
	started := time.Now()
	w.policy = Load(w.where)
	w.stamps = append(w.stamps[:0], stampOf(w.where.trustFile()))
	for _, file := range w.policy.Files {
		w.stamps = append(w.stamps, stampOf(file.Path))
	}
	from, to := started.Add(-clockTick).UnixNano(), time.Now().Add(clockTick).UnixNano()
	w.settled = !slices.ContainsFunc(w.stamps, func(s stamp) bool { return s.changed > from && s.changed < to })
}

func stampOf(path string) stamp {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return stamp{path: path}
	}
	return stamp{path, stat.Ino, stat.Size, stat.Ctim.Nano()}
}
