package undo

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/undo/folder"
	"picket/internal/undo/vault"
)

const (
	maxNamesInFolder = 20_000
	commitEvery      = 16 << 20 // bytes, so that a crash costs a long checkpoint only its last part
)

// A visit is one folder to compare with its listing.
type visit struct {
	path  string
	names []string // nil for all
	deep  bool     // go on into the folders that were there before, too
	// exists says that the folder is known to belong to the project. Any other is visited only if it has a listing.
	exists bool
	// isNew says that the folder was surely not there before, so that all in it is new too.
	isNew bool
}

// A scan is one checkpoint on its way. It goes level by level, so that a limit cuts off
// the depths of a large folder, and not the folders beside it.
type scan struct {
	*Project
	log   *logger
	room  *room
	queue []visit
	seen  map[string]int64 // entries, by the folder of the root that they lie in
	// isWhole says that the scan goes through every folder.
	isWhole bool
}

// checkpoint brings the listings up to date, and logs the differences.
func (p *Project) checkpoint(log *logger) error {
	s := scan{Project: p, log: log, room: p.newRoom(), seen: map[string]int64{}}
	s.queue, s.isWhole = p.takeVisits()
	if len(s.queue) == 0 {
		return nil
	}
	defer p.progress.Store(0)
	for ; len(s.queue) > 0; s.queue = s.queue[1:] {
		if p.shelf.ctx.Err() != nil {
			return errClosed
		}
		if err := s.visit(s.queue[0]); err != nil {
			return err
		}
		if p.vault.Uncommitted() < commitEvery {
			continue
		}
		if err := log.commit(); err != nil {
			return err
		}
	}
	if err := log.commit(); err != nil {
		return err
	}
	return p.publishReport()
}

// A survey is a folder while it is compared.
type survey struct {
	visit
	dir     folder.Folder
	listing vault.Listing
	listed  bool // the vault had a listing
	changed bool
	// knewAll says that a name which the listing lacks is new. Otherwise it may only have been out of sight.
	knewAll bool
	cause   gapCause
}

func (s *scan) visit(v visit) error {
	listing, listed, err := s.vault.Listing(v.path)
	if err != nil {
		return err
	}
	if !listed && !v.exists {
		delete(s.watching.polled, v.path)
		return nil
	}
	f := &survey{visit: v, listing: listing, listed: listed, knewAll: v.isNew || !listing.Partial}
	f.dir, err = folder.Open(v.path)
	switch {
	case err == nil:
		defer f.dir.Close()
		err = s.compareAll(f)
	case errors.Is(err, fs.ErrPermission):
		f.cause = unreadable
		err = nil
	case folder.IsMissing(err) && slices.Contains(s.trees, v.path):
		s.watching.complete = false
		err = s.emptyOut(f)
	case folder.IsMissing(err):
		return nil // the visit to its parent notes that
	default:
		err = &fs.PathError{Op: "open", Path: v.path, Err: err}
	}
	if err != nil {
		return err
	}
	return s.keep(f)
}

// keep stores what a survey found.
func (s *scan) keep(f *survey) error {
	isPartial := f.cause != ""
	asBefore := f.listed && !f.changed && isPartial == f.listing.Partial
	f.listing.Partial = isPartial
	s.noteGap(f.path, f.listing, f.cause)
	s.room.unlisted = 0
	if asBefore {
		return nil
	}
	return s.vault.SetListing(f.path, f.listing)
}

// emptyOut is for a tree that is gone as a whole.
func (s *scan) emptyOut(f *survey) error {
	for name := range f.listing.Entries {
		if err := s.update(f, name, vault.Entry{}); err != nil {
			return err
		}
	}
	return nil
}

func (s *scan) compareAll(f *survey) error {
	names := f.names
	if names == nil || f.listing.Partial {
		var err error
		if names, err = s.readNames(f); err != nil {
			return err
		}
	}
	for _, name := range names {
		info, err := f.dir.Stat(name)
		if errors.Is(err, fs.ErrPermission) {
			f.cause = unreadable
			return nil
		}
		if err != nil {
			return &fs.PathError{Op: "stat", Path: filepath.Join(f.path, name), Err: err}
		}
		if err := s.compare(f, name, info); err != nil {
			return err
		}
	}
	s.seen[s.topFolderOf(f.path)] += int64(len(names))
	s.progress.Add(int64(len(names)))
	return nil
}

// readNames returns the names in the folder, and notes those that are gone. Past a limit, it takes on no new ones.
func (s *scan) readNames(f *survey) ([]string, error) {
	isFull, err := s.isFullFor(f)
	if isFull || err != nil {
		f.cause = tooManyFiles
		return nil, err
	}
	s.watching.add(f.path)
	names, more, err := f.dir.Names(maxNamesInFolder)
	if err != nil && !folder.IsMissing(err) {
		return nil, &fs.PathError{Op: "list", Path: f.path, Err: err}
	}
	if more {
		f.cause = tooManyFiles
		return slices.Sorted(maps.Keys(f.listing.Entries)), nil
	}
	slices.Sort(names)
	// Not by asking for each, since some file systems answer to a name in any case.
	for name := range f.listing.Entries {
		if _, isThere := slices.BinarySearch(names, name); isThere {
			continue
		}
		if err := s.update(f, name, vault.Entry{}); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// isFullFor reports whether a folder that is not yet listed is left out. No one folder
// of the root gets all of the limit, or a data set would push the source out.
func (s *scan) isFullFor(f *survey) (bool, error) {
	isListed := !f.listing.Partial || len(f.listing.Entries) > 0
	if isListed || s.gitFolderOf(f.path) != "" {
		return false, nil
	}
	totals, err := s.vault.Totals()
	limit := s.settings.MaxFiles
	return totals.Entries >= limit || s.seen[s.topFolderOf(f.path)] > limit*2/3, err
}

func (p *Project) topFolderOf(path string) string {
	top, _, _ := strings.Cut(p.relative(path), "/")
	return top
}

func (s *scan) compare(f *survey, name string, info folder.Info) error {
	if name == s.spare {
		return nil
	}
	at := place{dir: f.dir, folder: f.path, name: name, info: info}
	before := f.listing.Entries[name]
	if at.isSharedFile() && s.gitFolderOf(f.path) == "" {
		s.watching.poll(f.path) // a write under its other name is not told here
		if before.Stamp.Inode != info.Inode {
			s.goEverywhere() // nor was the folder of its other name told of this one
		}
	}
	if before.Saved && at.isStill(before) {
		return nil
	}
	after, err := s.look(at, before, s.room)
	if err != nil {
		return err
	}
	if after.Kind == vault.Folder && s.skips(at, before) {
		after = vault.Entry{Kind: vault.Skipped}
	}
	isOtherFolder := before.Kind != vault.Folder || before.Stamp != after.Stamp
	if after.Kind == vault.Folder && (f.deep || isOtherFolder) {
		wasNoFolder := before.Kind != vault.Folder && before.Kind != vault.Skipped
		s.queue = append(s.queue, visit{path: at.path(), deep: true, exists: true, isNew: f.knewAll && wasNoFolder})
	}
	return s.update(f, name, after)
}

func (s *scan) goEverywhere() {
	if !s.isWhole {
		s.isWhole = true
		s.queue = append(s.queue, s.visitsToTrees()...)
	}
}

// update puts an entry into the listing, and logs the change if it is one.
func (s *scan) update(f *survey, name string, after vault.Entry) error {
	before := f.listing.Entries[name]
	if before.Same(after) && before.Stamp == after.Stamp && before.Saved == after.Saved {
		return nil
	}
	f.changed = true
	f.listing.Entries[name] = after
	if after.Kind == vault.Absent {
		delete(f.listing.Entries, name)
	}
	path := filepath.Join(f.path, name)
	if before.Kind == vault.Folder && after.Kind != vault.Folder {
		if err := s.forget(path, after.Kind != vault.Skipped); err != nil {
			return err
		}
	}
	cameIntoSight := before.Kind == vault.Absent && !f.knewAll
	skipChanged := isFolder(before) && isFolder(after) && before.Kind != after.Kind
	onlyNowSaved := before.IsUnsaved() && before.Stamp == after.Stamp
	if !cameIntoSight && !skipChanged && !onlyNowSaved {
		s.log.add(path, before, after)
	}
	return nil
}

func isFolder(entry vault.Entry) bool {
	return entry.Kind == vault.Folder || entry.Kind == vault.Skipped
}

// forget drops the listings of a folder and of all in it.
func (s *scan) forget(path string, removed bool) error {
	listing, _, err := s.vault.Listing(path)
	if err != nil {
		return err
	}
	for name, entry := range listing.Entries {
		child := filepath.Join(path, name)
		if removed {
			s.log.add(child, entry, vault.Entry{})
		}
		if entry.Kind != vault.Folder {
			continue
		}
		if err := s.forget(child, removed); err != nil {
			return err
		}
	}
	delete(s.gaps, path)
	delete(s.watching.polled, path)
	return s.vault.DropListing(path)
}
