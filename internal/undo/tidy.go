package undo

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"picket/internal/undo/vault"
)

// tidied is when a project was last held to its limits.
type tidied struct {
	time time.Time
	size int64
}

// tidy holds the vault to its limits. It does real work once an hour, or when the vault has grown by a sixteenth.
func (p *Project) tidy() error {
	if !p.vault.IsOpen() {
		return nil
	}
	size, err := p.vault.Size()
	if err != nil {
		return err
	}
	now := p.shelf.config.Now()
	hasGrown := size-p.tidied.size > p.maxProject()/16
	if !hasGrown && now.Sub(p.tidied.time).Abs() < time.Hour {
		return nil
	}
	p.tidied = tidied{now, size}
	if err := p.dropExpired(); err != nil {
		return err
	}
	if err := p.shrink(); err != nil {
		return err
	}
	if p.tidied.size, err = p.vault.Size(); err != nil {
		return err
	}
	p.shelf.dropVaults(p.settings.Retention, p.settings.MaxTotal)
	return nil
}

// isExpired goes by the clock first, since the believed time costs a write.
func (s *Shelf) isExpired(then time.Time, retention time.Duration) bool {
	if s.config.Now().Sub(then) <= retention {
		return false
	}
	believed, err := s.config.BelievedTime()
	return err == nil && believed.Sub(then) > retention
}

// droppable returns the steps before the first one of the latest session, and of any that is open.
// Only the oldest ever go, since an undo of git's refs needs every later step.
func (p *Project) droppable() ([]vault.Step, error) {
	steps, err := p.vault.Steps()
	if err != nil {
		return nil, err
	}
	latest := latestSession(steps)
	p.shelf.mu.Lock()
	defer p.shelf.mu.Unlock()
	first := slices.IndexFunc(steps, func(step vault.Step) bool {
		return step.Cause == vault.ByCall && (step.Session == latest || p.sessions[step.Session] != nil)
	})
	if first < 0 {
		return steps, nil
	}
	return steps[:first], nil
}

func (p *Project) dropExpired() error {
	steps, err := p.vault.Steps()
	if err != nil {
		return err
	}
	last := int64(0)
	for _, step := range steps {
		isRunning := slices.ContainsFunc(p.calls, func(c *call) bool { return c.step.ID == step.ID })
		if isRunning || !p.shelf.isExpired(step.Time, p.settings.Retention) {
			break
		}
		last = step.ID
	}
	if last == 0 {
		return nil
	}
	return p.dropThrough(last)
}

func (p *Project) dropThrough(last int64) error {
	if err := p.vault.DropSteps(0, last); err != nil {
		return err
	}
	return p.vault.Sweep()
}

// shrink first lets go of the versions that came and went within a session, and then of the oldest sessions.
func (p *Project) shrink() error {
	for isThinned := false; ; isThinned = true {
		size, err := p.vault.Size()
		if err != nil || size <= p.maxProject()*3/4 {
			return err
		}
		if !isThinned {
			if err := p.thin(); err != nil {
				return err
			}
			continue
		}
		old, err := p.droppable()
		if err != nil || len(old) == 0 {
			return err
		}
		if err := p.dropThrough(old[len(old)/2].ID); err != nil {
			return err
		}
	}
}

// thin keeps the versions that a call found and its own session had not made, and all of the last step.
func (p *Project) thin() error {
	steps, err := p.vault.Steps()
	if err != nil {
		return err
	}
	byID := map[int64]vault.Step{}
	lastID := int64(0)
	for _, step := range steps {
		byID[step.ID] = step
		lastID = step.ID
	}
	type version struct {
		session string // empty between calls
		entry   vault.Entry
	}
	latest := map[string]version{}
	err = p.vault.Thin(func(id int64, change vault.Change) bool {
		step := byID[id]
		if change.After.Kind == vault.Unknown {
			return !step.Ended
		}
		previous, changedBefore := latest[change.Path]
		latest[change.Path] = version{step.Session, change.After}
		isPassing := changedBefore && previous.session == step.Session && previous.entry.Same(change.Before)
		mustStay := id == lastID || step.Cause == vault.ByUndo || p.gitRoleOf(change.Path) == gitObject
		return !isPassing || mustStay
	})
	if err != nil {
		return err
	}
	return p.vault.Sweep()
}

// dropVaults removes those of the projects that are not open, the longest unused
// first, while they are too old or all together too large.
func (s *Shelf) dropVaults(retention time.Duration, maxTotal int64) {
	entries, _ := os.ReadDir(s.folder())
	var vaults []os.FileInfo
	total := int64(0)
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			continue
		}
		total += info.Size()
		if strings.HasSuffix(info.Name(), vaultSuffix) {
			vaults = append(vaults, info)
		}
	}
	slices.SortFunc(vaults, func(a, b os.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, info := range vaults {
		if total <= maxTotal && !s.isExpired(info.ModTime(), retention) {
			return
		}
		if s.dropIfUnused(filepath.Join(s.folder(), info.Name())) {
			total -= info.Size()
		}
	}
}

func (s *Shelf) dropIfUnused(file string) (dropped bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.ContainsFunc(s.recent, func(p *Project) bool { return s.fileOf(p.root) == file }) {
		return false
	}
	_ = os.Remove(file + "-wal") // there is one only after a crash
	return os.Remove(file) == nil
}
