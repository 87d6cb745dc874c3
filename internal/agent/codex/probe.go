package codex

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"picket/internal/agent"

	"github.com/pelletier/go-toml/v2"

	"picket/internal/agent/hook"
	"picket/internal/agent/setup"
	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/policy"
)

// Probe implements [agent.Adapter].
func (a Adapter) Probe(trial agent.Trial) []agent.Check {
	checks := hook.Probe{Adapter: a, Hooks: a.Hooks(), Runs: a.runsHooks}.Checks(trial.Where)
	return trial.WithSandbox(checks, a.checkSandbox)
}

// Gaps implements [agent.Adapter].
func (Adapter) Gaps() []string {
	return []string{
		"An untrusted hook, and a project or a flag that switches hooks off: Codex skips them with no warning.",
		"Rules and flow: text typed into a running command, and hosted web search, reach no hook. " +
			"Starting a bare shell asks.",
		"Secrets: Codex's own session files keep every original.",
		"Secrets: AGENTS.md, and the output of a command that is still running, are redacted only on the wire.",
	}
}

// configFile is the part of Codex's config.toml that decides whether a hook runs.
type configFile struct {
	Features map[string]any `toml:"features"`
	Projects map[string]struct {
		Trust string `toml:"trust_level"`
	} `toml:"projects"`
	Hooks struct {
		State map[string]struct {
			Hash    string `toml:"trusted_hash"`
			Enabled *bool  `toml:"enabled"`
		} `toml:"state"`
	} `toml:"hooks"`
}

func readConfig(folder string) (config configFile, err error) {
	path := filepath.Join(folder, "config.toml")
	data, err := os.ReadFile(path)
	if err == nil {
		err = toml.Unmarshal(data, &config)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return config, hint.Errorf("cannot tell whether Codex runs hooks: %s: %w", path, err).With("mend the file")
	}
	if config.Features["hooks"] == false || config.Features["codex_hooks"] == false {
		return config, hint.Errorf("%s switches hooks off, so Codex runs unguarded here", path).
			With("take that out of [features]")
	}
	return config, nil
}

// runsHooks looks for a reason for Codex to skip the hooks in a file.
func (a Adapter) runsHooks(where policy.Where, path string, hooks []setup.Registration, project bool) error {
	user, err := readConfig(a.Folder(where))
	for _, folder := range []string{where.Project, where.Cwd} {
		if err == nil {
			_, err = readConfig(filepath.Join(folder, ".codex"))
		}
	}
	if err != nil {
		return err
	}
	if err := checkLoadable(path); err != nil {
		return hint.Errorf("Codex skips all of %s: %w", path, err).With("take that out")
	}
	if project && user.Projects[where.Project].Trust != "trusted" {
		return hint.Errorf("this project is untrusted in Codex, which skips its hooks with no warning").
			With("start Codex here, and trust the folder")
	}
	for _, registered := range hooks {
		event := snakeCase(registered.Event)
		state := user.Hooks.State[stateKey(path, registered.Event, registered.Group, registered.Index)]
		isDisabled := state.Enabled != nil && !*state.Enabled
		if isDisabled || state.Hash != trustHash(event, registered.Handler) {
			const text = "the %s hook is untrusted or disabled in Codex, which skips it with no warning"
			return hint.Errorf(text, registered.Event).With("start Codex, and trust Picket's hooks in /hooks")
		}
	}
	return nil
}

// checkLoadable looks for what, in valid JSON, makes Codex refuse a file of hooks.
func checkLoadable(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var file struct {
		Description string `json:"description"`
		Hooks       map[string][]struct {
			Hooks []setup.Handler `json:"hooks"`
		} `json:"hooks"`
		Unknown map[string]any `json:",embed"` //nolint:staticcheck // it knows this option by its former name
	}
	if err := strictjson.Unmarshal(data, &file); err != nil {
		return err
	}
	for key := range file.Unknown {
		return fmt.Errorf("it has the unknown key %q", key)
	}
	for _, groups := range file.Hooks {
		for _, group := range groups {
			for _, handler := range group.Hooks {
				if !slices.Contains([]string{"command", "prompt", "agent", "mcp_tool"}, handler.Type) {
					return fmt.Errorf("it has a hook of the unknown type %q", handler.Type)
				}
			}
		}
	}
	return nil
}

// stateKey is the name under which Codex keeps whether a hook is trusted and enabled.
func stateKey(path, event string, group, index int) string {
	return fmt.Sprintf("%s:%s:%d:%d", path, snakeCase(event), group, index)
}

// trustHash is what Codex keeps of a hook that the user has trusted.
func trustHash(event string, h setup.Handler) string {
	handler := map[string]any{
		"type": h.Type, "command": h.Command, "timeout": h.Timeout, "onFailure": h.OnFailure, "async": false,
	}
	identity, _ := strictjson.Marshal(map[string]any{"event_name": event, "hooks": []any{handler}}) // it came from JSON
	return fmt.Sprintf("sha256:%x", sha256.Sum256(identity))
}

func snakeCase(name string) string {
	var snake strings.Builder
	for i, r := range name {
		if i > 0 && unicode.IsUpper(r) {
			snake.WriteByte('_')
		}
		snake.WriteRune(unicode.ToLower(r))
	}
	return snake.String()
}
