package runner

import (
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/confine/profile"
)

// request is one line of input: a command to start or, without one, the order to kill it.
type request struct {
	ID  int      `json:"id"`
	Run *Command `json:"run"`
}

// event is one line of output. A command's last holds Exit or Error.
type event struct {
	ID    int    `json:"id"`
	Data  []byte `json:"data,omitempty"` // of standard output and error
	Exit  *int   `json:"exit,omitempty"`
	Note  string `json:"note,omitempty"` // for the model, with Exit
	Error string `json:"error,omitempty"`
}

const (
	// quietTime is how long a command's background processes may go on printing into its result, as in Pi.
	quietTime = 100 * time.Millisecond
	tailBytes = 16 << 10
)

// keeper starts and reaps on one goroutine, so that neither meets the other's children.
type keeper struct {
	backend profile.Backend
	closed  *os.File // the network namespace of the commands that get no network
	index   *index
	scratch scratch
	jobs    map[int]*job // by id
	reports *gob.Encoder
	drained chan *job
	output  sync.Mutex
}

type job struct {
	id, pid    int
	command    *Command
	attempt    int
	plan       *plan
	bubblewrap *bubblewrap
	pipe       *os.File
	tail       []byte
	status     chan unix.WaitStatus
	ended      atomic.Bool
	killed     atomic.Bool
}

func serve(backend profile.Backend) error {
	unix.CloseOnExec(3)
	k := &keeper{backend: backend, jobs: map[int]*job{}, reports: gob.NewEncoder(os.NewFile(3, "reports")), drained: make(chan *job)}
	if backend == profile.Bubblewrap {
		if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
			return fmt.Errorf("cannot mount the session's /proc: %w", err)
		}
	}
	if err := adoptOrphans(); err != nil {
		return err
	}
	signal.Notify(make(chan os.Signal, 1)) // a command's kill -1 or pkill must not end the session
	children := make(chan os.Signal, 1)
	signal.Notify(children, unix.SIGCHLD)
	requests, failed := make(chan request), make(chan error)
	go func() { failed <- readRequests(requests) }()
	for {
		select {
		case err := <-failed:
			return err
		case <-children:
			k.reap()
		case j := <-k.drained:
			k.finish(j)
		case r := <-requests:
			if r.Run == nil {
				k.jobs[r.ID].kill()
			} else if err := k.start(r.ID, r.Run, 1); err != nil {
				k.send(event{ID: r.ID, Error: hint.Text(err)})
			}
		}
	}
}

func readRequests(requests chan<- request) error {
	for lines := strictjson.NewLines(os.Stdin); ; {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		var r request
		if err := cmp.Or(err, strictjson.Unmarshal(line, &r)); err != nil {
			return fmt.Errorf("the request is not readable: %w", err)
		}
		requests <- r
	}
}

func (k *keeper) send(e event) {
	line, _ := strictjson.Marshal(e) // plain data
	k.output.Lock()
	defer k.output.Unlock()
	_, _ = os.Stdout.Write(append(line, '\n')) // if the agent is gone, the input ends too
}

func (k *keeper) start(id int, c *Command, attempt int) (err error) {
	if len(c.Argv) == 0 || c.Env == nil || k.jobs[id] != nil {
		return errors.New("the request lacks a command, an environment or an id of its own")
	}
	if _, err := os.Stat(c.Dir); err != nil {
		return fmt.Errorf("the working folder does not exist: %s", c.Dir)
	}
	if k.index == nil {
		k.index = openIndex(&c.Profile)
	}
	j := &job{id: id, command: c, attempt: attempt, status: make(chan unix.WaitStatus, 1)}
	if j.plan, err = k.scratch.plan(c, k.index, k.backend); err != nil {
		return err
	}
	k.jobs[id] = j
	if err = k.report(); err == nil {
		err = k.launch(j, c)
	}
	if err != nil {
		delete(k.jobs, id)
		return cmp.Or(err, k.report())
	}
	go k.relay(j)
	return nil
}

func (k *keeper) launch(j *job, c *Command) error {
	nothing, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer nothing.Close()
	var output *os.File
	if j.pipe, output, err = os.Pipe(); err != nil {
		return err
	}
	defer output.Close()
	if standard := (streams{nothing, output, output}); k.backend == profile.Landlock {
		j.pid, err = startLandlocked(j.plan, c, standard, false)
	} else {
		err = onOwnThread(func() error { return k.launchBubblewrap(j, c, standard) })
	}
	if err != nil {
		j.pipe.Close()
	}
	return err
}

func (k *keeper) launchBubblewrap(j *job, c *Command, standard streams) (err error) {
	program, _ := c.Profile.Program("bwrap", c.Env["PATH"])
	if program == "" {
		return errNoBubblewrap
	}
	if j.plan.Closed {
		if err := k.closeNetwork(); err != nil {
			return fmt.Errorf("cannot close the network: %w", err)
		}
	}
	if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
		return err
	}
	if j.bubblewrap, err = startBubblewrap(program, j.plan, c, standard); err == nil {
		j.pid = j.bubblewrap.pid
	}
	return err
}

// closeNetwork moves the calling thread to the session's own network, which is only a loopback.
func (k *keeper) closeNetwork() error {
	if k.closed != nil {
		return unix.Setns(int(k.closed.Fd()), unix.CLONE_NEWNET)
	}
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return err
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	loopback, _ := unix.NewIfreq("lo") // the name is short enough
	loopback.SetUint16(unix.IFF_UP)
	if err = unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback); err == nil {
		k.closed, err = os.Open("/proc/thread-self/ns/net")
	}
	return err
}

func (k *keeper) report() error {
	left := remains{Scratch: k.scratch.path}
	for _, j := range k.jobs {
		left.Watches = append(left.Watches, j.plan.watches...)
	}
	return k.reports.Encode(left)
}

func (k *keeper) reap() {
	for {
		var status unix.WaitStatus
		pid, _ := unix.Wait4(-1, &status, unix.WNOHANG, nil)
		if pid <= 0 {
			return
		}
		for _, j := range k.jobs {
			if j.pid == pid && !j.ended.Swap(true) {
				_ = j.pipe.SetReadDeadline(time.Now().Add(quietTime))
				j.status <- status
			}
		}
	}
}

// relay passes a command's output on until it has ended and fallen quiet.
func (k *keeper) relay(j *job) {
	buffer := make([]byte, 32<<10)
	for {
		if j.ended.Load() && !j.killed.Load() {
			_ = j.pipe.SetReadDeadline(time.Now().Add(quietTime))
		}
		n, err := j.pipe.Read(buffer)
		if err != nil {
			break
		}
		k.send(event{ID: j.id, Data: buffer[:n]})
		j.tail = append(j.tail[max(0, len(j.tail)-tailBytes):], buffer[:n]...)
	}
	status := <-j.status
	j.status <- status
	k.drained <- j
	// A background process that still prints must not die of a broken pipe.
	_ = j.pipe.SetReadDeadline(time.Time{})
	_, _ = io.Copy(io.Discard, j.pipe)
	j.pipe.Close()
}

func (k *keeper) finish(j *job) {
	status := <-j.status
	code := exitCode(status)
	last := event{ID: j.id, Exit: &code, Note: j.plan.explain(code, j.tail, sweep(j.plan.watches))}
	delete(k.jobs, j.id)
	if j.bubblewrap != nil && j.bubblewrap.neverStarted(status) {
		last = event{ID: j.id, Error: fmt.Sprintf("bubblewrap could not start the command: %s", j.tail)}
		if j.plan.outdated() && j.attempt < maxAttempts && !j.killed.Load() && k.start(j.id, j.command, j.attempt+1) == nil {
			return
		}
	}
	_ = k.report() // at worst, the watches are checked once more
	k.send(last)
}

func (j *job) kill() {
	if j != nil {
		j.killed.Store(true)
		_ = unix.Kill(-j.pid, unix.SIGKILL) // it may have ended
	}
}
