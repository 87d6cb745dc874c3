package undo

import (
	"cmp"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/home"
	"picket/internal/undo/vault"
)

// Why a path stays as it is.
const (
	changedSince   = "changed since, and not by these calls"
	changedBetween = "a change that was made between these calls stays, so it goes back only that far"
	neverSaved     = "its earlier version is not saved"
	cannotSave     = "what is there now cannot be saved first"
	notEmpty       = "a folder with other files has taken its place"
	otherCase      = "it was renamed only in case"
	noFolder       = "its folder is now a file or a link"
)

// A move takes one path from what is there to an earlier version.
type move struct {
	now    sight
	target vault.Entry
}

// A planner works out an undo from the log and the disk. It changes no file.
type planner struct {
	*Project
	paths []string // see [Selection.Paths]
	steps []vault.Step

	chains      map[string][]vault.Change // the chosen changes of each path, the oldest first
	folderModes map[string]uint32         // as the chosen steps found them
	interrupted map[string]bool           // the paths of an undo that was cut short
	lostObjects map[string]vault.Entry    // removed from git's folders since the first chosen step, by anybody
	heads       map[string]vault.Entry    // each HEAD that anybody has changed since then, as it was

	moves     map[string]move
	conflicts map[string]string
}

func (p *Project) plan(all, chosen []vault.Step, paths []string) (*planner, error) {
	pl := &planner{
		Project: p, paths: paths, steps: chosen,
		chains: map[string][]vault.Change{}, folderModes: map[string]uint32{}, interrupted: map[string]bool{},
		lostObjects: map[string]vault.Entry{}, heads: map[string]vault.Entry{},
		moves: map[string]move{}, conflicts: map[string]string{},
	}
	if len(chosen) == 0 {
		return pl, nil
	}
	if err := pl.readLog(all); err != nil {
		return nil, err
	}
	for path, chain := range pl.chains {
		if pl.leavesObject(path) {
			continue
		}
		if err := pl.rewind(path, chain); err != nil {
			return nil, err
		}
	}
	if home.FoldsCase {
		pl.keepNamesakes()
	}
	pl.bringBackObjects()
	if err := pl.keepBranchesInUse(); err != nil {
		return nil, err
	}
	pl.keepRefsTogether()
	pl.keepUsedFolders()
	return pl, pl.provideFolders()
}

func (pl *planner) readLog(all []vault.Step) error {
	chosen := map[int64]vault.Step{}
	for _, step := range pl.steps {
		chosen[step.ID] = step
	}
	cutShort := int64(0)
	for _, step := range all {
		if step.Cause == vault.ByUndo && step.Ended {
			cutShort = 0
		} else if step.Cause == vault.ByUndo {
			cutShort = step.ID
		}
	}
	return pl.vault.Changes(pl.steps[0].ID, math.MaxInt64, func(id int64, change vault.Change) {
		if id == cutShort {
			pl.interrupted[change.Path] = true
		}
		pl.noteLostObject(change)
		pl.noteHead(change)
		step, isChosen := chosen[id]
		if !isChosen || isSuperseded(step, change) {
			return
		}
		if _, known := pl.folderModes[change.Path]; !known && change.Before.Kind == vault.Folder {
			pl.folderModes[change.Path] = change.Before.Mode
		}
		if pl.paths == nil || withinAny(change.Path, pl.paths) {
			pl.chains[change.Path] = append(pl.chains[change.Path], change)
		}
	})
}

// rewind goes back through a path's changes for as long as each left what the next one found.
func (pl *planner) rewind(path string, chain []vault.Change) error {
	now, err := pl.lookAt(path)
	if err != nil || now.Same(chain[0].Before) {
		return err
	}
	left := chain[len(chain)-1].After
	target := now.Entry
	isHalfRestored := pl.interrupted[path] && !now.HasContent()
	if isHalfRestored {
		target = left
	}
	isMovedAway := pl.paths != nil && now.Kind == vault.Absent && left.Kind != vault.Absent
	if isMovedAway { // the person has made room for it, and asks for it by name
		target = chain[0].Before
		chain = nil
	}
	for _, change := range slices.Backward(chain) {
		isAsLeft := target.Same(change.After) || change.After.Kind == vault.Unknown
		if !isAsLeft && !target.Same(change.Before) {
			pl.conflicts[path] = changedSince
			if !target.Same(now.Entry) && pl.gitFolderOf(path) == "" {
				pl.conflicts[path] = changedBetween
			}
			break
		}
		target = change.Before
	}
	pl.addMove(path, move{now, target})
	return nil
}

func (pl *planner) addMove(path string, m move) {
	switch {
	case m.now.Same(m.target):
	case m.target.IsUnsaved():
		pl.conflicts[path] = neverSaved
	case m.now.IsUnsaved():
		pl.conflicts[path] = cannotSave
	default:
		pl.moves[path] = m
	}
}

// keepNamesakes leaves the paths that differ only in case, where to remove one would remove the other.
func (pl *planner) keepNamesakes() {
	spellings := map[string]int{}
	for path := range pl.chains {
		spellings[strings.ToLower(path)]++
	}
	for path := range pl.moves {
		if spellings[strings.ToLower(path)] > 1 {
			delete(pl.moves, path)
			pl.conflicts[path] = otherCase
		}
	}
}

func (pl *planner) sortedMoves() []string { return slices.Sorted(maps.Keys(pl.moves)) }

// keepUsedFolders takes away no folder in which something stays.
func (pl *planner) keepUsedFolders() {
	for _, path := range slices.Backward(pl.sortedMoves()) {
		m, isPlanned := pl.moves[path]
		removesFolder := isPlanned && m.now.Kind == vault.Folder && m.target.Kind != vault.Folder
		if !removesFolder || pl.endsEmpty(path) {
			continue
		}
		delete(pl.moves, path)
		switch {
		case pl.gitFolderOf(path) == path:
			pl.keepGitFolder(path)
		case m.target.Kind != vault.Absent:
			pl.conflicts[path] = notEmpty
		}
	}
}

func (pl *planner) endsEmpty(folder string) bool {
	names, more, err := namesIn(folder, len(pl.moves)+1)
	stays := func(name string) bool {
		m, isPlanned := pl.moves[filepath.Join(folder, name)]
		isRemoved := isPlanned && m.target.Kind == vault.Absent
		return !isRemoved && name != pl.spare
	}
	return err == nil && !more && !slices.ContainsFunc(names, stays)
}

// provideFolders sees to it that all that is restored has real folders to lie in.
func (pl *planner) provideFolders() error {
	provided := map[string]bool{"/": true}
	for _, path := range pl.sortedMoves() {
		if pl.moves[path].target.Kind == vault.Absent {
			continue
		}
		hasFolder, err := pl.provideFolder(filepath.Dir(path), provided)
		if err != nil {
			return err
		}
		if !hasFolder {
			delete(pl.moves, path)
			pl.conflicts[path] = noFolder
		}
	}
	return nil
}

func (pl *planner) provideFolder(path string, provided map[string]bool) (bool, error) {
	if ok, isKnown := provided[path]; isKnown {
		return ok, nil
	}
	m, isPlanned := pl.moves[path]
	if !isPlanned {
		var err error
		if m.now, err = pl.lookAt(path); err != nil {
			return false, err
		}
		m.target = m.now.Entry
	}
	switch {
	case m.target.HasContent():
	case m.target.Kind == vault.Folder:
		provided[path] = true
	case m.now.Kind == vault.Folder:
		delete(pl.moves, path)
		provided[path] = true
	default:
		hasParent, err := pl.provideFolder(filepath.Dir(path), provided)
		if err != nil || !hasParent {
			return false, err
		}
		pl.moves[path] = move{m.now, vault.Entry{Kind: vault.Folder, Mode: cmp.Or(pl.folderModes[path], 0o700)}}
		provided[path] = true
	}
	return provided[path], nil
}
