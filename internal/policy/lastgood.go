package policy

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"picket/internal/base/home"
	"picket/internal/base/tomlfile"
)

// lastGood names the copy of a file. It is empty for a file that is only being tried out.
func (w Where) lastGood(path string) string {
	if w.Dirs.State == "" || path == w.UserFile {
		return ""
	}
	return filepath.Join(w.Dirs.State, home.LastGood, fmt.Sprintf("%x", sha256.Sum256([]byte(path))))
}

// applyLastGood puts the copy in the place of a file that does not load. The copy
// is trusted only if that very text is pinned. One that no longer fits the layers
// below, as when a profile that it names is gone, still adds what it can.
func (p *Policy) applyLastGood(file *File, apply applier) State {
	text, err := tomlfile.Read(p.where.lastGood(file.Path))
	// An empty copy would let a file that was moved aside, and came back with a typo, guard nothing.
	if err != nil || len(text) == 0 {
		return Broken
	}
	if err := apply(p, file, text); err != nil {
		return Broken
	}
	return Stale
}

// keepLastGood copies each file that has loaded. It makes no state folder, so that
// `picket check` and `picket audit` leave no trace where Picket is not in use.
func (p *Policy) keepLastGood() error {
	if !fileExists(p.where.Dirs.State) {
		return nil
	}
	var failures []error
	for _, file := range p.Files {
		if path := p.where.lastGood(file.Path); path != "" && !file.FailsToLoad() {
			failures = append(failures, keep(p.where.Dirs, path, file))
		}
	}
	return errors.Join(failures...)
}

func fileExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func keep(dirs home.Dirs, path string, file File) error {
	kept, err := tomlfile.Read(path)
	// The copy of a file that was removed is emptied, so that what it allowed does not come back.
	neverWas := file.State == Absent && err != nil
	if neverWas || err == nil && bytes.Equal(kept, file.text) {
		return nil
	}
	if err := dirs.MakeState(); err != nil {
		return err
	}
	if err := home.WriteFile(path, file.text, 0o600); err != nil {
		// An older version must not pass for the last one.
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
