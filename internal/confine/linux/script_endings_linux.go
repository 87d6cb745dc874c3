package linux

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// A script ends in one of two ways: its process stays as a holder, or becomes a program.

// holder is a process that does nothing but keep its namespaces. It ends when
// its lifeline is closed, and so with this process, however that ends. It keeps
// its capabilities, so no confined command can look into it.
type holder struct {
	pid      int
	lifeline *os.File
}

func (s *script) hold() (*holder, error) {
	held, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer held.Close()
	s.purpose = "keep the sandbox's namespaces"
	s.setHandler(unix.SIGCHLD, ignoreSignal) // the kernel then reaps the orphans that come to it
	s.add(unix.SYS_DUP3, held.Fd(), 0, 0)
	s.add(callReady)
	s.add(unix.SYS_CLOSE_RANGE, 1, -1, 0)
	s.add(unix.SYS_READ, 0, address(s, new(byte)), 1)
	pid, err := s.start()
	if err != nil {
		lifeline.Close()
		return nil, err
	}
	return &holder{pid, lifeline}, nil
}

func (h *holder) open(name string) (*os.File, error) { return openInProc(h.pid, name) }

func openInProc(pid int, name string) (*os.File, error) {
	return os.Open(fmt.Sprintf("/proc/%d/%s", pid, name))
}

// isAlive asks whether the lifeline still has a reader.
func (h *holder) isAlive() bool {
	broken, _ := unix.Poll([]unix.PollFd{{Fd: int32(h.lifeline.Fd())}}, 0)
	return broken <= 0
}

func (h *holder) hasChildren() bool {
	children, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", h.pid))
	return err != nil || len(children) > 0
}

// end waits only if something still runs below the holder, since taking a namespace down is slow.
func (h *holder) end() {
	mustWait := h.hasChildren()
	h.lifeline.Close()
	if mustWait {
		waitFor(h.pid)
	} else {
		go waitFor(h.pid)
	}
}

// execute runs a program, which gets the files by their numbers. One without a #! line is left to the shell.
func (s *script) execute(program string, argv, env []string, files []*os.File) (pid int, err error) {
	s.purpose = "start " + program
	s.passFiles(files)
	s.resetSignals()
	environment := s.strings(env)
	s.add(callReady)
	s.add(unix.SYS_EXECVE, program, s.strings(argv), environment)
	s.tolerate(unix.ENOEXEC, nil)
	s.add(unix.SYS_EXECVE, "/bin/sh", s.strings(append([]string{"sh", program}, argv[1:]...)), environment)
	return s.start()
}

func (s *script) strings(list []string) uintptr {
	pointers, err := syscall.SlicePtrFromStrings(list)
	s.err = cmp.Or(s.err, err)
	if err != nil {
		return 0
	}
	return address(s, &pointers[0])
}

// passFiles moves all the files out of the way first, since one may have the number that another is to get.
func (s *script) passFiles(files []*os.File) {
	s.passed = len(files)
	copies := make([]register, len(files))
	for i, file := range files {
		if file != nil {
			copies[i] = s.add(unix.SYS_FCNTL, file.Fd(), unix.F_DUPFD_CLOEXEC, max(firstSpareFD, s.passed))
		}
	}
	for i, file := range files {
		if file != nil {
			s.add(unix.SYS_DUP3, copies[i], i, 0)
		}
	}
}

// The kernel's own terms for signals.
const (
	defaultAction = 0
	ignoreSignal  = 1
	lastSignal    = 64
	signalSetSize = 8
)

func (s *script) setHandler(sig syscall.Signal, handler uintptr) {
	s.add(unix.SYS_RT_SIGACTION, int(sig), address(s, &[4]uintptr{handler}), 0, signalSetSize)
}

func (s *script) resetSignals() {
	for sig := syscall.Signal(1); sig <= lastSignal; sig++ {
		if sig != unix.SIGKILL && sig != unix.SIGSTOP && !signal.Ignored(sig) {
			s.setHandler(sig, defaultAction)
		}
	}
	s.add(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, address(s, new(uint64)), 0, signalSetSize)
}
