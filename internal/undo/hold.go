package undo

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"picket/internal/base/home"
	"picket/internal/undo/folder"
	"picket/internal/undo/vault"
)

// What a call visibly changes and the listings lack, such as a file outside the
// project, is held for that one call.

const maxHeldEntries = 10_000

// suspect has the next checkpoint look at the targets, whatever the kernel has told.
func (p *Project) suspect(targets []Target) {
	for _, target := range targets {
		if withinAny(filepath.Dir(target.Path), p.trees) && !isFolderOnDisk(target.Path) {
			p.watching.markDirty(filepath.Dir(target.Path), filepath.Base(target.Path))
		}
	}
}

func isFolderOnDisk(path string) (isFolder bool) {
	_ = visitPlace(path, func(at place) error {
		isFolder = at.kind() == vault.Folder
		return nil
	})
	return isFolder
}

// uncovered returns the targets of which the listings may lack something.
func (p *Project) uncovered(targets []Target) []Target {
	return slices.DeleteFunc(slices.Clone(targets), func(target Target) bool {
		if !withinAny(target.Path, p.trees) {
			return home.Within(target.Path, p.shelf.state)
		}
		for path, gap := range p.gaps {
			liesInGap := gap.cause != "" && home.Within(target.Path, path)
			holdsGap := target.Deletes && home.Within(path, target.Path)
			mayBeUnsaved := gap.files > 0 && path == filepath.Dir(target.Path)
			if liesInGap || holdsGap || mayBeUnsaved {
				return false
			}
		}
		return true
	})
}

// walk shows a path to see, and if deep also all that lies in it.
func (p *Project) walk(path string, deep bool, see func(place) error) error {
	isEntered := false
	err := visitPlace(path, func(at place) error {
		isFolder := at.kind() == vault.Folder
		if isFolder && (!deep || p.skips(at, vault.Entry{})) {
			return nil
		}
		isEntered = isFolder
		return see(at)
	})
	if err != nil || !isEntered {
		return err
	}
	names, more, err := namesIn(path, maxHeldEntries)
	if more {
		return errTooLarge
	}
	for _, name := range names {
		if err := p.walk(filepath.Join(path, name), true, see); err != nil {
			return err
		}
	}
	return err
}

func namesIn(path string, limit int) (names []string, more bool, err error) {
	dir, err := folder.Open(path)
	if err != nil {
		return nil, false, err
	}
	defer dir.Close()
	return dir.Names(limit)
}

// A quota bounds what one call holds.
type quota struct{ entries, bytes int64 }

func (p *Project) newQuota() *quota { return &quota{maxHeldEntries, p.settings.MaxFile} }

func (q *quota) take(at place) error {
	size := at.info.Size
	if at.kind() != vault.File {
		size = 0
	}
	if q.entries == 0 || size > q.bytes {
		return errTooLarge
	}
	q.entries--
	q.bytes -= size
	return nil
}

// Unsavable returns the targets that are too large to save, but for those that the session
// made itself. It must follow a [Session.Checkpoint].
func (s *Session) Unsavable(targets []Target) (paths []string, err error) {
	p := s.project
	if len(targets) == 0 {
		return nil, nil
	}
	if p.ifCurrent(func() bool { return len(p.uncovered(targets)) == 0 }) {
		return nil, nil
	}
	var found []string // not the result itself, since the work may outlast the wait
	err = p.start(func() (err error) {
		found, err = s.unsavable(targets)
		return err
	}).wait(p.shelf.config.Patience)
	if err != nil {
		return nil, err
	}
	return found, nil
}

func (s *Session) unsavable(targets []Target) (paths []string, err error) {
	p := s.project
	quota := p.newQuota()
	for _, target := range p.uncovered(targets) {
		own, err := s.madeAllOf(target.Path)
		if err != nil {
			return nil, err
		}
		if own {
			continue
		}
		left := quota.bytes
		if errors.Is(p.walk(target.Path, target.Deletes, quota.take), errTooLarge) {
			paths = append(paths, target.Path)
			continue
		}
		if quota.bytes == left {
			continue
		}
		err = p.holdingRoom().take(p.settings.MaxFile-quota.bytes, vault.Entry{}, notGit)
		if errors.Is(err, errTooLarge) {
			paths = append(paths, target.Path)
		} else if err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// snapshot adds a path to entries. It leaves out what is too large or cannot be reached.
func (p *Project) snapshot(entries map[string]vault.Entry, target Target, quota *quota) (err error) {
	room := p.holdingRoom()
	_ = p.walk(target.Path, target.Deletes, func(at place) error {
		if quota.entries == 0 {
			return errTooLarge
		}
		if !at.isSpecial() && quota.take(at) == nil {
			entries[at.path()], err = p.look(at, vault.Entry{}, room)
		}
		return err
	})
	return err
}

// hold logs the earlier versions at once, so that they outlast a crash during the call.
func (p *Project) hold(c *call) error {
	targets := p.uncovered(c.Targets)
	if len(targets) == 0 {
		return nil
	}
	c.held = map[string]vault.Entry{}
	quota := p.newQuota()
	for _, target := range targets {
		if err := p.snapshot(c.held, target, quota); err != nil {
			return err
		}
	}
	log := p.newLogger(nil)
	for path, entry := range c.held {
		if entry.Saved {
			log.addTo(&c.step, vault.Change{Path: path, Before: entry, After: vault.Entry{Kind: vault.Unknown}})
		}
	}
	return log.commit()
}

func (c *call) holds(path string) bool {
	_, held := c.held[path]
	return held
}

// compareHeld logs what the call has done to the paths that it holds.
func (p *Project) compareHeld(c *call, log *logger) error {
	now := map[string]vault.Entry{}
	quota := p.newQuota()
	for path, before := range c.held {
		if before.Kind == vault.Absent { // it may be a folder by now
			if err := p.snapshot(now, Target{Path: path, Deletes: true}, quota); err != nil {
				return err
			}
		}
		current, err := p.lookAt(path)
		if err != nil {
			return err
		}
		now[path] = current.Entry
	}
	for _, path := range slices.Sorted(maps.Keys(now)) {
		if !c.held[path].Same(now[path]) {
			log.addTo(&c.step, vault.Change{Path: path, Before: c.held[path], After: now[path]})
		}
	}
	return log.commit()
}

// A sight is a path as it was just seen.
type sight struct {
	vault.Entry
	info folder.Info
}

// lookAt saves what is at a path now. What cannot be seen or saved counts as a file that is not saved.
func (p *Project) lookAt(path string) (seen sight, err error) {
	seen.Entry = vault.Entry{Kind: vault.File}
	_ = visitPlace(path, func(at place) error {
		seen.info = at.info
		if !at.isSpecial() {
			seen.Entry, err = p.look(at, vault.Entry{}, p.spareRoom())
		}
		return nil
	})
	return seen, err
}
