package linux

import (
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"picket/internal/confine/backend"
	"picket/internal/confine/plan"
)

// series gives each lone command the mounts and the PID namespace of the one before,
// unless that has left something in them. Its other namespaces are new.
type series struct {
	bubblewrap
	kept *session
	// shared is the /dev/shm of the latest view, the one folder that is the view's own and can be written.
	shared     *os.File
	sharedWith *view
}

func (*bubblewrap) InSeries() backend.Backend { return &series{} }

func (l *landlockBackend) InSeries() backend.Backend { return l }

func (s *series) Start(p *plan.Plan, files []*os.File, supervisor *os.File) (backend.Process, error) {
	if err := s.open(p); err != nil {
		return nil, err
	}
	sc := newScene(p)
	sc.terminal = terminalAmong(files)
	v, err := s.kept.findView(sc)
	if err != nil {
		return nil, err
	}
	if err := s.kept.cover(v, p); err != nil {
		return nil, err
	}
	if err := s.openShared(v); err != nil {
		return nil, err
	}
	before := s.sharedState()
	pid, err := s.kept.namespaces.start(launch{
		plan: p, files: files, view: v.covered.namespace, supervisor: supervisor, alone: true, renewed: true,
	})
	if err != nil {
		return nil, err
	}
	return &seriesProcess{child: child(pid), series: s, sharedBefore: before}, nil
}

func (s *series) open(p *plan.Plan) error {
	if s.kept != nil && s.kept.first.isAlive() {
		return nil
	}
	s.discard()
	program, err := findBubblewrap(&p.Command.Profile, p.Command.Env["PATH"])
	if err != nil {
		return err
	}
	s.kept, err = newSession(program)
	return err
}

// discard also ends whatever still runs.
func (s *series) discard() {
	if s.kept == nil {
		return
	}
	if s.kept.first.isAlive() {
		s.kept.end()
	} else {
		s.kept.first.lifeline.Close()
		s.kept.close()
	}
	s.shared.Close()
	*s = series{}
}

func (s *series) openShared(v *view) error {
	if v == s.sharedWith {
		return nil
	}
	steps := s.kept.script()
	steps.add(unix.SYS_SETNS, v.namespace.Fd(), unix.CLONE_NEWNS)
	visitor, err := steps.hold()
	if err != nil {
		return err
	}
	defer waitFor(visitor.pid)
	defer visitor.lifeline.Close()
	shared, err := os.OpenFile(fmt.Sprintf("/proc/%d/root/dev/shm", visitor.pid), unix.O_PATH, 0)
	if err != nil {
		return err
	}
	s.shared.Close()
	s.shared = shared
	s.sharedWith = v
	return nil
}

// folderState changes with a folder's entries and attributes.
type folderState struct {
	size    int64
	mode    uint32
	changed unix.Timespec
}

func (s *series) sharedState() folderState {
	var status unix.Stat_t
	_ = unix.Fstat(int(s.shared.Fd()), &status) // the file is open
	return folderState{status.Size, status.Mode, status.Ctim}
}

// seriesProcess is a command whose namespaces end with it, unless it leaves them as it found them.
type seriesProcess struct {
	child
	series       *series
	sharedBefore folderState
	endedAlone   bool
}

// MayHaveSurvivors lists the namespace's processes, since not all need be below its first one.
// It does so twice: one that keeps forking can slip past a listing as the numbers start over.
func (p *seriesProcess) MayHaveSurvivors() bool {
	proc := fmt.Sprint("/proc/self/fd/", p.series.kept.proc.Fd())
	for range 2 {
		if len(plan.Expand(proc, "[0-9]*")) != 1 {
			return true
		}
	}
	p.endedAlone = true
	return false
}

func (p *seriesProcess) Release(syscall.WaitStatus) bool {
	if !p.endedAlone || p.series.sharedState() != p.sharedBefore {
		p.series.discard()
	}
	return true
}

// makeNetwork puts the script in a new network, which has only a loopback.
func (s *script) makeNetwork() {
	s.add(unix.SYS_UNSHARE, unix.CLONE_NEWNET)
	loopback, _ := unix.NewIfreq("lo") // the name is short enough
	loopback.SetUint16(unix.IFF_UP)
	socket := s.add(unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	s.add(unix.SYS_IOCTL, socket, unix.SIOCSIFFLAGS, address(s, loopback))
}
