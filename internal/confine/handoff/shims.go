package handoff

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"picket/internal/confine/handoff/shim"
	"picket/internal/confine/plan"
)

// shims is what is on offer to the commands with one PATH.
type shims struct {
	key      string
	programs map[string]*Program
	all      string // the folder for a confined command
	handBack string // the folder for a second sandbox
}

// shimsFor looks again only if something has changed that the last finding rests on.
func (s *Server) shimsFor(command *plan.Command) (*shims, error) {
	p := &command.Profile
	key := fmt.Appendln(nil, searchPath(command), p.Project, p.Writable, p.Outside)
	for _, folder := range append(filepath.SplitList(searchPath(command)), s.folder) {
		if info, err := os.Stat(folder); err == nil {
			key = fmt.Appendln(key, info.ModTime().UnixNano())
		}
	}
	if last := s.lastShims.Load(); last != nil && last.key == string(key) {
		return last, nil
	}
	found, err := s.findShims(command)
	if err != nil {
		return nil, err
	}
	found.key = string(key)
	s.lastShims.Store(found)
	return found, nil
}

// findShims offers the programs that are installed. Where the shell would find the
// project's own copy first, that one is meant, and it runs confined like any other.
func (s *Server) findShims(command *plan.Command) (*shims, error) {
	found := &shims{programs: map[string]*Program{}}
	all := map[string]shim.Description{}
	handBack := map[string]shim.Description{shim.Entry: {}}
	for _, program := range withListed(s.programs, &command.Profile) {
		path, shadowed := command.Profile.Program(cmp.Or(program.Needs, program.Name), searchPath(command))
		if path == "" {
			continue
		}
		found.programs[program.Name] = &program
		if program.Needs != "" {
			path, shadowed = command.Profile.Program(program.Name, searchPath(command))
		}
		if !program.NoShim && !shadowed {
			all[program.Name] = shim.Description{
				Real:      path,
				HasInside: program.Inside != nil,
				AsksFirst: program.AsksFirst,
				Direct:    program.Direct,
			}
		}
	}
	git, _ := command.Profile.Program(handedBack.Name, searchPath(command))
	if git != "" {
		handBack[handedBack.Name] = shim.Description{}
	}
	var allErr, handBackErr error
	found.all, allErr = s.makeShimFolder(all)
	found.handBack, handBackErr = s.makeShimFolder(handBack)
	return found, errors.Join(allErr, handBackErr)
}

// makeShimFolder names a folder after its content. PATH then stays the same from
// session to session, and builds that depend on it or on git's path stay cached.
func (s *Server) makeShimFolder(links map[string]shim.Description) (string, error) {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %#v", s.binary, links))
	folder := filepath.Join(s.folder, fmt.Sprintf("%s%x", shim.FolderPrefix, digest[:8]))
	if _, err := os.Stat(folder); err == nil {
		return folder, nil
	}
	draft, err := os.MkdirTemp(s.folder, "draft-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(draft)
	for name, description := range links {
		linkErr := os.Symlink(s.binary, filepath.Join(draft, name))
		writeErr := os.WriteFile(filepath.Join(draft, "."+name), description.Encode(), 0o600)
		if err := errors.Join(linkErr, writeErr); err != nil {
			return "", err
		}
	}
	if err := os.Rename(draft, folder); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	return folder, nil
}

// handedBack is git as a second sandbox finds it. It runs as if the command had started it,
// so that hooks and helpers see nothing of what was uncovered.
var handedBack = Program{
	Name: "git",
	Serve: func(c *Call) (Reply, error) {
		status, err := c.RunConfined(c.Argv(), nil, c.Files)
		return Reply{Status: status}, err
	},
}
