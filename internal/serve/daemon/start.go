package daemon

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/store"
)

const (
	startTimeout = 10 * time.Second
	onDemandIdle = "2h"
)

// Start returns once a daemon accepts connections, and starts one in the
// background if none runs. Of many that start at once, the lock picks one.
func Start(dirs home.Dirs) error {
	for deadline := time.Now().Add(startTimeout); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if conn, err := dial(dirs); err == nil {
			return conn.Close()
		}
		_, held, _ := holder(dirs)
		if held { // it is starting or leaving
			continue
		}
		if err := spawn(deadline); err != nil {
			return err
		}
	}
	return hint.Errorf("the daemon does not accept connections on %s", dirs.Socket()).
		With("run `picket stop`; it starts again when needed")
}

// spawn waits until the new daemon is ready or has ended, and returns the
// complaint that it ended with.
func spawn(deadline time.Time) error {
	// Whichever session came first would choose the store of all the others.
	if os.Getenv(store.URLVariable) != "" {
		return hint.Errorf("%s is set, and a daemon that starts on demand does not take it", store.URLVariable).
			With("run `picket serve` first, or unset the variable if you do not use PostgreSQL")
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	complaints, stderr, err := os.Pipe()
	if err != nil {
		return err
	}
	defer complaints.Close()
	command := exec.Command(self, "serve", "--background", "--idle", onDemandIdle)
	command.Args[0] = "picket"
	command.Dir = "/"
	command.Stderr = stderr
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// The daemon serves every session, so it inherits the secrets of none.
	for _, name := range []string{"HOME", "PICKET_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"} {
		command.Env = append(command.Env, name+"="+os.Getenv(name))
	}
	err = command.Start()
	stderr.Close()
	if err != nil {
		return hint.Errorf("cannot start the daemon: %w", err).With("install Picket again")
	}
	go command.Wait() //nolint:errcheck // only reaps it
	if err := complaints.SetReadDeadline(deadline); err != nil {
		return err
	}
	text, _ := io.ReadAll(io.LimitReader(complaints, 64<<10)) // Start reports a timeout
	if len(text) == 0 {
		return nil
	}
	cause, repair, _ := strings.Cut(strings.TrimSpace(string(text)), "\npicket: hint: ")
	return hint.Errorf("the daemon did not start: %s", strings.TrimPrefix(cause, "picket: ")).With("%s", repair)
}

// Detach is the [Config.Ready] of a daemon that [Start] started: it lets go of
// standard error, which tells the starter that all is well.
func Detach() {
	if null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
		_ = unix.Dup2(int(null.Fd()), int(os.Stderr.Fd())) // else the starter finds the socket after its wait
		null.Close()
	}
}
