package handoff

import (
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"picket/internal/confine/handoff/shim"
	"picket/internal/confine/plan"
)

// maxNotes bounds what a command's hand-offs add to its result.
const maxNotes = 5

// Ticket is what the supervisor holds for one admitted command.
type Ticket struct {
	// Memory is for programs to remember things between the calls of one command, under keys of their own types.
	Memory sync.Map

	server  *Server
	socket  *socket
	command *plan.Command
	judge   Judge
	shims   *shims
	token   string
	// handBackToken is what its second sandboxes get. It only has git run confined.
	handBackToken string

	mutex sync.Mutex
	notes []string
}

// Notes returns a sentence for each of the command's hand-offs that was refused, for its result.
func (t *Ticket) Notes() []string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return slices.Clone(t.notes)
}

func (t *Ticket) note(text string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if len(t.notes) < maxNotes && !slices.Contains(t.notes, text) {
		t.notes = append(t.notes, text)
	}
}

// equip shows a command the socket, and gives it shims and a token.
func (t *Ticket) equip(command plan.Command, shimFolder, token string) *plan.Command {
	command.Env = maps.Clone(command.Env)
	command.Env["PATH"] = shimFolder + ":" + searchPath(&command)
	command.Env[shim.TicketVariable] = token + ":" + t.socket.path
	command.Shown = append(slices.Clip(command.Shown),
		plan.Shown{Path: t.server.folder}, plan.Shown{Path: filepath.Dir(t.socket.path)})
	return &command
}

func searchPath(command *plan.Command) string {
	if path := command.Env["PATH"]; path != "" {
		return path
	}
	return "/usr/bin:/bin"
}
