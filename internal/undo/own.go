package undo

import (
	"path/filepath"

	"picket/internal/undo/vault"
)

// ownWork is what a session's calls have changed.
type ownWork struct {
	paths map[string]lineage
	told  map[string]bool     // the paths whose loss the person has heard of
	inGit map[string]vault.ID // by path, an origin that git is known to hold
}

// A lineage is a run of changes by one session, with none by anybody else in between.
type lineage struct {
	origin version // what the first of them found
	latest vault.Entry
}

// A version is an entry at a path.
type version struct {
	path string
	vault.Entry
}

// ownWork reads the log the first time, so that it outlasts the daemon.
func (s *Session) ownWork() (*ownWork, error) {
	if s.work != nil {
		return s.work, nil
	}
	steps, err := s.project.vault.Steps()
	if err != nil {
		return nil, err
	}
	work := &ownWork{paths: map[string]lineage{}, told: map[string]bool{}, inGit: map[string]vault.ID{}}
	for _, step := range steps {
		if !isEndedCall(step) || step.Session != s.member.ID {
			continue
		}
		changes, err := s.project.changesOf(step)
		if err != nil {
			return nil, err
		}
		work.add(changes)
	}
	s.work = work
	return work, nil
}

// add takes in one call. A file that it has moved is still whose it was.
func (w *ownWork) add(changes []vault.Change) {
	displaced := map[vault.ID]version{}
	for _, change := range changes {
		line, known := w.paths[change.Path]
		if !known || !line.latest.Same(change.Before) {
			line.origin = version{change.Path, change.Before}
		}
		line.latest = change.After
		w.paths[change.Path] = line
		if holdsWork(change.Before) && holdsWork(line.origin.Entry) {
			displaced[change.Before.Sum] = line.origin
		}
	}
	for _, change := range changes {
		line := w.paths[change.Path]
		origin, isMoved := displaced[change.After.Sum]
		if isMoved && line.origin.Kind == vault.Absent {
			w.paths[change.Path] = lineage{origin, line.latest}
		}
	}
}

func holdsWork(entry vault.Entry) bool { return entry.HasContent() && entry.Size > 0 }

// listed returns a path's entry as of the latest checkpoint. It is not known if its folder is not listed in full.
func (p *Project) listed(path string) (entry vault.Entry, known bool, err error) {
	for child := path; child != "/"; child = filepath.Dir(child) {
		listing, found, err := p.vault.Listing(filepath.Dir(child))
		if err != nil {
			return vault.Entry{}, false, err
		}
		if !found {
			continue
		}
		entry, has := listing.Entries[filepath.Base(child)]
		if child != path && entry.Kind != vault.Skipped {
			return vault.Entry{}, !has && !listing.Partial, nil
		}
		return entry, has || !listing.Partial, nil
	}
	return vault.Entry{}, false, nil
}

// madeAllOf reports whether a path holds only what the session has made from nothing, or a tool makes again.
func (s *Session) madeAllOf(path string) (bool, error) {
	work, err := s.ownWork()
	if err != nil {
		return false, err
	}
	entry, known, err := s.project.listed(path)
	if err != nil || !known {
		return false, err
	}
	return s.madeEntry(work, version{path, entry})
}

func (s *Session) madeEntry(work *ownWork, v version) (bool, error) {
	if v.HasContent() {
		line := work.paths[v.path]
		return line.latest.Same(v.Entry) && line.origin.Kind == vault.Absent, nil
	}
	if v.Kind != vault.Folder {
		return true, nil
	}
	listing, _, err := s.project.vault.Listing(v.path)
	if err != nil || listing.Partial {
		return false, err
	}
	for name, entry := range listing.Entries {
		made, err := s.madeEntry(work, version{filepath.Join(v.path, name), entry})
		if err != nil || !made {
			return false, err
		}
	}
	return true, nil
}
