package appa

import (
	"errors"
	"fmt"
	"io"
	"time"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
)

// Hook passes one event in Claude Code's hook format to a runtime.
type Hook struct {
	Client Client
	// Before, if set, runs once the event is read; its error is the event's.
	Before func() error
	// TurnEnd prints no answer and never fails.
	TurnEnd        bool
	Stdout, Stderr io.Writer
}

// Run handles the event on stdin and returns the exit status: 0 or 2.
func (h Hook) Run(stdin io.Reader) int {
	in, err := readHookInput(stdin)
	var output object
	if err == nil {
		output, err = h.answer(in)
	}
	status := 0
	switch {
	case h.TurnEnd:
		return 0
	case err == nil:
	case in.hasRun():
		// An agent applies a replacement only if the hook succeeds.
		output = in.withholding(hint.Text(err))
	default:
		fmt.Fprintln(h.Stderr, "OpenAPPA hook blocked: "+display.Line(hint.Text(err)))
		status = 2
		refusal, refused := errors.AsType[runtimeRefusal](err)
		if !refused {
			return status
		}
		output = object{"error": string(refusal)}
	}
	line, err := strictjson.Marshal(output)
	if err == nil {
		_, err = fmt.Fprintf(h.Stdout, "%s\n", line)
	}
	if err != nil {
		return 2
	}
	return status
}

func (h Hook) answer(in hookInput) (object, error) {
	if h.Before != nil {
		if err := h.Before(); err != nil {
			return nil, err
		}
	}
	e, err := in.event()
	if err != nil || e.Event == "" {
		return object{}, err
	}
	limit := 120 * time.Second
	if h.TurnEnd {
		limit = 30 * time.Second
	}
	r, err := h.Client.post(e, limit)
	if err != nil {
		return nil, err
	}
	return in.output(r)
}
