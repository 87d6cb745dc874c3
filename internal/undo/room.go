package undo

import (
	"errors"

	"golang.org/x/sys/unix"

	"picket/internal/base/hint"
	"picket/internal/undo/vault"
)

var errTooLarge = errors.New("too large to save")

// smallFile is the size up to which a file is still saved when larger ones no longer are.
const smallFile = 1e6

// room holds one piece of work to the limits.
type room struct {
	*Project
	// forListings says that the content goes into listings, which may take only half of
	// the project's limit. The rest is for earlier versions.
	forListings bool
	unbounded   bool  // the project's limit does not hold
	unlisted    int64 // bytes that are saved, and not yet in a listing

	// The vault and the disk are measured again after this many bytes.
	untilMeasuring int64
	used, free     int64 // free is what the disk has beyond its reserve
}

func (p *Project) newRoom() *room { return &room{Project: p, forListings: true} }

// holdingRoom is for single paths that a call is about to change.
func (p *Project) holdingRoom() *room { return &room{Project: p} }

// spareRoom is for an undo, which must work in a project that is at its limit.
func (p *Project) spareRoom() *room { return &room{Project: p, unbounded: true} }

func (p *Project) maxProject() int64 { return min(p.settings.MaxProject, p.settings.MaxTotal) }

// take returns [errTooLarge] if a limit leaves the content out, and another error if the disk does.
func (r *room) take(size int64, before vault.Entry, role gitRole) error {
	if size > r.settings.MaxFile && role != gitObject {
		return errTooLarge
	}
	growth := size
	if before.Saved {
		growth -= before.Size
	}
	if err := r.fitListings(size, growth); err != nil {
		return err
	}
	if err := r.measure(size); err != nil {
		return err
	}
	if !r.unbounded && r.used+size > r.maxProject() {
		return errTooLarge
	}
	if size > r.free {
		return hint.Errorf("the disk that holds %s is nearly full", r.shelf.folder()).With("make room on it")
	}
	r.unlisted += growth
	return nil
}

func (r *room) fitListings(size, growth int64) error {
	if !r.forListings || growth <= 0 {
		return nil
	}
	totals, err := r.vault.Totals()
	if err != nil {
		return err
	}
	limit := r.maxProject() / 2
	if size > smallFile {
		limit -= limit / 4
	}
	if totals.Bytes+r.unlisted+growth > limit {
		return errTooLarge
	}
	return nil
}

func (r *room) measure(size int64) (err error) {
	const rowSize = 100 // what even an empty file takes
	r.untilMeasuring -= size + rowSize
	if r.untilMeasuring > 0 {
		return nil
	}
	r.untilMeasuring = min(r.maxProject()/100, 4<<20) - size
	if r.used, err = r.vault.Size(); err != nil {
		return err
	}
	var disk unix.Statfs_t
	if err := unix.Statfs(r.shelf.folder(), &disk); err != nil {
		return err
	}
	blockSize := int64(disk.Bsize) //nolint:unconvert // it is narrower on macOS
	reserve := min(r.shelf.config.Reserve, int64(disk.Blocks)*blockSize/20)
	r.free = int64(disk.Bavail)*blockSize - reserve
	return nil
}
