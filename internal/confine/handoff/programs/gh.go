package programs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"picket/internal/base/hint"
	"picket/internal/confine/handoff"
)

// gh never holds its token. It gets a stand-in, and a copy of its settings in which
// http_unix_socket leads to a gate. The gate puts each host's real token in.
var gh = handoff.Program{
	Name:     "gh",
	Direct:   []string{"--version", "version", "--help", "help", "completion"},
	Harmless: []string{"GH_REPO", "GH_HOST", "GH_FORCE_TTY", "NO_COLOR", "CLICOLOR", "CLICOLOR_FORCE"},
	Serve:    serveGh,
}

const (
	ghStandIn = "picket-keeps-the-token"
	gitHub    = "github.com"
)

var ghTokenVariables = []string{"GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}

func serveGh(c *handoff.Call) (handoff.Reply, error) {
	if err := checkGh(c.Args); err != nil {
		return handoff.Reply{}, err
	}
	// Nothing can reach the gate before gh starts, so all is made ready while the guard decides.
	allowed := judgeMeanwhile(c)
	settings, hosts, err := readGhSettings(c)
	if err != nil {
		return handoff.Reply{}, err
	}
	p, err := borrowPrivate(c)
	if err != nil {
		return handoff.Reply{}, err
	}
	gate := &ghGate{call: c, hosts: append(slices.Collect(maps.Keys(hosts)), gitHub, c.Command.Env["GH_HOST"])}
	settings["version"] = "1" // or gh would migrate them
	settings["http_unix_socket"], err = p.serveSocket(gate)
	if err != nil {
		return handoff.Reply{}, err
	}
	if err := errors.Join(p.writeYAML("config.yml", settings), p.writeYAML("hosts.yml", hosts)); err != nil {
		return handoff.Reply{}, err
	}
	return runWith(c, handoff.Launch{Uncovered: p.uncovered(), Allowed: allowed}, ghVariables(c, p))
}

// checkGh only explains what would otherwise fail obscurely. No secret rests on it.
func checkGh(args []string) error {
	if len(args) < 2 || args[0] != "auth" || slices.Contains([]string{"status", "--help", "-h"}, args[1]) {
		return nil
	}
	return hint.Errorf("gh auth %.40s would show or change gh's login, which stays outside the sandbox", args[1]).
		With("use `gh api` for a request that needs the token; or, %s", runOutside)
}

func ghVariables(c *handoff.Call, p *private) map[string]string {
	env := map[string]string{
		"GH_CONFIG_DIR":         p.folder,
		"XDG_CACHE_HOME":        p.scratch(),
		"XDG_STATE_HOME":        p.scratch(),
		"GH_PAGER":              "cat",
		"GH_EDITOR":             "false",
		"GH_BROWSER":            "echo",
		"GH_NO_UPDATE_NOTIFIER": "1",
	}
	if c.MayBePlanted(filepath.Join(userPath(c, "XDG_DATA_HOME", ".local/share"), "gh", "extensions")) {
		env["XDG_DATA_HOME"] = p.folder
	}
	for _, name := range ghTokenVariables {
		if c.Env[name] != "" {
			env[name] = ghStandIn
		}
	}
	return env
}

type ghHost struct {
	User        string `yaml:"user,omitempty"`
	GitProtocol string `yaml:"git_protocol,omitempty"`
	Token       string `yaml:"oauth_token"`
}

// readGhSettings returns the user's settings with stand-ins for their tokens.
func readGhSettings(c *handoff.Call) (map[string]any, map[string]ghHost, error) {
	folder := cmp.Or(c.Command.Env["GH_CONFIG_DIR"], filepath.Join(userPath(c, "XDG_CONFIG_HOME", ".config"), "gh"))
	var written map[string]any
	var hosts map[string]ghHost
	err := errors.Join(
		readYAML(c, filepath.Join(folder, "config.yml"), &written),
		readYAML(c, filepath.Join(folder, "hosts.yml"), &hosts))
	for name, host := range hosts {
		host.Token = ghStandIn
		hosts[name] = host
	}
	settings := map[string]any{}
	for _, key := range []string{"aliases", "git_protocol", "prompt"} {
		if written[key] != nil {
			settings[key] = written[key]
		}
	}
	return settings, hosts, err
}

// readYAML passes over a file that is missing, or that a confined command could have written.
func readYAML(c *handoff.Call, path string, into any) error {
	if c.MayBePlanted(path) {
		return nil
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil && yaml.Unmarshal(data, into) != nil {
		return fmt.Errorf("%s is not valid YAML", path) // the parser's own words may quote a token
	}
	return err
}

func (p *private) writeYAML(name string, settings any) error {
	data, err := yaml.Marshal(settings)
	if err != nil {
		return err
	}
	return p.write(name, data)
}
