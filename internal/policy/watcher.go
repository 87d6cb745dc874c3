package policy

import (
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"picket/internal/base/disk"
)

// Watcher gives the policy as its files stand at this moment. It asks the file
// system each time, because a notification could arrive after the next call.
type Watcher struct {
	where Where

	mu      sync.Mutex
	policy  *Policy
	stamps  []stamp
	settled bool
	retry   time.Time // when to load again though no file has changed; zero for never
}

// Watch loads nothing until [Watcher.Current] is called.
func Watch(where Where) *Watcher { return &Watcher{where: where} }

type stamp struct {
	path    string
	inode   uint64
	size    int64
	changed int64
}

// retryAfter is for a file that could not be read or copied: the cause can pass and leave its stamp as it was.
const retryAfter = time.Second

// maxLoads bounds the wait for files that keep changing, or stay empty.
const maxLoads = 15

// Current returns the policy, loading it again if a file has changed. It waits
// until the files are still, and longer for one that was emptied or removed:
// an editor does that before it writes, and an empty policy is a valid one.
// What has then loaded becomes the last good version.
func (w *Watcher) Current() *Policy {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.upToDate() {
		return w.policy
	}
	before := slices.Clone(w.stamps)
	w.load()
	for loads := 1; (!w.settled || w.emptiedSince(before)) && loads < maxLoads; loads++ {
		time.Sleep(disk.ClockTick)
		w.load()
	}
	w.retry = time.Time{}
	notKept := w.settled && w.policy.keepLastGood() != nil
	if notKept || slices.ContainsFunc(w.policy.Files, func(f File) bool { return f.unreadable }) {
		w.retry = time.Now().Add(retryAfter)
	}
	return w.policy
}

func (w *Watcher) upToDate() bool {
	retryIsDue := !w.retry.IsZero() && time.Now().After(w.retry)
	changed := func(s stamp) bool { return s != stampOf(s.path) }
	return w.settled && !retryIsDue && !slices.ContainsFunc(w.stamps, changed)
}

// emptiedSince looks at the last good versions too, since a new watcher has no stamps.
func (w *Watcher) emptiedSince(before []stamp) bool {
	return slices.ContainsFunc(w.policy.Files, func(file File) bool {
		if len(file.text) > 0 || file.unreadable {
			return false
		}
		hadText := func(s stamp) bool { return s.path == file.Path && s.size > 0 }
		return slices.ContainsFunc(before, hadText) || stampOf(w.where.lastGood(file.Path)).size > 0
	})
}

func (w *Watcher) load() {
	started := time.Now()
	w.policy = Load(w.where)
	w.stamps = append(w.stamps[:0], stampOf(w.where.trustFile()))
	for _, file := range w.policy.Files {
		w.stamps = append(w.stamps, stampOf(file.Path))
	}
	isFresh := func(s stamp) bool { return disk.IsFresh(s.changed, started) }
	w.settled = !slices.ContainsFunc(w.stamps, isFresh)
}

func stampOf(path string) stamp {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return stamp{path: path}
	}
	return stamp{path, stat.Ino, stat.Size, stat.Ctim.Nano()}
}
