package prefix

import (
	"slices"

	"golang.org/x/term"

	"picket/internal/confine/handoff/shim"
	"picket/internal/confine/runner"
)

// Only the hook after a call sees what a command wrote to its terminal. The
// daemon brings that here, since the keeper knows the command's limits.

// unexplained is a call whose command has ended with its output unseen.
type unexplained struct {
	call    string
	explain func(output string) (note string, err error)
}

// isExplainedLater reports whether a hook will bring the command's output.
func (c *command) isExplainedLater() bool {
	return c.HookBringsOutput && c.input != nil && term.IsTerminal(int(c.input.Fd()))
}

func (h *host) keepUnexplained(ended unexplained) {
	h.keeping.Lock()
	defer h.keeping.Unlock()
	h.unexplained = append(h.unexplained, ended)
	h.unexplained = slices.Delete(h.unexplained, 0, max(0, len(h.unexplained)-runner.MaxUnexplained))
}

func (h *host) takeUnexplained(call string) (_ unexplained, found bool) {
	h.keeping.Lock()
	defer h.keeping.Unlock()
	for i, ended := range slices.Backward(h.unexplained) {
		if ended.call == call {
			h.unexplained = slices.Delete(h.unexplained, i, i+1)
			return ended, true
		}
	}
	return unexplained{}, false
}

// explain answers a request whose arguments are a call and its output. The message is the note for the model.
func (h *host) explain(request shim.Request) shim.Reply {
	ended, found := h.takeUnexplained(request.Args[0])
	if !found || len(request.Args) != 2 {
		return shim.Reply{}
	}
	note, _ := ended.explain(request.Args[1]) // the result is whole without a note
	return shim.Reply{Message: note}
}
