package undo

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"picket/internal/base/hint"
	"picket/internal/undo/folder"
	"picket/internal/undo/vault"
)

// Restore carries out the plan that a person has seen, and returns the id of the undo.
// What it replaces is on disk in the vault before the first file is touched, and each
// file is replaced in one step. If it is cut short, the same undo finishes the work.
func (p *Project) Restore(selection Selection, token string) (id int64, err error) {
	err = p.do(func() error {
		pl, _, err := p.choose(selection)
		if err != nil {
			return err
		}
		if pl.token() != token || len(pl.moves) == 0 {
			return hint.Errorf("the files have changed since that was shown, so nothing was taken back").
				With("run the undo again")
		}
		step, err := pl.logAhead()
		if err != nil {
			return err
		}
		id = step.ID
		if err := pl.apply(); err != nil {
			return hint.Errorf("the undo stopped half-way, and nothing is lost: %w", err).
				With("mend that and run it again, or go back with `picket undo %d`", id)
		}
		return pl.finish(step)
	})
	return id, err
}

func (pl *planner) logAhead() (vault.Step, error) {
	var ids []string
	step := vault.Step{Cause: vault.ByUndo, Time: pl.shelf.config.Now()}
	for _, undone := range pl.steps {
		ids = append(ids, strconv.FormatInt(undone.ID, 10))
		step.Undoes = append(step.Undoes, undone.ID)
	}
	step.Summary = "undo of " + Enumerate(ids, 5)
	if pl.paths != nil {
		step.Summary += ", for some paths"
		step.Undoes = nil
	}
	var changes []vault.Change
	for path, m := range pl.moves {
		changes = append(changes, vault.Change{Path: path, Before: m.now.Entry, After: m.target.WithoutContent()})
	}
	if err := pl.vault.PutStep(&step); err != nil {
		return step, err
	}
	if err := pl.vault.AddChanges(step.ID, changes); err != nil {
		return step, err
	}
	return step, pl.vault.Sync()
}

func (pl *planner) finish(step vault.Step) error {
	step.Ended = true
	if err := pl.vault.PutStep(&step); err != nil {
		return err
	}
	if err := pl.vault.Commit(); err != nil {
		return err
	}
	log := pl.newLogger(nil)
	log.restored = map[string]vault.Entry{}
	for path, m := range pl.moves {
		log.restored[path] = m.target
	}
	return pl.checkpoint(log)
}

// apply adds before it removes, and git's objects before its refs, so that wherever it
// is cut short the project holds too much and not too little.
func (pl *planner) apply() error {
	parentsFirst := pl.sortedMoves()
	childrenFirst := slices.Clone(parentsFirst)
	slices.Reverse(childrenFirst)
	stages := []struct {
		paths []string
		takes func(path string, m move) bool
		do    func(at place, m move) error
	}{
		{parentsFirst, isClosedFolder, openUp},
		{childrenFirst, pl.isInTheWay, pl.remove},
		{parentsFirst, becomesFolder, makeFolder},
		{parentsFirst, pl.getsObject, pl.write},
		{parentsFirst, pl.getsOtherContent, pl.write},
		{childrenFirst, pl.isRemovedLast, pl.remove},
		{childrenFirst, endsAsFolder, setMode},
	}
	for _, stage := range stages {
		for _, path := range stage.paths {
			m := pl.moves[path]
			if !stage.takes(path, m) {
				continue
			}
			if err := pl.at(path, m, stage.do); err != nil {
				return &os.PathError{Op: "restore", Path: pl.show(path), Err: err}
			}
		}
	}
	return nil
}

func (pl *planner) at(path string, m move, do func(place, move) error) error {
	if pl.shelf.ctx.Err() != nil {
		return errClosed
	}
	at := place{folder: filepath.Dir(path), name: filepath.Base(path)}
	var err error
	if at.dir, err = folder.Open(at.folder); err != nil {
		return err
	}
	defer at.dir.Close()
	return do(at, m)
}

const ownerRights = 0o700

func isClosedFolder(_ string, m move) bool {
	return m.now.Kind == vault.Folder && m.now.Mode&ownerRights != ownerRights
}

func endsAsFolder(_ string, m move) bool { return m.target.Kind == vault.Folder }

func becomesFolder(_ string, m move) bool {
	return m.target.Kind == vault.Folder && m.now.Kind != vault.Folder
}

func (m move) swapsFolderAndFile() bool {
	bothExist := m.now.Kind != vault.Absent && m.target.Kind != vault.Absent
	return bothExist && m.now.HasContent() != m.target.HasContent()
}

// isInTheWay is true where a file and a folder trade places, and for all in that folder.
func (pl *planner) isInTheWay(path string, m move) bool {
	if m.now.Kind == vault.Absent {
		return false
	}
	for ; path != "/"; path = filepath.Dir(path) {
		if pl.moves[path].swapsFolderAndFile() {
			return true
		}
	}
	return false
}

func (pl *planner) isRemovedLast(path string, m move) bool {
	return m.target.Kind == vault.Absent && !pl.isInTheWay(path, m)
}

func (pl *planner) getsObject(path string, m move) bool {
	return m.target.HasContent() && pl.gitRoleOf(path) == gitObject
}

func (pl *planner) getsOtherContent(path string, m move) bool {
	return m.target.HasContent() && pl.gitRoleOf(path) != gitObject
}

func openUp(at place, m move) error     { return at.dir.SetFolderMode(at.name, m.now.Mode|ownerRights) }
func setMode(at place, m move) error    { return at.dir.SetFolderMode(at.name, m.target.Mode) }
func makeFolder(at place, _ move) error { return at.dir.MakeFolder(at.name) }

var errMoved = errors.New("it changed during the undo")

// expect fails unless the place holds the very file that was saved, or nothing if the info is zero.
func (at place) expect(saved folder.Info) error {
	info, err := at.dir.Stat(at.name)
	if err != nil {
		return err
	}
	if saved.Shared { // these change when another of its names goes
		info.Changed = saved.Changed
		info.Shared = true
	}
	if info != saved {
		return errMoved
	}
	return nil
}

func (pl *planner) remove(at place, m move) error {
	if m.now.Kind != vault.Folder {
		if err := at.expect(m.now.info); err != nil {
			return err
		}
		return at.dir.Remove(at.name)
	}
	if dir, err := folder.Open(at.path()); err == nil {
		_ = dir.Remove(pl.spare) // an undo that was killed may have left one
		dir.Close()
	}
	return at.dir.RemoveFolder(at.name)
}

// write never opens the file that is there, so no hard link leads it elsewhere.
func (pl *planner) write(at place, m move) (err error) {
	_ = at.dir.Remove(pl.spare)
	defer func() {
		if err != nil {
			_ = at.dir.Remove(pl.spare)
		}
	}()
	if err := pl.writeSpare(at.dir, m.target); err != nil {
		return err
	}
	replaced := m.now.info
	if m.now.Kind == vault.Folder {
		replaced = folder.Info{}
	}
	if err := at.expect(replaced); err != nil {
		return err
	}
	return at.dir.Rename(pl.spare, at.name)
}

func (p *Project) writeSpare(dir folder.Folder, entry vault.Entry) error {
	if entry.Kind == vault.File {
		return dir.Create(p.spare, entry.Mode, func(file io.Writer) error { return p.vault.WriteTo(file, entry) })
	}
	target, err := p.vault.Content(entry)
	if err != nil {
		return err
	}
	return dir.Link(p.spare, string(target))
}
