package prefix

import (
	"errors"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"picket/internal/agent/all"
	"picket/internal/agent/hook"
	"picket/internal/base/home"
	"picket/internal/confine/place"
	"picket/internal/confine/profile"
	"picket/internal/confine/runner"
	"picket/internal/serve/daemon"
)

// lookEvery is how often the host looks whether the agent still runs.
const lookEvery = 500 * time.Millisecond

type host struct {
	dirs    home.Dirs
	adapter hook.Prefixed
	agent   int // its process id
	binary  string
	socket  string // empty for an executor's

	asking sync.Mutex
	daemon *daemon.Client
	held   place.Confinement // the latest, whose profile the daemon need not send again

	keeping     sync.Mutex
	keepers     map[profile.Backend]*runner.Keeper
	unexplained []unexplained // the latest last
}

func newHost(dirs home.Dirs, agentID string, agent int) (*host, error) {
	adapter, err := all.Find[hook.Prefixed](agentID)
	if err != nil {
		return nil, err
	}
	binary, err := os.Executable()
	keepers := map[profile.Backend]*runner.Keeper{}
	return &host{dirs: dirs, adapter: adapter, agent: agent, binary: binary, keepers: keepers}, err
}

// Host serves the commands of one process of an agent, and ends with it, as does all that they have started.
func Host(dirs home.Dirs, agentID string, agent int, socket string) error {
	defer os.Remove(socket)
	inherited := os.NewFile(listenerFD, "socket")
	listener, err := net.FileListener(inherited)
	inherited.Close()
	if err != nil {
		return err
	}
	defer listener.Close()
	h, err := newHost(dirs, agentID, agent)
	if err != nil {
		return err
	}
	h.socket = socket
	process, err := os.FindProcess(agent)
	if err != nil {
		return err
	}
	defer h.closeKeepers()
	go h.accept(listener)
	for range time.Tick(lookEvery) {
		if errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone) {
			break
		}
	}
	return nil
}

func (h *host) accept(listener net.Listener) {
	defer listener.Close() // the next command then starts another host
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go h.serve(conn.(*net.UnixConn))
	}
}

func (h *host) ask(params daemon.PrefixParams) (daemon.PrefixAnswer, error) {
	h.asking.Lock()
	defer h.asking.Unlock()
	params.Holds = h.held.ID
	answer, err := h.exchange(params)
	confinement := answer.Decision.Confinement
	if err != nil || confinement == nil {
		return answer, err
	}
	if confinement.Profile == nil {
		confinement.Profile = h.held.Profile
	}
	h.held = *confinement
	return answer, nil
}

// exchange tries a second time on a new connection, since the daemon may have been stopped or replaced.
func (h *host) exchange(params daemon.PrefixParams) (answer daemon.PrefixAnswer, err error) {
	if h.daemon != nil {
		if h.daemon.Do("prefix", params, &answer) == nil {
			return answer, nil
		}
		h.daemon.Close()
	}
	if h.daemon, err = daemon.Connect(h.dirs); err != nil {
		return answer, err
	}
	err = h.daemon.Do("prefix", params, &answer)
	return answer, err
}

func (h *host) keeper(backend profile.Backend) (*runner.Keeper, error) {
	h.keeping.Lock()
	defer h.keeping.Unlock()
	if kept := h.keepers[backend]; kept != nil && !kept.Ended() {
		return kept, nil
	}
	started, err := runner.StartKeeper(backend)
	if err == nil {
		h.keepers[backend] = started
	}
	return started, err
}

func (h *host) closeKeepers() {
	h.keeping.Lock()
	defer h.keeping.Unlock()
	for _, kept := range h.keepers {
		kept.Close()
	}
}
