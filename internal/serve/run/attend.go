package run

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/confine/runner"
	"picket/internal/serve/run/client"
)

// This file is the caller's side.

// acceptTime is how long a host that has nothing else to do may take to accept an order.
const acceptTime = 2 * time.Second

const ownProgram = "/proc/self/exe"

// hostLink leads to a host that has accepted this process's order.
type hostLink struct{ link }

// findHost starts a host unless one was waiting. It returns nil if none takes the order.
func findHost(order *client.Order) *hostLink {
	if order == nil {
		return nil
	}
	if order.Conn != client.NoConn {
		if host := awaitWaitingHost(order); host != nil {
			return host
		}
	}
	if startHost(order) != nil {
		return nil
	}
	return awaitAcceptance(os.NewFile(uintptr(order.Conn), "host"))
}

func awaitWaitingHost(order *client.Order) *hostLink {
	limit := syscall.NsecToTimeval(acceptTime.Nanoseconds())
	setLimit := func(limit *syscall.Timeval) {
		_ = syscall.SetsockoptTimeval(order.Conn, syscall.SOL_SOCKET, syscall.SO_RCVTIMEO, limit) // it is a socket
	}
	setLimit(&limit)
	pid, isSeen := client.Peer(order.Conn)
	started := time.Now()
	host := awaitAcceptance(os.NewFile(uintptr(order.Conn), "host"))
	if host != nil {
		setLimit(&syscall.Timeval{})
	} else if time.Since(started) >= acceptTime {
		_ = os.Remove(order.Socket) // it is stuck, and would keep the next one waiting too
		if isSeen {
			// The order that it has not read holds this process's streams open, so no pipeline would end.
			_ = syscall.Kill(pid, syscall.SIGCONT)
		}
	}
	return host
}

func awaitAcceptance(conn *os.File) *hostLink {
	host := &hostLink{link{conn}}
	if first, err := host.receive(); err != nil || first.kind != accepted {
		conn.Close()
		return nil
	}
	return host
}

// startHost gives the new process none of this one's files but through the order, so that it can let go of them.
func startHost(order *client.Order) error {
	dirs, err := home.Find(os.Getenv)
	if err != nil {
		return err
	}
	if err := dirs.MakeState(); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(order.Socket), 0o700); err != nil {
		return err
	}
	nothing, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer nothing.Close()
	own, hosts, err := runner.SocketPair(syscall.SOCK_STREAM)
	if err != nil {
		return err
	}
	inherited := order.Request.Files
	files := make([]*os.File, max(firstCallerFD, inherited[len(inherited)-1])+1) // nil is closed
	copy(files, []*os.File{nothing, nothing, nothing, os.NewFile(uintptr(hosts), "caller")})
	env, _ := client.HostVariables() // or there would be no order
	process, err := os.StartProcess(ownProgram, []string{"picket", HostCommand, order.Socket},
		&os.ProcAttr{Dir: "/", Env: env, Files: files, Sys: &syscall.SysProcAttr{Setsid: true}})
	files[firstCallerFD].Close()
	if err == nil {
		err = order.Send(own, process.Pid)
	}
	if err != nil {
		syscall.Close(own)
	}
	return err
}

// attend lets the command start, and serves the host until it has ended.
func (h *hostLink) attend(signals *forwarder) (int, error) {
	signals.start(func(sig syscall.Signal) {
		_ = h.send(signalled, strconv.Itoa(int(sig))) // a host that is gone is noticed below
		if sig == syscall.SIGTSTP {
			stopSelf()
		}
	})
	_ = h.send(ready, strconv.FormatBool(ownTerminal{}.exists())) // a host that has failed already says why
	withdraw := func() {}
	for {
		received, err := h.receive()
		if err != nil {
			return 0, hint.Errorf("the process that held the sandbox has ended, and the command with it").
				With("look at what the command has done so far, then run it again")
		}
		switch received.kind {
		case prompted:
			withdraw = h.answer(received.field(0))
		case withdrawn:
			withdraw()
		case ended:
			return parseEnd(received)
		}
	}
}

func (h *hostLink) answer(text string) (withdraw func()) {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		_ = h.send(answered, ownTerminal{}.prompt(ctx, text)) // as above
	}()
	return cancel
}

func parseEnd(end frame) (int, error) {
	if cause := end.field(1); cause != "" {
		return 0, hint.Errorf("%s", cause).With("%s", end.field(2))
	}
	return strconv.Atoi(end.field(0))
}
