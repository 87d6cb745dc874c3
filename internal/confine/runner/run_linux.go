package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"runtime"

	"golang.org/x/sys/unix"

	"picket/internal/base/hint"
	"picket/internal/confine/profile"
)

var errSetUp = hint.Errorf("bubblewrap could not start the command, so nothing ran").With("its own message above names the cause")

// Run runs one command on this process's streams and returns its exit status,
// once all that it started has ended. It passes signals on, and tells the person
// what they must know. It takes over the process's children, so call it once.
func Run(c *Command, tell func(string)) (int, error) {
	if _, err := lookUp(c); err != nil {
		tell(err.Error())
		return map[bool]int{true: 126, false: 127}[errors.Is(err, fs.ErrPermission)], nil
	}
	r := &run{Command: c, tell: tell, files: callersFiles(), index: openIndex(&c.Profile), signals: make(chan os.Signal, 8)}
	defer r.endAsTheCommandDid()
	defer r.scratch.remove()
	for _, sig := range []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGWINCH, unix.SIGTSTP, unix.SIGCONT} {
		if !signal.Ignored(sig) { // as under nohup, which the command inherits
			signal.Notify(r.signals, sig)
		}
	}
	if err := adoptOrphans(); err != nil {
		return 0, err
	}
	if program, _ := c.Profile.Program("bwrap", c.Env["PATH"]); program != "" {
		var code int
		// The thread lasts for the whole run, since bubblewrap dies with it.
		err := onOwnThread(func() (err error) { code, err = r.withBubblewrap(program, 1); return err })
		if !errors.Is(err, errSetUp) {
			return code, err
		}
	}
	switch support := Probe(&c.Profile, c.Env["PATH"]); support.Backend {
	case profile.Bubblewrap:
		return 0, errSetUp
	case profile.Landlock:
		return r.withLandlock(support)
	default:
		return 0, unavailable(support)
	}
}

type run struct {
	*Command
	tell    func(string)
	files   streams
	index   *index
	scratch scratch
	signals chan os.Signal

	interrupted bool // by Ctrl-C
	code        int
}

// endAsTheCommandDid dies of the Ctrl-C that ended the command. A shell that
// sees a mere exit status goes on with its loop or script.
func (r *run) endAsTheCommandDid() {
	if r.interrupted && r.code == 128+int(unix.SIGINT) {
		signal.Reset(unix.SIGINT)
		runtime.LockOSThread()
		_ = unix.Tgkill(os.Getpid(), unix.Gettid(), unix.SIGINT) // failing that, the status says it
	}
}

// callersFiles returns the standard streams and what else the caller's shell has
// opened with 3< to 9<, each at its own number.
func callersFiles() streams {
	files := streams{os.Stdin, os.Stdout, os.Stderr}
	for fd := len(files); fd < 10; fd++ {
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			files = append(append(files, make(streams, fd-len(files))...), os.NewFile(uintptr(fd), "inherited"))
		}
	}
	return files
}

func (r *run) withBubblewrap(program string, attempt int) (int, error) {
	p, err := r.scratch.plan(r.Command, r.index, profile.Bubblewrap)
	if err := cmp.Or(err, scopeThread(profile.Bubblewrap)); err != nil {
		return 0, err
	}
	// The command gets a session of its own again, so that a signal for it spares bubblewrap.
	namespaces := []string{"--unshare-pid", "--unshare-ipc", "--new-session", "--die-with-parent"}
	if p.Closed {
		namespaces = append(namespaces, "--unshare-net")
	}
	b, err := startBubblewrap(program, p, r.Command, r.files, namespaces...)
	if err != nil {
		return 0, err
	}
	status := r.await(b.pid, cmp.Or(b.inner, b.pid))
	// Taking a namespace down is slow, so it is waited for only while something still runs in it.
	if left, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", b.inner)); err != nil || len(left) > 0 {
		endDescendants()
	}
	switch {
	case !b.neverStarted(status):
		return r.finish(p, status), nil
	case p.outdated() && attempt < maxAttempts:
		r.tell("a path went away as the sandbox was set up; starting again")
		return r.withBubblewrap(program, attempt+1)
	}
	return 0, errSetUp
}

func (r *run) withLandlock(support profile.Support) (int, error) {
	p, err := r.scratch.plan(r.Command, r.index, profile.Landlock)
	if err != nil {
		return 0, err
	}
	r.tell(fmt.Sprintf("%s, so Landlock confines this command.%s `picket doctor` lists all that it leaves open.", support.Reason, p.describeOpen()))
	pid, err := startLandlocked(p, r.Command, r.files, true)
	if err != nil {
		return 0, err
	}
	status := r.await(pid, pid)
	endDescendants()
	return r.finish(p, status), nil
}

// await passes signals to a process group, as a terminal would, until a child ends.
func (r *run) await(child, group int) unix.WaitStatus {
	ended := make(chan unix.WaitStatus)
	go func() { ended <- waitFor(child) }()
	for {
		select {
		case status := <-ended:
			return status
		case received := <-r.signals:
			sig := received.(unix.Signal)
			r.interrupted = r.interrupted || sig == unix.SIGINT
			if sig == unix.SIGTSTP { // which a group in another session would ignore
				_ = unix.Kill(-group, unix.SIGSTOP)
				_ = unix.Kill(os.Getpid(), unix.SIGSTOP)
			} else if unix.Kill(-group, sig) != nil {
				_ = unix.Kill(child, sig) // the command has not started yet
			}
		}
	}
}

func (r *run) finish(p *plan, status unix.WaitStatus) int {
	for _, note := range sweep(p.watches) {
		r.tell(note)
	}
	r.code = exitCode(status)
	return r.code
}
