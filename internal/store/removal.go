package store

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"picket/internal/base/hint"
)

// The chain cannot show that the whole file was removed; these checks do.

// Afresh is the kind of the first entry of a journal that took another's place.
const Afresh = "afresh"

// checkInPlace refuses to write to a file that nobody could read afterwards.
func (s *Store) checkInPlace() error {
	if s.file == nil {
		return nil
	}
	if named, err := os.Stat(s.name); err != nil || !os.SameFile(named, s.file) {
		return hint.Errorf("%s was removed or replaced while in use", s.name).
			With("run `picket stop`; the daemon starts again by itself")
	}
	return nil
}

func markBeside(path string) string { return filepath.Join(filepath.Dir(path), "journal.started") }

// wasEmptied tells a file that was cut to nothing from a new one. To SQLite they are alike.
func wasEmptied(path string) bool {
	if _, err := os.Stat(markBeside(path)); err != nil {
		return false
	}
	file, err := os.Stat(path)
	return err == nil && file.Size() == 0
}

// noteRemoval runs as a journal is created. It leaves a mark beside the file,
// and makes an entry if the mark was there already.
func (s *Store) noteRemoval(c conn) error {
	if s.file == nil {
		return nil
	}
	mark, err := os.OpenFile(markBeside(s.name), os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, os.ErrExist) {
		return s.record(c, Entry{
			Time:    time.Now(),
			Kind:    Afresh,
			Summary: "an earlier journal was removed, and this one started in its place",
		})
	}
	if err != nil {
		return err
	}
	return mark.Close()
}
