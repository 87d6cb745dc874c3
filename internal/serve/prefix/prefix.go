// Package prefix runs the commands of an agent with hooks where the guard has placed them. Package
// client is the process that the agent starts for each. A host lives as long as the agent does, and holds
// the sandbox, so that background processes live on. That is [Host], which [Start] starts, or for
// an agent with an executor [Execute].
package prefix

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/confine/handoff"
	"picket/internal/confine/handoff/shim"
	"picket/internal/serve/prefix/client"
)

// listenerFD is where a host finds its socket.
const listenerFD = 3

// Start hands a command to a host that it starts for it. It does not return.
func Start(args ...string) {
	err := startHost()
	if err == nil {
		err = client.Hand(client.Socket(), args...)
	}
	client.Finish(refusal(err))
}

func refusal(cause error) shim.Reply {
	const text = "Picket could not run this command: %s. Tell the user, who can run `picket doctor`."
	return shim.Reply{Status: shim.Refused, Message: fmt.Sprintf(text, hint.Text(cause))}
}

// startHost opens the socket itself, so that nobody has to wait for the host to be ready.
func startHost() error {
	dirs, err := home.Find(os.Getenv)
	if err != nil {
		return err
	}
	if err := dirs.MakeState(); err != nil {
		return err
	}
	path := client.Socket()
	folder, err := home.LockFolder(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	if handoff.Knock(path) == nil { // a command beside this one came first
		return nil
	}
	_ = os.Remove(path) // a host that was killed leaves its socket
	listener, err := handoff.ListenAt(path)
	if err != nil {
		return err
	}
	defer listener.Close()
	return spawnHost(listener, path)
}

// spawnHost goes through a shell that ends at once, since an agent kills a command with all its descendants.
func spawnHost(listener *net.UnixListener, path string) error {
	socket, err := listener.File()
	if err != nil {
		return err
	}
	defer socket.Close()
	self, err := os.Executable()
	if err != nil {
		return err
	}
	command := exec.Command("/bin/sh", "-c", `"$@" &`, "sh", self, "prefix-host", client.AgentID, client.Agent(), path)
	command.Dir = "/"
	command.ExtraFiles = []*os.File{socket}
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return !slices.Contains([]string{"HOME", "PICKET_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "TMPDIR"}, name)
	})
	return command.Run()
}
