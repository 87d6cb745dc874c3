package programs

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/confine/handoff"
	"picket/internal/confine/handoff/programs/engine"
)

// A container client gets neither the engine's socket nor the registries' logins. It talks
// to a gate, which sees what is really asked for, however a command line or a file spelled it.
func engineClient(name string) handoff.Program {
	return handoff.Program{Name: name, Direct: []string{"--version", "-v", "--help", "help"}, Serve: serveDocker}
}

// dockerSettings is what matters of the user's config.json.
type dockerSettings struct {
	CurrentContext string            `json:"currentContext"`
	PluginFolders  []string          `json:"cliPluginsExtraDirs"`
	Store          string            `json:"credsStore"`
	Helpers        map[string]string `json:"credHelpers"`
	Logins         map[string]struct {
		Auth          string `json:"auth"`
		IdentityToken string `json:"identitytoken"`
	} `json:"auths"`
}

func serveDocker(c *handoff.Call) (handoff.Reply, error) {
	// Settings of the command's own could name plugins to run.
	if setsItself(c, "DOCKER_HOST") || setsItself(c, "DOCKER_CONTEXT") || namesSettings(c.Args) {
		return stayConfined, nil
	}
	folder := userPath(c, "DOCKER_CONFIG", ".docker")
	settings := readDockerSettings(c, filepath.Join(folder, "config.json"))
	address, err := engineAddress(c, settings)
	if err != nil {
		return handoff.Reply{}, err
	}
	socket, isLocal := strings.CutPrefix(address, "unix://")
	if !isLocal {
		// Over ssh, that is handed off in turn. Over TCP, the client has no more than any other program.
		return handoff.Reply{Inside: true, Env: []string{"DOCKER_HOST=" + address}}, nil
	}
	plugins := slices.DeleteFunc(append(settings.PluginFolders, filepath.Join(folder, "cli-plugins")), c.MayBePlanted)
	login := func(registry string) string { return settings.login(c, registry) }
	return behindGate(c, socket, login, func(p *private, gate string) (handoff.Reply, error) {
		return runDocker(c, p, gate, plugins)
	})
}

// namesSettings looks for --config among docker's own options, and not among those of a container's command.
func namesSettings(args []string) bool {
	for i, arg := range args {
		mayBeValue := i > 0 && strings.HasPrefix(args[i-1], "-")
		switch {
		case strings.HasPrefix(arg, "--config"):
			return true
		case !strings.HasPrefix(arg, "-") && !mayBeValue:
			return false
		}
	}
	return false
}

// behindGate asks about the call, and has the client run while a gate stands before the engine's socket.
func behindGate(
	c *handoff.Call, socket string, login func(registry string) string,
	runClient func(p *private, gate string) (handoff.Reply, error),
) (handoff.Reply, error) {
	if err := judgeLeaving(c, foreseenConcerns(c)...); err != nil {
		return handoff.Reply{}, err
	}
	view, err := c.View()
	if err != nil {
		return handoff.Reply{}, err
	}
	p, err := newPrivate(c)
	if err != nil {
		return handoff.Reply{}, err
	}
	defer p.close()
	transport := toSocket(socket)
	defer transport.CloseIdleConnections()
	gate, err := p.serveSocket(&engine.Gate{
		Engine: transport,
		View:   view,
		Ask:    func(concerns []handoff.Concern) error { return judgeFurther(c, concerns) },
		Login:  login,
		Reach: func(registry string, pushes bool) error {
			if c.Program.Name == podmanName && !pushes && slices.Contains(podmansRegistries(c), registry) {
				return nil
			}
			return c.Judge(handoff.Question{Argv: c.Argv(), Further: true, Hosts: []string{registry}, Uploads: pushes})
		},
		Fail: gateFailed,
	})
	if err != nil {
		return handoff.Reply{}, err
	}
	return runClient(p, gate)
}

func runDocker(c *handoff.Call, p *private, gate string, plugins []string) (handoff.Reply, error) {
	if err := p.writeSettings("config.json", map[string]any{"cliPluginsExtraDirs": plugins}); err != nil {
		return handoff.Reply{}, err
	}
	env := map[string]string{
		"DOCKER_HOST":    "unix://" + gate,
		"DOCKER_CONTEXT": "",
		"DOCKER_CONFIG":  p.folder,
		"BUILDX_CONFIG":  p.scratch(),
	}
	shown := p.uncovered()
	shown.Read = append(shown.Read, plugins...)
	return runWith(c, handoff.Launch{Uncovered: shown}, commandsVariables(c, env))
}

// readDockerSettings goes on without a file that it cannot read, as docker does.
func readDockerSettings(c *handoff.Call, path string) *dockerSettings {
	settings := &dockerSettings{}
	if c.MayBePlanted(path) {
		return settings
	}
	if data, err := os.ReadFile(path); err == nil {
		_ = json.Unmarshal(data, settings)
	}
	return settings
}

// engineAddress returns the engine that the user's own settings name.
func engineAddress(c *handoff.Call, settings *dockerSettings) (string, error) {
	context := cmp.Or(c.Command.Env["DOCKER_CONTEXT"], settings.CurrentContext, "default")
	if address := c.Command.Env["DOCKER_HOST"]; address != "" || context == "default" {
		return cmp.Or(address, "unix:///var/run/docker.sock"), nil
	}
	address, err := askOutside(c, "", "docker", "context", "inspect", "--format={{.Endpoints.docker.Host}}")
	return string(address), err
}
