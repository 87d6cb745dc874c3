package undo

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"

	"picket/internal/undo/folder"
	"picket/internal/undo/vault"
)

// A place is an entry of an open folder.
type place struct {
	dir          folder.Folder
	folder, name string
	info         folder.Info
}

// visitPlace shows a path to use. One that leads nowhere, or through a link, has no info and no open folder.
func visitPlace(path string, use func(place) error) (err error) {
	at := place{folder: filepath.Dir(path), name: filepath.Base(path)}
	at.dir, err = folder.Open(at.folder)
	if folder.IsMissing(err) {
		return use(at)
	}
	if err != nil {
		return err
	}
	defer at.dir.Close()
	if at.info, err = at.dir.Stat(at.name); err != nil {
		return err
	}
	return use(at)
}

func (at place) path() string       { return filepath.Join(at.folder, at.name) }
func (at place) isSharedFile() bool { return at.info.Shared && at.info.Type == unix.S_IFREG }
func (at place) isSpecial() bool    { return at.info.Type != 0 && at.kind() == vault.Absent }

// kind is [vault.Absent] for a device, a socket or a pipe too.
func (at place) kind() vault.Kind {
	switch at.info.Type {
	case unix.S_IFREG:
		return vault.File
	case unix.S_IFLNK:
		return vault.Link
	case unix.S_IFDIR:
		return vault.Folder
	}
	return vault.Absent
}

func (at place) stamp() vault.Stamp {
	return vault.Stamp{Size: at.info.Size, Modified: at.info.Modified, Changed: at.info.Changed, Inode: at.info.Inode}
}

func (at place) isStill(entry vault.Entry) bool {
	sameMode := at.kind() == vault.Link || at.info.Mode == entry.Mode
	return at.kind() == entry.Kind && sameMode && at.stamp() == entry.Stamp
}

// isSettled reports whether a further write would change the file's times, which tick coarsely.
func (at place) isSettled() bool {
	tick := 20 * time.Millisecond
	if at.info.Changed%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	return time.Since(time.Unix(0, at.info.Changed)) > tick
}

// look returns what is at a place now, and saves its content if there is room.
func (p *Project) look(at place, before vault.Entry, room *room) (vault.Entry, error) {
	entry := vault.Entry{Kind: at.kind(), Mode: at.info.Mode, Size: at.info.Size, Stamp: at.stamp()}
	switch entry.Kind {
	case vault.Absent:
		return vault.Entry{}, nil
	case vault.Folder:
		return vault.Entry{Kind: vault.Folder, Mode: entry.Mode, Stamp: vault.Stamp{Inode: at.info.Inode}}, nil
	case vault.Link:
		entry.Mode = 0
	}
	role := p.gitRoleOf(at.path())
	if role == gitScratch {
		return vault.Entry{}, nil
	}
	saved := entry
	settled := at.isSettled()
	err := p.save(&saved, at, before, role, room)
	if errors.Is(err, errTooLarge) || errors.Is(err, vault.ErrUnreadable) {
		entry.Sum = p.vault.Sum("unsaved", fmt.Append(nil, entry.Size, at.info.Modified, at.info.Inode))
		return entry, nil
	}
	if !settled {
		saved.Stamp.Changed = 0 // so that it is read again
	}
	return saved, err
}

func (p *Project) save(entry *vault.Entry, at place, before vault.Entry, role gitRole, room *room) error {
	// git renews the time of a pack that it wants to keep.
	isSamePack := role == gitObject && strings.HasSuffix(at.name, ".pack") && isSameFile(before, *entry)
	if isSamePack {
		takeContent(entry, before)
		return nil
	}
	if err := room.take(entry.Size, before, role); err != nil {
		return err
	}
	if entry.Kind == vault.Link {
		target, err := at.dir.Target(at.name)
		if err != nil {
			return errors.Join(vault.ErrUnreadable, err)
		}
		entry.Size = int64(len(target))
		return p.vault.Save(entry, bytes.NewReader(target))
	}
	file, err := at.dir.Read(at.name)
	if err != nil {
		return errors.Join(vault.ErrUnreadable, err)
	}
	defer file.Close()
	if role == gitIndex {
		return p.saveIndex(entry, file, before)
	}
	return p.vault.Save(entry, file)
}

func isSameFile(before, now vault.Entry) bool {
	return before.Saved && before.Stamp.Inode == now.Stamp.Inode && before.Size == now.Size
}

func takeContent(entry *vault.Entry, from vault.Entry) {
	entry.Size = from.Size
	entry.Sum = from.Sum
	entry.Saved = from.Saved
	entry.Chunks = from.Chunks
}

// saveIndex counts git's index as changed only if what is staged has. Even git status rewrites it.
func (p *Project) saveIndex(entry *vault.Entry, file io.Reader, before vault.Entry) error {
	data, err := io.ReadAll(io.LimitReader(file, entry.Size))
	if err != nil {
		return errors.Join(vault.ErrUnreadable, err)
	}
	staged, ok := stagedDigest(data)
	if !ok {
		return p.vault.Save(entry, bytes.NewReader(data))
	}
	sum := p.vault.Sum("index", staged)
	if before.Saved && before.Sum == sum {
		takeContent(entry, before)
		return nil
	}
	err = p.vault.Save(entry, bytes.NewReader(data))
	entry.Sum = sum
	return err
}

// skips reports whether a folder is left out, as one that a tool makes again.
func (p *Project) skips(at place, before vault.Entry) bool {
	path := at.path()
	switch {
	case path == p.shelf.state:
		return true
	case p.gitFolderOf(path) != "" || p.matches(p.settings.Keep, path):
		return false
	case p.matches(p.settings.Skip, path):
		return true
	case before.Kind == vault.Folder: // or a call could take any folder out of the checkpoints
		return false
	}
	has := func(mark string) bool {
		info, _ := at.dir.Stat(at.name + "/" + mark)
		return info.Type == unix.S_IFREG
	}
	if has("pyvenv.cfg") {
		return isOnlyAnEnvironment(path)
	}
	return has("CACHEDIR.TAG")
}

var partsOfAnEnvironment = []string{
	"pyvenv.cfg", "bin", "lib", "lib64", "include", "share", "etc", "man", "pip.conf", "pip-selfcheck.json",
	"CACHEDIR.TAG", ".gitignore", ".lock", ".DS_Store",
}

// isOnlyAnEnvironment is false where a virtual environment was made in a folder that holds sources too.
func isOnlyAnEnvironment(path string) bool {
	names, more, err := namesIn(path, len(partsOfAnEnvironment))
	isForeign := func(name string) bool { return !slices.Contains(partsOfAnEnvironment, name) }
	return err == nil && !more && !slices.ContainsFunc(names, isForeign)
}

// matches holds a pattern with a slash to the path from the project's root, and any other to the name.
func (p *Project) matches(patterns []string, path string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if strings.Contains(pattern, "/") {
			return doublestar.MatchUnvalidated(strings.TrimPrefix(pattern, "./"), p.relative(path))
		}
		return doublestar.MatchUnvalidated(pattern, filepath.Base(path))
	})
}

// relative leaves a path outside the project as it is.
func (p *Project) relative(path string) string {
	if path == p.root {
		return "."
	}
	return strings.TrimPrefix(path, p.root+"/")
}
