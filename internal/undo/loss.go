package undo

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/display"
	"picket/internal/confine/gitrepo"
	"picket/internal/undo/vault"
)

// noticeLosses has the person told if a call has removed or overwritten work that
// git does not hold and the session did not make.
func (s *Session) noticeLosses(c *call) error {
	changes, err := s.project.changesOf(c.step)
	if err != nil {
		return err
	}
	if s.work != nil {
		s.work.add(changes)
	}
	work, err := s.ownWork()
	if err != nil {
		return err
	}
	lost := slices.Concat(s.lostHistory(changes, work), s.lostFiles(c, changes, work))
	if len(lost) == 0 {
		return nil
	}
	notice := fmt.Sprintf("a call removed or overwrote work that git does not hold: %s. "+
		"`picket undo %d` goes back to before it.", Enumerate(lost, 3), c.step.ID)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notices = append(s.notices, notice)
	return nil
}

func (s *Session) lostFiles(c *call, changes []vault.Change, work *ownWork) (lost []string) {
	p := s.project
	remaining := map[vault.ID]bool{}
	for _, change := range changes {
		remaining[change.After.Sum] = true
	}
	// The person's work is safe if git has the file as the session found it, or as the call did.
	var pairs []version
	for _, change := range changes {
		origin := work.paths[change.Path].origin
		isPersons := holdsWork(origin.Entry) && holdsWork(change.Before) && p.gitFolderOf(change.Path) == ""
		isNews := isPersons && !work.told[change.Path] && !remaining[change.Before.Sum]
		if isNews && p.destroys(c, change) {
			pairs = append(pairs, version{change.Path, change.Before}, origin)
		}
	}
	held := s.heldByGit(pairs, inAnything)
	for i := 0; i < len(pairs); i += 2 {
		v := pairs[i]
		if held[i] || held[i+1] || work.told[v.path] {
			continue
		}
		work.told[v.path] = true
		if v.Saved {
			lost = append(lost, p.show(v.path))
		} else {
			lost = append(lost, p.show(v.path)+" (too large to be saved)")
		}
	}
	slices.Sort(lost)
	return lost
}

// destroys is false for an edit in place, and for what only adds to a file's end.
func (p *Project) destroys(c *call, change vault.Change) bool {
	if change.After.Kind != vault.File {
		return true
	}
	if c.Edits {
		return false
	}
	if change.After.Size <= change.Before.Size {
		return true
	}
	now, _, _ := p.listed(change.Path)
	before, hasBefore := p.smallContent(change.Before)
	after, hasAfter := p.smallContent(now)
	return !hasBefore || !hasAfter || !bytes.HasPrefix(after, before)
}

func (p *Project) smallContent(entry vault.Entry) (content []byte, ok bool) {
	if !entry.Saved || entry.Size > smallFile {
		return nil, false
	}
	content, err := p.vault.Content(entry)
	return content, err == nil
}

// lostHistory goes by the logs of refs, since a ref itself may be packed.
func (s *Session) lostHistory(changes []vault.Change, work *ownWork) (lost []string) {
	p := s.project
	removesObjects := false
	changesFiles := false
	for _, change := range changes {
		removesObjects = removesObjects || p.gitRoleOf(change.Path) == gitObject && change.After.Kind == vault.Absent
		changesFiles = changesFiles || p.gitFolderOf(change.Path) == ""
	}
	for _, change := range changes {
		gitFolder := p.gitFolderOf(change.Path)
		isPersons := gitFolder != "" && work.paths[change.Path].origin.Kind == vault.File
		if !isPersons {
			continue
		}
		name := strings.TrimPrefix(change.Path, gitFolder+"/")
		branch, isBranch := strings.CutPrefix(name, "logs/refs/heads/")
		isRemoved := change.After.Kind == vault.Absent
		// Applying a stash drops it too, but leaves its work in the files.
		dropsStash := name == "logs/refs/stash" && change.After.Size < work.paths[change.Path].origin.Size
		switch {
		case name == "HEAD" && isRemoved:
			return []string{"the history in " + p.show(gitFolder)}
		case dropsStash && !changesFiles:
			lost = append(lost, "a stash")
		case isBranch && isRemoved && !s.isReachable(gitFolder, change.Before):
			lost = append(lost, "the branch "+display.Line(branch))
		}
	}
	if removesObjects && s.lacksHead() {
		return []string{"git's history"}
	}
	return lost
}

// isReachable reports whether any ref still leads to the last commit in a branch's log.
func (s *Session) isReachable(gitFolder string, log vault.Entry) bool {
	text, _ := s.project.smallContent(log)
	text = bytes.TrimSpace(text)
	fields := strings.Fields(string(text[bytes.LastIndexByte(text, '\n')+1:]))
	repo := gitrepo.Find(filepath.Dir(gitFolder))
	if repo == nil || len(fields) < 2 || strings.HasPrefix(fields[1], "-") {
		return false
	}
	unreached, err := s.git.Commits(repo, "--max-count=1", fields[1], "--not", "--all")
	return err == nil && len(unreached) == 0
}

func (s *Session) lacksHead() bool {
	if s.project.repo == nil {
		return false
	}
	_, err := s.git.Commits(s.project.repo, "--max-count=1", "--all")
	return err != nil && s.git.Program != ""
}
