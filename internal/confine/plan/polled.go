package plan

import "time"

// polled is what a layout rests on, and the kernel does not tell of. Most of it
// is credential stores that are missing, which one look at their folder settles.
type polled struct {
	present resolver
	absent  map[string]*absences // by folder
}

type absences struct {
	stamp int64 // of the folder, from before they were last looked for
	paths resolver
}

func newPolled() polled { return polled{present: resolver{}, absent: map[string]*absences{}} }

func (p polled) add(path string, status fileStatus) {
	if !isMissing(status.err) {
		p.present[path] = status
		return
	}
	folder := parentOf(path)
	if p.absent[folder] == nil {
		p.absent[folder] = &absences{stamp: stampUnsure, paths: resolver{}}
	}
	p.absent[folder].paths[path] = status
}

// cost is the number of looks that it usually takes to find no change.
func (p polled) cost() int { return len(p.present) + len(p.absent) }

// changed also notices that a folder above the watched ones was replaced.
func (p polled) changed() bool {
	now := time.Now()
	for folder, known := range p.absent {
		current := stamp(folder, now)
		if current == known.stamp && current != stampUnsure {
			continue
		}
		if known.paths.changed() {
			return true
		}
		known.stamp = current
	}
	return p.present.changed()
}

func (r resolver) changed() bool {
	for path, status := range r {
		if statusOf(path) != status {
			return true
		}
	}
	return false
}
