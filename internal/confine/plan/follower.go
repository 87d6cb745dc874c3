package plan

import (
	"maps"
	"os"

	"picket/internal/base/home"
	"picket/internal/base/watch"
)

// follower has the kernel tell what changed between commands, so that nothing else
// is looked at. What the kernel cannot watch is checked each time. A nil follower trusts nothing.
type follower struct {
	watcher *watch.Watcher
	mounts  *watch.Mounts
	trusted map[string]bool // the searched folders that are watched, and as they were listed
	layout  *layout
	polled  polled // for the latest layout
}

// Follow makes the index fit for many commands, where the kernel can help.
func (x *Index) Follow() {
	mounts, err := watch.OpenMounts(os.Getpid())
	if err != nil {
		return
	}
	watcher := watch.New()
	if watcher == nil {
		mounts.Close()
		return
	}
	x.follower = &follower{watcher: watcher, mounts: mounts, trusted: map[string]bool{}}
}

// catchUp gives up trust in whatever may have changed.
func (f *follower) catchUp(x *Index) {
	if f == nil {
		return
	}
	f.drain(x)
	if f.mounts.Changed() || f.polled.changed() {
		f.trustNothing()
	}
}

// drain is the part of [follower.catchUp] that covers what a confined command can do to the searched folders.
func (f *follower) drain(x *Index) {
	if f == nil {
		return
	}
	doubted := map[string]bool{}
	complete := f.watcher.Drain(func(folder, entry string, isDir bool) {
		path := folder
		if entry != "" {
			path += "/" + entry
		}
		if f.layout != nil && f.layout.paths.wasAsked(path) {
			f.layout = nil
		}
		if f.layout != nil {
			f.layout.doubt(folder)
		}
		if f.trusted[path] {
			doubted[path] = true
		}
		if isDir || MatchesAny(x.Names, entry) {
			doubted[path] = true
			delete(f.trusted, folder)
		}
	})
	if !complete {
		f.trustNothing()
	}
	f.doubtAllBelow(doubted)
}

// doubtAllBelow is needed since a folder takes its watches, and those below it, along when it moves.
func (f *follower) doubtAllBelow(doubted map[string]bool) {
	if len(doubted) == 0 {
		return
	}
	for folder := range f.trusted {
		for above := folder; above != "/"; above = parentOf(above) {
			if doubted[above] {
				delete(f.trusted, folder)
				break
			}
		}
	}
}

func (f *follower) trustNothing() {
	if f != nil {
		clear(f.trusted)
		f.layout = nil
	}
}

func (f *follower) trusts(folder string) bool { return f != nil && f.trusted[folder] }

// trustsAll takes folders that hold all the trusted ones.
func (f *follower) trustsAll(folders []string) bool {
	return f != nil && len(f.trusted) == len(folders)
}

// follow is called before a folder is looked at, so that no change falls between the two.
func (f *follower) follow(folder string) {
	if f != nil && f.watcher.Add(folder, watch.Entries) {
		f.trusted[folder] = true
	}
}

func (f *follower) drop(folder string) {
	if f != nil {
		delete(f.trusted, folder)
	}
}

func (f *follower) lastLayout() *layout {
	if f == nil {
		return nil
	}
	return f.layout
}

// vouchedPaths spares a plan its first looks, right after [follower.catchUp] has found them unchanged.
func (f *follower) vouchedPaths() resolver {
	if last := f.lastLayout(); last != nil {
		return maps.Clone(last.firstPaths)
	}
	return resolver{}
}

func (f *follower) forgetLayout() {
	if f != nil {
		f.layout = nil
	}
}

// keep watches the further folders of the project that a layout rests on, such as each .git.
func (f *follower) keep(l *layout, project string) {
	if f == nil {
		return
	}
	f.polled = newPolled()
	watched := map[string]bool{}
	for path, status := range l.paths {
		folder := parentOf(path)
		if f.trusted[folder] {
			if l.unfollowed.wasAsked(path) && statusOf(path) != status {
				l.volatile = true // the kernel will never tell of that change
			}
			continue
		}
		if _, tried := watched[folder]; !tried {
			watched[folder] = home.Within(folder, project) && f.watcher.Add(folder, watch.Entries)
		}
		if !watched[folder] || statusOf(path) != status {
			f.polled.add(path, l.paths)
		}
	}
	if !l.volatile {
		f.layout = l
		// Only polling vouches for these, since a watch may tell of a name in another spelling.
		maps.DeleteFunc(l.firstPaths, func(path string, _ fileStatus) bool {
			return f.trusted[parentOf(path)] || watched[parentOf(path)]
		})
		l.sortWatches()
	}
}

func (l *layout) sortWatches() {
	l.vouched = map[string][]Watch{}
	for _, w := range l.watches {
		if folder, ok := l.restsOn(w); ok {
			l.vouched[folder] = append(l.vouched[folder], w)
		} else {
			l.unvouched = append(l.unvouched, w)
		}
	}
}

// doubt is for a folder whose entries have changed. If it ignores case, a protected name has many spellings.
func (l *layout) doubt(folder string) {
	l.unvouched = append(l.unvouched, l.vouched[folder]...)
	delete(l.vouched, folder)
}

// restsOn returns the folder that must change before anything can be at a watched path. It
// looks once more, since the path was first looked at before its folder was followed.
func (l *layout) restsOn(w Watch) (folder string, ok bool) {
	if w.Link != "" {
		return "", false
	}
	for path := w.Path; path != "/"; path = parentOf(path) {
		if status, asked := l.paths[path]; asked {
			return parentOf(path), isMissing(status.err) && isMissing(statusOf(path).err)
		}
	}
	return "", false
}

// toSweep returns those of a layout's watches at which something may have appeared since it was made.
func (f *follower) toSweep(x *Index, l *layout) []Watch {
	if f.lastLayout() != l || len(l.watches)-len(l.unvouched) <= f.polled.cost() {
		return l.watches
	}
	f.catchUp(x)
	if f.layout != l {
		return l.watches
	}
	return l.unvouched
}
