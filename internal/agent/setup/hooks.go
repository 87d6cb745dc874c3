package setup

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"picket/internal/agent/hook"
	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/policy"
)

// Handler is one command hook in an agent's settings.
type Handler struct {
	Type      string         `json:"type"`
	Command   string         `json:"command"`
	Timeout   float64        `json:"timeout"` // seconds
	OnFailure string         `json:"onFailure"`
	Other     map[string]any `json:",embed"` //nolint:staticcheck // it knows this option by its former name
}

type group struct {
	Matcher string    `json:"matcher,omitempty"`
	Hooks   []Handler `json:"hooks"`
}

// hookTimeout is longer than all of the hook's own waits, so that its message is the one shown.
const hookTimeout = 60

func handlerFor(command string) Handler {
	return Handler{Type: "command", Command: command, Timeout: hookTimeout, OnFailure: "block"}
}

// HookCommand is what init registers.
func HookCommand(agent string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	return hook.Quote(self) + " hook " + agent, nil
}

// isHook also knows the command of a Picket that was installed elsewhere.
func isHook(command, agent string) bool {
	own, _ := HookCommand(agent)
	program, ok := strings.CutSuffix(command, " hook "+agent)
	return ok && (command == own || strings.HasPrefix(filepath.Base(program), "picket"))
}

// AgentFolder holds the user's settings of an agent with hooks.
func AgentFolder(where policy.Where, agent string) string {
	if agent == hook.ClaudeCode {
		return cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(where.Dirs.User, ".claude"))
	}
	// Codex trusts a hook by its path, in which it resolves links only if the variable is set.
	chosen := os.Getenv("CODEX_HOME")
	if resolved, err := filepath.EvalSymlinks(chosen); err == nil && chosen != "" {
		return resolved
	}
	return cmp.Or(chosen, filepath.Join(where.Dirs.User, ".codex"))
}

// HookFile is where init registers the hook. For a project of Claude Code that
// is the file which is not shared, since the command holds a path of this machine.
func HookFile(where policy.Where, agent string, project bool) string {
	path := filepath.Join(where.Project, ".claude", "settings.local.json")
	switch {
	case agent == hook.Codex && project:
		path = filepath.Join(where.Project, ".codex", "hooks.json")
	case agent == hook.Codex:
		path = filepath.Join(AgentFolder(where, agent), "hooks.json")
	case !project:
		path = filepath.Join(AgentFolder(where, agent), "settings.json")
	}
	if !filepath.IsAbs(path) {
		return filepath.Join(where.Cwd, path)
	}
	return path
}

// Registration is Picket's handler for one event.
type Registration struct {
	Handler
	Event        string
	Group, Index int
	Intact       bool // it is as init writes it, but perhaps for the binary's path
}

// Registrations returns Picket's handlers in a file, which may be missing.
func Registrations(path, agent string) ([]Registration, error) {
	content, err := readIfPresent(path)
	if err != nil {
		return nil, err
	}
	s, err := parseSettings(path, agent, content)
	if err != nil {
		return nil, err
	}
	return s.registrations(agent), nil
}

func (s *settings) registrations(agent string) (found []Registration) {
	for _, event := range hook.Events(agent) {
		for i := 0; ; i++ {
			value := s.root.Find(fmt.Sprintf("/hooks/%s/%d", event, i))
			if value == nil {
				break
			}
			var g group
			_ = strictjson.Unmarshal(value.Pack(), &g) // one in another form is not Picket's
			for k, handler := range g.Hooks {
				if isHook(handler.Command, agent) {
					found = append(found, Registration{handler, event, i, k, g.Matcher == "" && reflect.DeepEqual(handler, handlerFor(handler.Command))})
				}
			}
		}
	}
	return found
}

// unregister takes Picket's handlers out of an event's list, and reports whether nothing else was in it.
func unregister(list *hujson.Value, agent string) (emptied bool) {
	return drop(list, func(_ string, group *hujson.Value) bool {
		return drop(group.Find("/hooks"), func(_ string, handler *hujson.Value) bool {
			command := handler.Find("/command")
			if command == nil {
				return false
			}
			text, _ := command.Value.(hujson.Literal)
			return isHook(text.String(), agent)
		})
	})
}

// foundEmpty is the line of the connected list which says that a part of a file,
// or its folder, was there before init. Uninstall leaves that, even if it is empty.
func foundEmpty(path, pointer string) string { return path + "\t" + pointer }

const ownFolder = ".."

func (p *Plan) connectHook(path, agent string) error {
	command, err := HookCommand(agent)
	if err != nil {
		return err
	}
	before, err := readIfPresent(path)
	if err != nil {
		return err
	}
	s, err := parseSettings(path, agent, before)
	if err != nil {
		return err
	}
	present := s.registrations(agent)
	p.connects = append(p.connects, path)
	if _, err := os.Stat(filepath.Dir(path)); err == nil && present == nil {
		p.connects = append(p.connects, foundEmpty(path, ownFolder))
	}
	if before != nil && isEmpty(&s.root) {
		p.connects = append(p.connects, foundEmpty(path, ""))
	}
	ensure := func(parent, name, empty string) error {
		value := s.root.Find(parent + "/" + name)
		if value == nil {
			return s.add(parent, name, jsontext.Value(empty))
		}
		if isEmpty(value) {
			p.connects = append(p.connects, foundEmpty(path, parent+"/"+name))
		}
		return nil
	}

	wanted, err := strictjson.Marshal(group{Hooks: []Handler{handlerFor(command)}})
	if err == nil {
		err = ensure("", "hooks", "{}")
	}
	var added []string
	for _, event := range hook.Events(agent) {
		own := slices.DeleteFunc(slices.Clone(present), func(r Registration) bool { return r.Event != event })
		if err != nil || len(own) == 1 && own[0].Intact && own[0].Command == command {
			continue
		}
		if err = ensure("/hooks", event, "[]"); err == nil {
			unregister(s.root.Find("/hooks/"+event), agent)
			err, added = s.add("/hooks/"+event, "", wanted), append(added, event)
		}
	}
	if err != nil {
		return hint.Errorf("%s: %w", path, err).With("mend the file, and run this again")
	}
	if added != nil {
		p.Steps = append(p.Steps, Step{Path: path, After: s.content(), Shown: fmt.Sprintf("under hooks, add to %s:\n%s", strings.Join(added, ", "), wanted)})
	}
	return nil
}

func (p *Plan) disconnectHook(path string) error {
	agent := hook.ClaudeCode
	if filepath.Base(path) == "hooks.json" {
		agent = hook.Codex
	}
	before, err := readIfPresent(path)
	if err != nil || !bytes.Contains(before, []byte(" hook "+agent)) {
		return err
	}
	s, err := parseSettings(path, agent, before)
	if err != nil {
		return err
	}
	tracked := connected(p.dirs)
	added := func(pointer string) bool { return !slices.Contains(tracked, foundEmpty(path, pointer)) }
	emptied := drop(&s.root, func(name string, hooks *hujson.Value) bool {
		return name == "hooks" && drop(hooks, func(event string, list *hujson.Value) bool {
			return unregister(list, agent) && added("/hooks/"+event)
		}) && added("/hooks")
	})
	switch after := s.content(); {
	case emptied && added(""):
		p.Steps = append(p.Steps, Step{Path: path, keepFolder: !added(ownFolder)})
	case !bytes.Equal(before, after):
		p.Steps = append(p.Steps, Step{Path: path, After: after, Shown: "take Picket's hooks out"})
	}
	return nil
}
