// Package downloads serves the hosts from which a confined command may only download. Start with
// [Session.Equip], which gives a command its [Proxy].
//
// The proxy ends the command's TLS under an authority that only this session's commands trust, and judges each
// request. A download goes on to the host, with the user's login if it is for one of their indexes. Anything
// else is a question for the guard. It runs in the supervisor, so no key, login or known value enters the sandbox.
package downloads

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"picket/internal/base/hint"
	"picket/internal/confine/hosts"
	"picket/internal/confine/hosts/known"
	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
	"picket/internal/core/action"
)

// Session holds what the commands of one supervisor share. The zero value is ready, and safe for concurrent use.
type Session struct {
	began time.Time // when the agent did; zero if a person runs the command

	mutex     sync.Mutex
	authority *authority
	folder    *os.File                 // of the files that commands are shown; locked while the session lasts
	trusts    map[string]*trust        // by the files that they are made of
	projects  map[string]*dependencies // by the project's folder
}

// Equip returns a copy of a command that trusts the session's authority, and the proxy for its connections.
func (s *Session) Equip(command *plan.Command, route *hosts.Route) (*plan.Command, *Proxy, error) {
	learnt := known.For(&command.Profile, command.Env)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	trusted, err := s.trustFor(command, learnt)
	if err != nil {
		return nil, nil, hint.Errorf("cannot write the session's certificate: %w", err).
			With("make room in %s", command.Profile.IndexDir)
	}
	equipped := *command
	equipped.Shown = append(slices.Clip(command.Shown), plan.Shown{Path: s.folder.Name()})
	equipped.Provided = trusted.variables(command.Env, learnt.Settings())
	equipped.LoginsAreAdded = true
	equipped.Emptied = learnt.Settings().LoginFiles
	for _, name := range learnt.Settings().LoginVariables {
		equipped.Provided[name] = standIn
	}
	if slices.ContainsFunc(learnt.Settings().Indexes, known.Index.HasLogin) {
		withholdFrom(&equipped.Profile, learnt.Settings().FurtherFiles())
	}
	return &equipped, newProxy(command, route, learnt, trusted, s.dependenciesOf(command)), nil
}

// withholdFrom has a command see further files of settings without their logins, unless a rule has a say on them.
func withholdFrom(p *profile.Profile, files []string) {
	further := profile.Limit{Access: profile.Hidden, HoldsSettings: true}
	for _, file := range files {
		namesIt := func(glob action.Glob) bool { return profile.Names(glob, file) }
		isRuled := slices.ContainsFunc(p.Limits, func(limit profile.Limit) bool {
			return limit.HoldsSettings && slices.ContainsFunc(slices.Concat(limit.Paths, limit.Except), namesIt)
		})
		if !isRuled {
			further.Paths = append(further.Paths, action.Glob{Base: file})
		}
	}
	if further.Paths != nil {
		p.Limits = append(slices.Clip(p.Limits), further)
	}
}

func (s *Session) dependenciesOf(command *plan.Command) *dependencies {
	project := command.Profile.Project
	if s.projects[project] == nil {
		s.projects[project] = noteDependencies(project, command.Dir, s.began)
	}
	return s.projects[project]
}

// ForgetProjects has the next command take its project's dependencies as they stand then.
func (s *Session) ForgetProjects() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	clear(s.projects)
}

func (s *Session) open(parent string) (err error) {
	if s.folder != nil {
		return nil
	}
	if s.authority, err = newAuthority(); err != nil {
		return err
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	removeAbandoned(parent)
	path, err := os.MkdirTemp(parent, "")
	if err != nil {
		return err
	}
	s.trusts = map[string]*trust{}
	s.projects = map[string]*dependencies{}
	s.folder, err = lock(path)
	return err
}

func lock(path string) (*os.File, error) {
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		folder.Close()
		return nil, err
	}
	return folder, nil
}

// removeAbandoned clears up after supervisors that were killed. A new folder may not be locked yet.
func removeAbandoned(parent string) {
	entries, _ := os.ReadDir(parent) // what is left stays for the next session
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || time.Since(info.ModTime()) < time.Minute {
			continue
		}
		if folder, err := lock(filepath.Join(parent, entry.Name())); err == nil {
			_ = os.RemoveAll(folder.Name())
			folder.Close()
		}
	}
}

// Close removes the session's files. Its key was never in one.
func (s *Session) Close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.folder != nil {
		_ = os.RemoveAll(s.folder.Name())
		s.folder.Close()
		s.folder = nil
	}
}
