package setup

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"picket/internal/base/strictjson"
)

// Hooks is Picket's part of an agent's settings.
type Hooks struct {
	Agent  string // its id
	Events []string
	// Handler is registered for each event, with Picket's command in it.
	Handler Handler
	// RejectsByteOrderMark says that the agent cannot read a file that starts with one.
	RejectsByteOrderMark bool
	// AllowsComments says that the agent reads JSON with comments.
	AllowsComments bool
	// Fallback follows the command, for an agent that goes on if a hook fails.
	Fallback string
	// ShowsStatus adds Picket's status line to a file that has none.
	ShowsStatus bool
}

// Handler is one command hook in an agent's settings.
type Handler struct {
	Type      string         `json:"type"`
	Command   string         `json:"command"`
	Timeout   float64        `json:"timeout"`
	OnFailure string         `json:"onFailure,omitempty"`
	Other     map[string]any `json:",embed"` //nolint:staticcheck // it knows this option by its former name
}

type group struct {
	Matcher string    `json:"matcher,omitempty"`
	Hooks   []Handler `json:"hooks"`
}

// Registration is Picket's handler for one event.
type Registration struct {
	Handler
	Event        string
	Group, Index int
	Intact       bool // it is as init writes it, but perhaps for the binary's path
}

func (h Hooks) handlerFor(command string) Handler {
	handler := h.Handler
	handler.Command = command
	return handler
}

func (h Hooks) arguments() string { return " hook " + h.Agent }

// Command is what init registers.
func (h Hooks) Command() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	return Quote(self) + h.arguments() + h.Fallback, nil
}

// OwnHandler is the handler that init registers for each event.
func (h Hooks) OwnHandler() (Handler, error) {
	command, err := h.Command()
	return h.handlerFor(command), err
}

// isOwn also knows the command of a Picket that was installed elsewhere.
func (h Hooks) isOwn(command string) bool {
	own, _ := h.Command()
	program, ok := strings.CutSuffix(command, h.arguments()+h.Fallback)
	return ok && (command == own || strings.HasPrefix(filepath.Base(program), "picket"))
}

// Registrations returns Picket's handlers in a file, which may be missing.
func (h Hooks) Registrations(path string) ([]Registration, error) {
	content, err := ReadIfPresent(path)
	if err != nil {
		return nil, err
	}
	s, err := h.parse(path, content)
	if err != nil {
		return nil, err
	}
	return h.registrationsIn(s), nil
}

func (h Hooks) registrationsIn(s *settings) (found []Registration) {
	for _, event := range h.Events {
		for i := 0; ; i++ {
			value := s.root.Find(fmt.Sprintf("/hooks/%s/%d", event, i))
			if value == nil {
				break
			}
			var g group
			_ = strictjson.Unmarshal(withoutComments(*value), &g) // one in another form is not Picket's
			for k, handler := range g.Hooks {
				if h.isOwn(handler.Command) {
					intact := g.Matcher == "" && reflect.DeepEqual(handler, h.handlerFor(handler.Command))
					found = append(found, Registration{handler, event, i, k, intact})
				}
			}
		}
	}
	return found
}

// unregister takes Picket's handlers out of an event's list, and reports whether nothing else was in it.
func (h Hooks) unregister(list *hujson.Value) (emptied bool) {
	return drop(list, func(_ string, group *hujson.Value) bool {
		return drop(group.Find("/hooks"), func(_ string, handler *hujson.Value) bool {
			return h.isOwn(commandOf(handler))
		})
	})
}

// foundEmpty is the line of the connected list which says that a part of a file,
// or its folder, was there before init. Uninstall leaves that, even if it is empty.
func foundEmpty(path, pointer string) string { return path + "\t" + pointer }

const ownFolder = ".."

// Connect plans to register the hooks in a file.
func (h Hooks) Connect(plan *Plan, path string) error {
	command, err := h.Command()
	if err != nil {
		return err
	}
	wanted, err := strictjson.Marshal(group{Hooks: []Handler{h.handlerFor(command)}})
	if err != nil {
		return err
	}
	before, err := ReadIfPresent(path)
	if err != nil {
		return err
	}
	s, err := h.parse(path, before)
	if err != nil {
		return err
	}

	present := h.registrationsIn(s)
	plan.Track(path)
	if _, err := os.Stat(filepath.Dir(path)); err == nil && present == nil {
		plan.Track(foundEmpty(path, ownFolder))
	}
	if before != nil && isEmpty(&s.root) {
		plan.Track(foundEmpty(path, ""))
	}
	if err := s.ensure(plan, "", "hooks", "{}"); err != nil {
		return unmendable(path, err)
	}
	var added []string
	for _, event := range h.Events {
		if isRegisteredOnce(present, event, command) {
			continue
		}
		if err := h.register(plan, s, event, wanted); err != nil {
			return unmendable(path, err)
		}
		added = append(added, event)
	}
	var does, changes []string
	if added != nil {
		does = append(does, "hooks")
		changes = append(changes, fmt.Sprintf("under hooks, add to %s:\n%s", strings.Join(added, ", "), wanted))
	}
	if h.lacksStatusLine(s, command) {
		line, err := h.setStatusLine(s, command)
		if err != nil {
			return unmendable(path, err)
		}
		does = append(does, "a status line")
		changes = append(changes, "set statusLine, since you have none of your own:\n"+line)
	}
	if changes != nil {
		plan.Steps = append(plan.Steps, Step{
			Path: path, After: s.content(), Does: "add " + strings.Join(does, ", "), Shown: strings.Join(changes, "\n"),
		})
	}
	return nil
}

func isRegisteredOnce(present []Registration, event, command string) bool {
	own := slices.DeleteFunc(slices.Clone(present), func(r Registration) bool { return r.Event != event })
	return len(own) == 1 && own[0].Intact && own[0].Command == command
}

func (h Hooks) register(plan *Plan, s *settings, event string, wanted jsontext.Value) error {
	if err := s.ensure(plan, "/hooks", event, "[]"); err != nil {
		return err
	}
	h.unregister(s.root.Find("/hooks/" + event))
	return s.add("/hooks/"+event, "", wanted)
}

// ensure adds an empty member to an object that lacks it.
func (s *settings) ensure(plan *Plan, parent, name, empty string) error {
	value := s.root.Find(parent + "/" + name)
	if value == nil {
		return s.add(parent, name, jsontext.Value(empty))
	}
	if isEmpty(value) {
		plan.Track(foundEmpty(s.path, parent+"/"+name))
	}
	return nil
}

// Disconnect plans to take the hooks out of a file, with all that init added for them.
func (h Hooks) Disconnect(plan *Plan, path string) error {
	before, err := plan.Read(path)
	if err != nil || !bytes.Contains(before, []byte(h.arguments())) {
		return err
	}
	s, err := h.parse(path, before)
	if err != nil {
		return err
	}
	lines := plan.listLines()
	added := func(pointer string) bool { return !slices.Contains(lines, foundEmpty(path, pointer)) }
	dropsEvent := func(event string, list *hujson.Value) bool { return h.unregister(list) && added("/hooks/"+event) }
	emptied := drop(&s.root, func(name string, hooks *hujson.Value) bool {
		if h.isOwnStatusLine(name, hooks) {
			return true
		}
		return name == "hooks" && drop(hooks, dropsEvent) && added("/hooks")
	})

	after := s.content()
	switch {
	case emptied && added(""):
		step := Step{Path: path}
		if added(ownFolder) {
			step.Folders = 1
		}
		plan.Steps = append(plan.Steps, step)
	case !bytes.Equal(before, after):
		plan.Steps = append(plan.Steps, Step{Path: path, After: after, Does: "take Picket out"})
	}
	return nil
}
