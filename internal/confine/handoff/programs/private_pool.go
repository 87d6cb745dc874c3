package programs

import (
	"os"
	"sync"
	"time"

	"picket/internal/confine/handoff"
	"picket/internal/confine/plan"
)

// pool keeps one program's private folders between its calls. With the same
// folder a call has the same sandbox as the last, which can be made ahead.
type pool struct {
	mutex sync.Mutex
	idle  []*private
}

type poolKey struct{ program string }

const (
	pooledPrefix = "kept-"
	// abandonedAfter is far longer than a call, each of which changes its folder's time.
	abandonedAfter = 7 * 24 * time.Hour
)

// borrowPrivate returns a folder that no other call uses, and takes it back after the reply.
func borrowPrivate(c *handoff.Call) (*private, error) {
	found, existed := c.SessionMemory().LoadOrStore(poolKey{c.Program.Name}, &pool{})
	if !existed {
		removeAbandoned(c.Command.Profile.IndexDir)
	}
	folders := found.(*pool)
	p := folders.take()
	if p == nil {
		var err error
		if p, err = makePrivate(c, pooledPrefix); err != nil {
			return nil, err
		}
	}
	c.AfterReply(func() {
		p.closeGates()
		// Under Landlock, what a program has started can outlive it, and would find the next call's gate.
		if c.ProtectsProject() && p.emptyScratch() {
			folders.put(p)
		} else {
			p.close()
		}
	})
	return p, nil
}

// take returns nil if there is none.
func (o *pool) take() *private {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	for len(o.idle) > 0 {
		last := o.idle[len(o.idle)-1]
		o.idle = o.idle[:len(o.idle)-1]
		if _, err := os.Stat(last.scratch()); err == nil {
			return last
		}
	}
	return nil
}

func (o *pool) put(p *private) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.idle = append(o.idle, p)
}

func (o *pool) Close() error {
	for p := o.take(); p != nil; p = o.take() {
		p.close()
	}
	return nil
}

// emptyScratch reports whether nothing is left for the next call to find.
func (p *private) emptyScratch() bool {
	info, err := os.Stat(p.scratch())
	if err != nil || info.Mode() != os.ModeDir|0o700 {
		return false
	}
	entries, err := os.ReadDir(p.scratch())
	for _, entry := range entries {
		if os.RemoveAll(p.scratch()+"/"+entry.Name()) != nil {
			return false
		}
	}
	return err == nil
}

// removeAbandoned clears up after supervisors that were killed.
func removeAbandoned(indexDir string) {
	for _, folder := range plan.Expand(indexDir, pooledPrefix+"*") {
		info, err := os.Lstat(folder)
		if err == nil && time.Since(info.ModTime()) > abandonedAfter {
			os.RemoveAll(folder)
		}
	}
}
