package programs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"picket/internal/base/hint"
	"picket/internal/confine/handoff"
	"picket/internal/confine/plan"
)

// private is a folder for one call. It lies in Picket's state, so only a sandbox that is shown it can see it.
type private struct {
	folder  string
	gates   []io.Closer
	written map[string]string // the text of its files, by name
}

func newPrivate(c *handoff.Call) (*private, error) { return makePrivate(c, "call-") }

func makePrivate(c *handoff.Call, prefix string) (*private, error) {
	folder, err := os.MkdirTemp(c.Command.Profile.IndexDir, prefix)
	if err != nil {
		return nil, err
	}
	p := &private{folder: folder, written: map[string]string{}}
	return p, os.Mkdir(p.scratch(), 0o700)
}

func (p *private) path(name string) string { return filepath.Join(p.folder, name) }

// scratch is the only part that the program may write.
func (p *private) scratch() string { return p.path("scratch") }

func (p *private) uncovered() handoff.Uncovered {
	return handoff.Uncovered{Read: []string{p.folder}, Write: []string{p.scratch()}}
}

// writeSettings writes JSON, which readers of YAML take too.
func (p *private) writeSettings(name string, settings any) error {
	data, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	return p.write(name, data)
}

func (p *private) write(name string, data []byte) error {
	if p.written[name] == string(data) {
		return nil
	}
	delete(p.written, name)
	if err := os.WriteFile(p.path(name), data, 0o600); err != nil {
		return err
	}
	p.written[name] = string(data)
	return nil
}

// serveSocket opens a gate on a Unix socket, and returns its path.
func (p *private) serveSocket(gate http.Handler) (string, error) {
	listener, err := net.Listen("unix", p.path("gate"))
	if err != nil {
		return "", hint.Errorf("cannot make a socket: %w", err).With("set PICKET_HOME to a shorter path")
	}
	p.serve(listener, gate)
	return p.path("gate"), nil
}

// quiet keeps net/http off the supervisor's streams.
var quiet = log.New(io.Discard, "", 0)

func (p *private) serve(listener net.Listener, gate http.Handler) {
	server := &http.Server{Handler: gate, ErrorLog: quiet}
	p.gates = append(p.gates, server, listener) // the server may not have taken the listener yet
	go func() { _ = server.Serve(listener) }()  // it ends when it is closed
}

func (p *private) closeGates() {
	for _, gate := range p.gates {
		gate.Close()
	}
	p.gates = nil
}

func (p *private) close() {
	p.closeGates()
	os.RemoveAll(p.folder)
}

// gateFailed answers in the form in which the clients of GitHub, Docker and Kubernetes show a message.
func gateFailed(w http.ResponseWriter, _ *http.Request, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusForbidden)
	_ = json.NewEncoder(w).Encode(map[string]string{
		"apiVersion": "v1", "kind": "Status", "status": "Failure", "message": "picket: " + hint.Text(err),
	})
}

// steeringVariables choose which code a client runs.
var steeringVariables = []string{
	"PATH", "HOME", "PWD", "SHELL", "ENV", "BASH*", "SHELLOPTS", "PS4", "IFS", "LD_*", "GCONV_PATH", "PYTHON*",
	"PYENV_*", "XDG_*", "PICKET_*", "GIT_CONFIG*", "UID", "EUID", "PPID", "*EDITOR", "VISUAL", "*PAGER",
	"DOCKER_CLI_*", "PODMAN_*", "CONTAINERS_*", "KUBERC", "KUBECTL_*", "HELM_PLUGINS",
	"HELM_KUBEAPISERVER", "HELM_DATA_HOME",
}

// commandsVariables adds to a client's own variables those which the command has set, as
// compose files and `docker run -e NAME` need. It is only for a client that holds no login.
func commandsVariables(c *handoff.Call, own map[string]string) map[string]string {
	env := map[string]string{}
	for _, pair := range c.Claimed {
		name, value, _ := strings.Cut(pair, "=")
		if syntax.ValidName(name) && !plan.MatchesAny(steeringVariables, name) {
			env[name] = value
		}
	}
	maps.Copy(env, own)
	return env
}

// runWith runs a client with variables that have no say in what its sandbox shows.
func runWith(c *handoff.Call, launch handoff.Launch, env map[string]string) (handoff.Reply, error) {
	launch.Argv = c.Argv()
	launch.Final = env
	return run(c, launch)
}

// askOutside returns what one of the user's programs prints, under the user's own settings.
func askOutside(c *handoff.Call, input, name string, args ...string) ([]byte, error) {
	command, err := c.Outside(name, args...)
	if err != nil {
		return nil, err
	}
	var complaint strings.Builder
	command.Stdin = strings.NewReader(input)
	command.Stderr = &complaint
	output, err := command.Output()
	if err != nil {
		return output, fmt.Errorf("%s %s failed: %w: %.300s", name, args[0], err, complaint.String())
	}
	return bytes.TrimSpace(output), nil
}

// toSocket returns a transport that sends every request to one Unix socket.
func toSocket(path string) *http.Transport {
	dial := func(string, string) (net.Conn, error) { return net.Dial("unix", path) }
	return &http.Transport{Dial: dial, DisableCompression: true}
}
