package plan

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"picket/internal/base/hint"
	"picket/internal/base/watch"
)

// PendingSweep is a command's watches on disk, from before its start until they are
// swept. Its runner holds a lock on them, which the kernel frees however the runner
// dies. Whoever then gets the lock sweeps in its place.
type PendingSweep struct {
	watches []Watch
	file    *os.File // nil if there is nothing to watch
	plan    *Plan    // nil in one that was abandoned
}

// PendingFolder holds a file for each pending sweep.
func PendingFolder(indexDir string) string { return filepath.Join(indexDir, "pending") }

// RecordSweep must succeed before the plan's command starts.
func (p *Plan) RecordSweep() (*PendingSweep, error) {
	pending := &PendingSweep{watches: p.Watches, plan: p}
	if len(p.Watches) == 0 {
		return pending, nil
	}
	if p.layout.record == nil {
		p.layout.record = encodeWatches(slices.Concat(p.Watches, p.releasedWatches()))
	}
	if err := pending.write(PendingFolder(p.IndexDir), p.layout.record); err != nil {
		pending.Drop()
		return nil, hint.Errorf("cannot record which paths to check after the command: %w", err).
			With("make room in %s", p.IndexDir)
	}
	return pending, nil
}

func (s *PendingSweep) write(folder string, record []byte) (err error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	if s.file, err = os.CreateTemp(folder, ""); err != nil {
		return err
	}
	if err := unix.Flock(int(s.file.Fd()), unix.LOCK_EX); err != nil {
		return err
	}
	_, err = s.file.Write(record)
	return err
}

// encodeWatches rests on this: no path holds a zero byte. Any other byte must come back as it was.
func encodeWatches(watches []Watch) (record []byte) {
	for _, w := range watches {
		record = append(record, w.Path+"\x00"+w.Link+"\x00"+w.Git+"\x00"...)
	}
	return record
}

func readWatches(file io.Reader) (watches []Watch) {
	record, _ := io.ReadAll(file) // what cannot be read stays for the next try
	for fields := strings.Split(string(record), "\x00"); len(fields) > 3; fields = fields[3:] {
		if filepath.IsAbs(fields[0]) {
			watches = append(watches, Watch{Path: fields[0], Link: fields[1], Git: fields[2]})
		}
	}
	return watches
}

// Finish is [Sweep], for a command that has ended.
func (s *PendingSweep) Finish() (notes []string) {
	defer s.Drop()
	if p := s.plan; p != nil && s.file != nil {
		return Sweep(p.index.follower.toSweep(p.index, p.layout))
	}
	return Sweep(s.watches)
}

// Drop is for a command that never started.
func (s *PendingSweep) Drop() {
	if s.file != nil {
		os.Remove(s.file.Name())
		s.file.Close()
	}
	*s = PendingSweep{}
}

// FinishAbandoned sweeps for the commands whose runners have died.
func FinishAbandoned(indexDir string) (notes []string) {
	folder := PendingFolder(indexDir)
	for _, entry := range List(folder) {
		file, err := os.Open(filepath.Join(folder, entry.Name()))
		if err != nil {
			continue
		}
		if watches := claim(file); watches != nil {
			notes = append(notes, (&PendingSweep{watches: watches, file: file}).Finish()...)
		} else {
			file.Close()
		}
	}
	return notes
}

// claim returns no watches if a runner holds them, is yet to write them, or has just swept them.
func claim(file *os.File) []Watch {
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil
	}
	if _, err := os.Lstat(file.Name()); err != nil {
		return nil
	}
	return readWatches(file)
}

// dyingTime lets the kernel end a dead runner's commands, and free its lock.
const dyingTime = 100 * time.Millisecond

// FinishForDying is [FinishAbandoned] for a runner that has only just died.
func FinishForDying(indexDir string) (notes []string) {
	time.Sleep(dyingTime)
	return FinishAbandoned(indexDir)
}

// WatchAbandoned does [FinishAbandoned] now, and whenever a runner dies, until the context ends.
func WatchAbandoned(ctx context.Context, indexDir string, tell func(note string)) error {
	if err := os.MkdirAll(PendingFolder(indexDir), 0o700); err != nil {
		return err
	}
	return watch.OnClose(ctx, PendingFolder(indexDir), func() {
		for _, note := range FinishForDying(indexDir) {
			tell(note)
		}
	})
}
