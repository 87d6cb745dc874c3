package hook

import "picket/internal/agent"

// Translator is a dialect whose events have names and shapes of their own.
type Translator interface {
	Dialect
	// ReadEvent puts one in the common form. For [Refuse], the request holds nothing but the event.
	ReadEvent(request agent.HookRequest) (Event, error)
}

func eventOf(dialect Dialect, request agent.HookRequest) (Event, error) {
	if translator, ok := dialect.(Translator); ok {
		return translator.ReadEvent(request)
	}
	return readEvent(request.Event)
}

// ReadEvent reads the fields that are common to all agents.
func ReadEvent(text string) (Event, error) { return readEvent(text) }

// Process is the agent, where the system shows it.
type Process struct {
	ID        int // or 0
	Arguments []string
}

// ProcessOf finds the agent, given the process that ran the hook.
func ProcessOf(parent int) Process {
	id, arguments := findAgent(parent)
	return Process{ID: id, Arguments: arguments}
}

// Process is the agent.
func (x Exchange) Process() Process { return ProcessOf(x.parent) }
