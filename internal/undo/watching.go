package undo

import (
	"maps"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"picket/internal/base/watch"
)

// watching knows where a project may differ from its listings.
type watching struct {
	watcher *watch.Watcher // nil if there is none
	// complete says that nothing has changed but in the dirty entries and the polled folders.
	complete bool
	dirty    map[string]map[string]bool // names by folder
	polled   map[string]bool            // the folders whose changes the kernel does not tell
	inodes   []uint64                   // of the trees, since nobody tells when a folder above them moves
}

func (w *watching) stop() {
	if w.watcher != nil {
		w.watcher.Close()
	}
	*w = watching{}
}

// add must come before the folder is read.
func (w *watching) add(folder string) {
	if w.watcher == nil {
		return
	}
	if w.watcher.Add(folder, watch.Changes) {
		delete(w.polled, folder)
	} else {
		w.poll(folder)
	}
}

func (w *watching) poll(folder string) {
	if w.watcher != nil {
		w.polled[folder] = true
	}
}

func (w *watching) markDirty(folder, name string) {
	if w.dirty == nil {
		w.dirty = map[string]map[string]bool{}
	}
	if w.dirty[folder] == nil {
		w.dirty[folder] = map[string]bool{}
	}
	w.dirty[folder][name] = true
}

func inodesOf(trees []string) (inodes []uint64) {
	for _, tree := range trees {
		var stat unix.Stat_t
		_ = unix.Lstat(tree, &stat) // a missing folder has the number zero
		inodes = append(inodes, stat.Ino)
	}
	return inodes
}

// listen takes in what the kernel has told.
func (p *Project) listen() {
	w := &p.watching
	if w.watcher == nil {
		w.complete = w.complete && p.trees == nil
		return
	}
	heardAll := w.watcher.Drain(func(folder, name string, _ bool) {
		switch {
		case name != "":
			w.markDirty(folder, name)
		case slices.Contains(p.trees, folder):
			w.complete = false
		default:
			w.markDirty(filepath.Dir(folder), filepath.Base(folder))
		}
	})
	w.complete = w.complete && heardAll && slices.Equal(w.inodes, inodesOf(p.trees))
}

func (p *Project) isCurrent() bool {
	p.listen()
	return p.watching.complete && len(p.watching.dirty) == 0 && len(p.watching.polled) == 0
}

// isWatched reports whether a checkpoint needs to look at little more than what has changed.
func (p *Project) isWatched() bool {
	const fewPolled = 100
	w := &p.watching
	return w.watcher != nil && w.complete && len(w.polled) <= fewPolled
}

// takeVisits returns the folders that a checkpoint must start from, and counts them as seen.
func (p *Project) takeVisits() (visits []visit, isWhole bool) {
	p.listen()
	w := &p.watching
	dirty := w.dirty
	w.dirty = nil
	if !w.complete {
		p.startOver()
		return p.visitsToTrees(), true
	}
	for _, folder := range slices.Sorted(maps.Keys(dirty)) {
		visits = append(visits, visit{path: folder, names: slices.Collect(maps.Keys(dirty[folder])), deep: true})
	}
	for _, folder := range slices.Sorted(maps.Keys(w.polled)) {
		visits = append(visits, visit{path: folder})
	}
	return visits, false
}

func (p *Project) startOver() {
	w := &p.watching
	if w.watcher == nil && p.trees != nil && !p.shelf.config.NoWatching {
		w.watcher = watch.New()
	}
	w.complete = true
	w.polled = map[string]bool{}
	w.inodes = inodesOf(p.trees)
	clear(p.gaps)
}

func (p *Project) visitsToTrees() (visits []visit) {
	for _, tree := range p.trees {
		visits = append(visits, visit{path: tree, deep: true, exists: true})
	}
	return visits
}
