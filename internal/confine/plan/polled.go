package plan

import "time"

// polled is what a layout rests on, and the kernel does not tell of. One look at a folder
// settles most of it: no entry can come, go or be replaced without changing the folder's stamp.
type polled struct {
	folders map[string]*polledFolder
	// denied holds the paths that could not be looked at, and their folders, whose owners then count.
	denied resolver
}

type polledFolder struct {
	stamp int64 // from before its paths were last looked at
	paths resolver
}

func newPolled() polled { return polled{folders: map[string]*polledFolder{}, denied: resolver{}} }

// add takes one of the paths that have been seen.
func (p polled) add(path string, seen resolver) {
	status := seen[path]
	folder := parentOf(path)
	if status.err != nil && !isMissing(status.err) {
		p.denied[path] = status
		if seen.wasAsked(folder) {
			p.denied[folder] = seen[folder]
		}
		return
	}
	if p.folders[folder] == nil {
		p.folders[folder] = &polledFolder{stamp: stampUnsure, paths: resolver{}}
	}
	p.folders[folder].paths[path] = status
}

// cost is the number of looks that it usually takes to find no change.
func (p polled) cost() int { return len(p.folders) + len(p.denied) }

// changed also notices that a folder above the watched ones was replaced.
func (p polled) changed() bool {
	now := time.Now()
	for folder, known := range p.folders {
		current := stamp(folder, now)
		if current == known.stamp && current != stampUnsure {
			continue
		}
		if known.paths.changed() {
			return true
		}
		known.stamp = current
	}
	return p.denied.changed()
}

func (r resolver) changed() bool {
	for path, status := range r {
		if statusOf(path) != status {
			return true
		}
	}
	return false
}
