package agenttest

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An Event is one line of Pi's output in json or rpc mode.
type Event struct {
	Line   string
	Fields Object
}

func parseEvent(line string) (Event, error) {
	event := Event{Line: strings.TrimSuffix(line, "\n")}
	// JavaScript writes a lone surrogate as an escape, which strict JSON refuses.
	if err := json.Unmarshal([]byte(line), &event.Fields, jsontext.AllowInvalidUTF8(true)); err != nil {
		return event, fmt.Errorf("pi printed %q: %w", line, err)
	}
	return event, nil
}

// Get follows a path of keys into the event. It returns nil if there is none.
func (e Event) Get(path ...string) any {
	var value any = e.Fields
	for _, key := range path {
		object, _ := value.(Object)
		value = object[key]
	}
	return value
}

// Text is the string at a path of keys, or empty.
func (e Event) Text(path ...string) string {
	text, _ := e.Get(path...).(string)
	return text
}

// Type is the event's type.
func (e Event) Type() string { return e.Text("type") }

// uiMethod is the method of an extension's request to the UI, or empty.
func (e Event) uiMethod() string {
	if e.Type() != "extension_ui_request" {
		return ""
	}
	return e.Text("method")
}
