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

// lostFiles counts the person's work as safe if git has the file as the session found it, or as the call did.
func (s *Session) lostFiles(c *call, changes []vault.Change, work *ownWork) (lost []string) {
	destroyed := s.withoutBuilt(s.project.destroyed(c, changes, work))
	var origins []version
	for _, v := range destroyed {
		origins = append(origins, work.paths[v.path].origin)
	}
	var changedSince, gone []version
	for i, held := range s.heldByGit(origins, inAnything) {
		switch v := destroyed[i]; {
		case held:
			work.inGit[v.path] = origins[i].Sum
		case v.path == origins[i].path && v.Same(origins[i].Entry):
			gone = append(gone, v)
		default:
			changedSince = append(changedSince, v)
		}
	}
	for i, held := range s.heldByGit(changedSince, inAnything) {
		if !held {
			gone = append(gone, changedSince[i])
		}
	}
	for _, v := range s.withoutRewritten(gone, changes) {
		work.told[v.path] = true
		if v.Saved {
			lost = append(lost, s.project.show(v.path))
		} else {
			lost = append(lost, s.project.show(v.path)+" (too large to be saved)")
		}
	}
	slices.Sort(lost)
	return slices.Compact(lost)
}

// destroyed returns the versions that held work of the person's, and that the call removed or wrote over.
func (p *Project) destroyed(c *call, changes []vault.Change, work *ownWork) (versions []version) {
	remaining := map[vault.ID]bool{}
	for _, change := range changes {
		remaining[change.After.Sum] = true
	}
	for _, change := range changes {
		origin := work.paths[change.Path].origin
		isPersons := holdsWork(origin.Entry) && holdsWork(change.Before) && p.gitFolderOf(change.Path) == ""
		isSettled := work.told[change.Path] || work.inGit[change.Path] == origin.Sum || remaining[change.Before.Sum]
		isEdited := c.Edits && change.After.Kind == vault.File && !slices.Contains(c.Replaces, change.Path)
		if isPersons && !isSettled && !isEdited {
			versions = append(versions, version{change.Path, change.Before})
		}
	}
	return versions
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
