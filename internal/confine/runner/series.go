package runner

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

	"picket/internal/confine/backend"
	"picket/internal/confine/gitrepo"
	"picket/internal/confine/hosts/filter"
	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
)

// Series runs lone commands, one after another. It takes over the process's children,
// so a process has only one. The zero value is for a single command.
type Series struct {
	// Keeps has it watch the project, and keep for the next command what one has left untouched.
	Keeps bool

	stations map[profile.Backend]*station
}

// Caller is the process for which a command runs.
type Caller struct {
	// Files are the command's, by their numbers; nil is closed.
	Files []*os.File
	// Signals are for the command. A caller that has gone sends SIGKILL.
	Signals <-chan syscall.Signal
	// Stop, if set, is called once the command has been stopped.
	Stop func()
	// Ready waits until the caller passes its signals on. If it fails, nothing starts.
	Ready func() error
	// Tell gives the person what they must know.
	Tell func(string)
}

// Run runs a command and returns its exit status, once all that it started has ended.
// It takes the best back end that works, and probes only once the best of all has failed.
func (s *Series) Run(c *Command, caller Caller, judges Judges) (int, error) {
	if _, err := c.LookUp(); err != nil {
		caller.Tell(err.Error())
		if errors.Is(err, fs.ErrPermission) {
			return notExecutable, nil
		}
		return notFound, nil
	}
	if err := adoptOrphans(); err != nil && len(backends()) > 0 {
		return 0, err
	}
	refused := &refusals{profile: c.Profile.Name}
	f := &foreground{Caller: caller, series: s, command: c, judges: refused.watch(judges), refusals: refused}
	f.Files, f.errors = tapErrors(caller.Files)
	defer f.errors.close()
	return f.runWithBest()
}

// Close removes what was kept on disk. The rest ends with the process.
func (s *Series) Close() {
	for _, kept := range s.stations {
		kept.closeHandOffs()
		kept.filter.Close()
		_ = os.RemoveAll(kept.scratch)
	}
	s.stations = nil
}

// station is what the commands of a series share under one back end.
type station struct {
	runner
	plain    backend.Backend // keeps nothing
	filter   *filter.Supervisor
	handOffs *handOffs // nil until a command needs them

	project      string
	isRepository bool
}

// stationFor returns one that is ready for the command.
func (s *Series) stationFor(b backend.Backend, c *Command) (*station, error) {
	name := b.Traits().Name
	if s.stations[name] == nil {
		supervisor, err := filter.New(b)
		if err != nil {
			return nil, err
		}
		opened := &station{plain: b, filter: supervisor}
		opened.runner = runner{backend: b, inbox: supervisor.Inbox(), follows: s.Keeps}
		if s.Keeps {
			opened.backend = b.InSeries()
		}
		if s.stations == nil {
			s.stations = map[profile.Backend]*station{}
		}
		s.stations[name] = opened
	}
	return s.stations[name], s.stations[name].prepare(c)
}

func (s *station) prepare(c *Command) (err error) {
	project := c.Profile.Project
	isRepository := gitrepo.Find(project) != nil
	if project != s.project {
		s.index = nil
	}
	if project != s.project || isRepository != s.isRepository {
		s.closeHandOffs() // they would take a repository that came later for a command's work
	}
	s.project = project
	s.isRepository = isRepository
	s.dropUsedScratch()
	if s.handOffs == nil {
		s.handOffs, err = listenForHandOffs(runner{backend: s.plain, inbox: s.inbox}, c)
	}
	return err
}

// endSurvivors ends the standby too, which the next command starts anew.
func (s *station) endSurvivors() {
	s.handOffs.Pause(endDescendants)
	s.standby.Close()
	s.standby = nil
}

// forget leaves the next command nothing of this one's. One that has not ended in
// good order may have left something in what the hand-offs had prepared for it.
func (s *station) forget(endedInOrder bool) {
	s.filter.Forget()
	wasCalled := s.handOffs.Forget()
	if wasCalled || !endedInOrder {
		s.closeHandOffs()
	}
	s.dropUsedScratch()
}

func (s *station) closeHandOffs() {
	if s.handOffs != nil {
		s.handOffs.close()
		s.handOffs = nil
	}
}

// dropUsedScratch keeps a folder that is as good as new, since another would call for new mounts.
func (s *station) dropUsedScratch() {
	if s.scratch != "" && !isUnusedFolder(s.scratch) {
		_ = os.RemoveAll(s.scratch)
		s.scratch = ""
	}
}

func isUnusedFolder(path string) bool {
	info, err := os.Lstat(path)
	if err != nil || info.Mode() != fs.ModeDir|0o700 {
		return false
	}
	isOwn := int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
	return isOwn && len(plan.List(path)) == 0
}
