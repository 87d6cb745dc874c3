package run

import (
	"context"
	"errors"
	"net"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"picket/internal/base/home"
	"picket/internal/confine/handoff"
	"picket/internal/policy/dotenv"
	"picket/internal/serve/run/client"
)

const (
	// HostCommand is the hidden command that calls [Host].
	HostCommand = "run-host"
	// firstCallerFD is where a host finds the connection of the caller that has started it.
	firstCallerFD = 3
	// clearUpTime bounds the end of a run whose caller has gone, which a pipe that nobody reads could hold up.
	clearUpTime = 10 * time.Second
)

type host struct {
	worker
	rights string // its own, which a caller must have too
	token  string // of the first caller, from whom it has inherited what that describes
}

// Host serves the caller that has started it, and then those who come to the socket. It ends when none has
// come for a while, when its socket, project or binary is removed, and when another host has taken its place.
func Host(socket string) error {
	inherited := os.NewFile(firstCallerFD, "caller")
	conn, err := net.FileConn(inherited)
	inherited.Close()
	if err != nil {
		return err
	}
	h := &host{}
	h.rights, _ = client.Rights("/proc/self") // if it fails, no caller matches
	h.series.Keeps = true
	dotenv.FollowWhole()
	stopped, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	defer h.close()
	for v := h.admit(conn.(*net.UnixConn)); v != nil; {
		status, err := h.serve(v)
		// All is in place before the caller hears of the end: its next command may follow at once.
		var place *waitingPlace
		if v.gone.Err() == nil && stopped.Err() == nil {
			client.OfferProof()
			place = takePlace(socket, home.Project(v.request.Dir))
		}
		if place == nil {
			h.close()
			v.end(status, err)
			break
		}
		v.end(status, err)
		v = place.await(stopped, h.admit)
	}
	return nil
}

// admit returns nil unless the connection brings an order from a process that is this one's equal.
func (h *host) admit(conn *net.UnixConn) *visit {
	request, files, err := handoff.Receive(conn)
	if err != nil {
		conn.Close()
		return nil
	}
	if h.token == "" {
		h.token = request.Token
	}
	last := len(files) - 1
	isWhole := len(request.Args) > 0 && last > syscall.Stderr
	isEqual := request.Token == h.token && h.hasSameRights(conn) && isProof(files[last])
	files[last].Close()
	v := newVisit(conn, request, files[:last])
	if !isWhole || !isEqual {
		v.closeFiles()
		conn.Close()
		return nil
	}
	return v
}

func (h *host) hasSameRights(conn *net.UnixConn) bool {
	pid, ok := peerOf(conn)
	if !ok {
		return false
	}
	rights, ok := client.Rights("/proc/" + strconv.Itoa(pid))
	return ok && rights == h.rights
}

func peerOf(conn *net.UnixConn) (pid int, ok bool) {
	raw, err := conn.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) { pid, ok = client.Peer(int(fd)) })
	}
	return pid, ok && err == nil
}

// isProof reads the file too, since anybody may open it as a mere path.
func isProof(file *os.File) bool {
	given, givenErr := file.Stat()
	own, ownErr := os.Stat("/proc/self/" + client.ProofFile)
	if errors.Join(givenErr, ownErr) != nil || !os.SameFile(given, own) {
		return false
	}
	_, err := file.Read(make([]byte, 1))
	return err == nil
}

func (h *host) serve(v *visit) (int, error) {
	defer v.closeFiles()
	if err := v.send(accepted); err != nil {
		return 0, err
	}
	// The kernel then ends the command, and the process that stands by sweeps.
	giveUp := func() { time.AfterFunc(clearUpTime, func() { os.Exit(1) }) }
	defer context.AfterFunc(v.gone, giveUp)()
	return h.run(v.caller())
}
