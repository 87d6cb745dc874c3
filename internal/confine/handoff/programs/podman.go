package programs

import (
	"cmp"
	"os"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/confine/handoff"
)

const podmanName = "podman"

// podman cannot make containers from within a sandbox, so it runs as a client of the user's podman service.
var podman = handoff.Program{Name: podmanName, Direct: []string{"--version", "-v"}, Serve: servePodman}

func servePodman(c *handoff.Call) (handoff.Reply, error) {
	usual := "unix://" + cmp.Or(c.Command.Env["XDG_RUNTIME_DIR"], "/run") + "/podman/podman.sock"
	socket, isLocal := strings.CutPrefix(cmp.Or(c.Command.Env["CONTAINER_HOST"], usual), "unix://")
	if !isLocal || setsItself(c, "CONTAINER_HOST") {
		return stayConfined, nil
	}
	if _, err := os.Stat(socket); err != nil {
		return handoff.Reply{}, hint.Errorf("podman works from the sandbox only through its service, at %s", socket).
			With("start that with `systemctl --user enable --now podman.socket`; or, %s", runOutside)
	}
	noLogin := func(string) string { return "" }
	return behindGate(c, socket, noLogin, func(p *private, gate string) (handoff.Reply, error) {
		env := map[string]string{
			"CONTAINER_HOST":  "unix://" + gate,
			"XDG_RUNTIME_DIR": p.scratch(),
			"XDG_CONFIG_HOME": p.scratch(),
			"DOCKER_CONFIG":   p.folder, // it would fail on a hidden file of logins
		}
		if err := p.writeSettings("config.json", struct{}{}); err != nil {
			return handoff.Reply{}, err
		}
		return runWith(c, handoff.Launch{Uncovered: p.uncovered()}, commandsVariables(c, env))
	})
}
