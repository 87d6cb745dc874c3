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
	s.prepareToStay(int(held.Fd()))
	s.add(callReady)
	s.stay()
	pid, err := s.start()
	if err != nil {
		lifeline.Close()
		return nil, err
	}
	return &holder{pid, lifeline}, nil
}

func (s *script) prepareToStay(lifeline int) {
	s.purpose = "keep the sandbox's namespaces"
	s.setHandler(unix.SIGCHLD, ignoreSignal) // the kernel then reaps the orphans that come to it
	s.add(unix.SYS_DUP3, lifeline, 0, 0)
}

// stay keeps the script's process until its lifeline ends. It can report nothing more.
func (s *script) stay() {
	s.add(unix.SYS_CLOSE_RANGE, 1, -1, 0)
	s.add(unix.SYS_READ, 0, address(s, new(byte)), 1)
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
	s.resetHandlers()
	s.become(program, s.strings(argv), s.strings(forShell(program, argv)), s.strings(env))
	return s.start()
}

// become takes the program's path, or its address.
func (s *script) become(program any, argv, shellArgv, env uintptr) {
	s.add(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, address(s, new(uint64)), 0, signalSetSize)
	s.add(callReady)
	s.add(unix.SYS_EXECVE, program, argv, env)
	s.tolerate(unix.ENOEXEC, nil)
	s.add(unix.SYS_EXECVE, "/bin/sh", shellArgv, env)
}

func forShell(program string, argv []string) []string {
	return append([]string{"sh", program}, argv[1:]...)
}

// enterRealFolder fails if a link has taken the place of the folder, or of one above it.
func (s *script) enterRealFolder(path any, name string) {
	s.purpose = "enter " + name + ", which may have been moved"
	how := &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	folder := s.add(unix.SYS_OPENAT2, unix.AT_FDCWD, path, address(s, how), unix.SizeofOpenHow)
	s.add(unix.SYS_FCHDIR, folder)
	s.add(unix.SYS_CLOSE, folder)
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

func (s *script) resetHandlers() {
	for sig := syscall.Signal(1); sig <= lastSignal; sig++ {
		if sig != unix.SIGKILL && sig != unix.SIGSTOP && !signal.Ignored(sig) {
			s.setHandler(sig, defaultAction)
		}
	}
}
