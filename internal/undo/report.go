package undo

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"picket/internal/base/disk"
	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/policy"
	"picket/internal/undo/vault"
)

// gapCause is why a folder is not listed in full.
type gapCause string

const (
	tooManyFiles gapCause = "too many files"
	unreadable   gapCause = "cannot be read"
)

// A gap is what is not saved of one folder, other than what a tool makes again.
type gap struct {
	cause gapCause
	files int    // that are listed, and not saved
	first string // of their names
}

func (p *Project) noteGap(path string, listing vault.Listing, cause gapCause) {
	found := gap{cause: cause}
	for name, entry := range listing.Entries {
		if !entry.IsUnsaved() {
			continue
		}
		found.files++
		if found.first == "" || name < found.first {
			found.first = name
		}
	}
	if found == (gap{}) {
		delete(p.gaps, path)
	} else {
		p.gaps[path] = found
	}
}

// A report is the state of things after the latest checkpoint.
type report struct {
	ready  bool
	totals vault.Totals
	gaps   string // in words; empty if there are none
}

func (p *Project) publishReport() error {
	totals, err := p.vault.Totals()
	p.report.Store(&report{ready: err == nil, totals: totals, gaps: p.describeGaps()})
	return err
}

func (p *Project) describeGaps() string {
	var gaps []string
	for _, path := range slices.Sorted(maps.Keys(p.gaps)) {
		switch gap := p.gaps[path]; {
		case gap.cause != "":
			gaps = append(gaps, fmt.Sprintf("%s/ (%s)", p.show(path), gap.cause))
		case gap.files == 1:
			gaps = append(gaps, p.show(filepath.Join(path, gap.first))+" (too large, or cannot be read)")
		default:
			gaps = append(gaps, fmt.Sprintf("%d files in %s/ (too large, or cannot be read)", gap.files, p.show(path)))
		}
	}
	return Enumerate(gaps, 3)
}

const broadGap = "what commands change here without naming it: this folder is too broad to be saved whole"

// Status says what is saved of a project, and what is not.
type Status struct {
	Saved   string   `json:"saved"`
	More    []string `json:"more,omitempty"`
	Lacking bool     `json:"lacking,omitzero"` // something is not saved that no tool makes again
	Failed  bool     `json:"failed,omitzero"`
}

// Status is as of the latest checkpoint.
func (s *Session) Status() Status { return s.project.status() }

// Status brings a project's checkpoints up to date first, if it has any.
func (s *Shelf) Status(root string, settings policy.Undo) Status {
	p, err := s.acquire(root, settings)
	if err == nil {
		defer p.Release()
	}
	if err == nil && disk.Exists(s.fileOf(root)) {
		err = p.start(func() error { return p.checkpoint(p.newLogger(nil)) }).wait(s.config.Patience)
	}
	if err != nil && !errors.Is(err, ErrBusy) {
		return Status{Saved: "a checkpoint fails, so calls ask: " + hint.Text(err), Failed: true}
	}
	return p.status()
}

func (p *Project) status() Status {
	latest := p.report.Load()
	settings := p.wanted.Load()
	saved := fmt.Sprintf("%d files and folders are saved (%s)", latest.totals.Entries, showSize(latest.totals.Bytes))
	switch {
	case p.trees == nil:
		saved = "only the paths that a call names are saved"
	case !latest.ready && p.progress.Load() > 0:
		saved = fmt.Sprintf("a checkpoint is under way (%d files so far)", p.progress.Load())
	case !latest.ready:
		saved = "no checkpoint yet; a session starts with one"
	}
	status := Status{
		Saved: fmt.Sprintf("%s; changes are kept for %s", saved, showAge(settings.Retention)),
		More: []string{"left out, since tools make them again: virtual environments, tagged caches, " +
			display.Line(Enumerate(settings.Skip, 40))},
		Lacking: latest.gaps != "",
	}
	if status.Lacking {
		status.More = append(status.More, "not saved: "+latest.gaps)
	}
	return status
}

// Name is the project's folder, fit for a person.
func (p *Project) Name() string { return display.Line(p.root) }

// show makes a path fit for a person.
func (p *Project) show(path string) string {
	return display.Line(p.relative(path))
}

// Enumerate joins the first few items into a phrase.
func Enumerate(items []string, limit int) string {
	if len(items) > limit {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
	}
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	last := len(items) - 1
	return strings.Join(items[:last], ", ") + " and " + items[last]
}

func showSize(bytes int64) string {
	if bytes < 1e6 {
		return fmt.Sprintf("%d KB", (bytes+999)/1000)
	}
	return fmt.Sprintf("%.0f MB", float64(bytes)/1e6)
}

func showAge(age time.Duration) string {
	const day = 24 * time.Hour
	if age%day == 0 {
		return fmt.Sprintf("%dd", age/day)
	}
	return display.Duration(age)
}
