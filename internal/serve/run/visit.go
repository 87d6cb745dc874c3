package run

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/confine/handoff/shim"
)

var errCallerGone = errors.New("picket run has ended")

// visit is a caller as its host sees it, and stands for its terminal.
type visit struct {
	link
	request shim.Request
	files   []*os.File

	signals     chan syscall.Signal
	answers     chan string
	isReady     chan struct{}
	hasTerminal bool // may be read once isReady is closed
	gone        context.Context
}

func newVisit(conn *net.UnixConn, request shim.Request, files []*os.File) *visit {
	v := &visit{
		link:    link{conn},
		request: request,
		files:   files,
		signals: make(chan syscall.Signal, 16),
		answers: make(chan string, 1),
		isReady: make(chan struct{}),
	}
	gone, leave := context.WithCancel(context.Background())
	v.gone = gone
	go func() {
		v.listen()
		leave()
		v.kill()
	}()
	return v
}

// listen returns when the caller has gone.
func (v *visit) listen() {
	becomeReady := sync.OnceFunc(func() { close(v.isReady) })
	for {
		received, err := v.receive()
		if err != nil {
			return
		}
		switch received.kind {
		case ready:
			v.hasTerminal = received.field(0) == "true"
			becomeReady()
		case signalled:
			number, _ := strconv.Atoi(received.field(0)) // 0 is no signal
			offer(v.signals, syscall.Signal(number))
		case answered:
			offer(v.answers, received.field(0))
		}
	}
}

// kill makes room for itself among the signals that wait.
func (v *visit) kill() {
	select {
	case <-v.signals:
	default:
	}
	v.signals <- syscall.SIGKILL
}

func offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}

func (v *visit) caller() *caller {
	env := home.Variables(v.request.Env)
	c := &caller{profile: v.request.Name, argv: v.request.Args, env: env, terminal: v}
	c.dir = asTyped(v.request.Dir, env["PWD"])
	c.Files = v.files
	c.Signals = v.signals
	c.Ready = v.awaitReady
	return c
}

// asTyped prefers the shell's name for the working folder, as [os.Getwd] does.
func asTyped(dir, typed string) string {
	if typed != dir && filepath.IsAbs(typed) && isSameFile(dir, typed) {
		return typed
	}
	return dir
}

func isSameFile(one, other string) bool {
	first, firstErr := os.Stat(one)
	second, secondErr := os.Stat(other)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func (v *visit) awaitReady() error {
	select {
	case <-v.isReady:
	case <-v.gone.Done():
	}
	if v.gone.Err() != nil {
		return errCallerGone
	}
	return nil
}

func (v *visit) exists() bool { return v.awaitReady() == nil && v.hasTerminal }

func (v *visit) prompt(ctx context.Context, text string) string {
	_ = v.send(prompted, strings.ReplaceAll(text, "\x00", "")) // a caller that has gone is noticed below
	for withdrawal := ctx.Done(); ; withdrawal = nil {
		select {
		case line := <-v.answers:
			return line
		case <-v.gone.Done():
			return ""
		case <-withdrawal:
			_ = v.send(withdrawn) // as above
		}
	}
}

func (v *visit) closeFiles() {
	for _, file := range v.files {
		file.Close()
	}
}

func (v *visit) end(status int, err error) {
	defer v.conn.Close()
	fields := []string{strconv.Itoa(status)}
	if err != nil {
		fields = append(fields, err.Error(), hint.Of(err))
	}
	_ = v.send(ended, fields...) // the caller may have gone
}
