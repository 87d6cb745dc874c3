package runner

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"picket/internal/base/strictjson"
	"picket/internal/confine/handoff"
	"picket/internal/confine/hosts"
	"picket/internal/confine/plan"
)

// request is one line of input: a command to start, a verdict on one of its
// questions or, without either, the order to kill it.
type request struct {
	ID      int      `json:"id"`
	Run     *Command `json:"run"`
	Verdict *verdict `json:"verdict,omitzero"`
	// Interrupts sends the command SIGINT in place of killing it.
	Interrupts bool `json:"interrupts,omitzero"`
	// HasInput says that the command's input was sent beside this line.
	HasInput bool `json:"hasInput,omitzero"`
	// Explain is answered with one event, like the last of a command.
	Explain *lateOutput `json:"explain,omitzero"`
}

// verdict answers the event with the same question.
type verdict struct {
	Question int    `json:"question"`
	Allowed  bool   `json:"allowed"`
	Reason   string `json:"reason"`
	// Reach is how much of its host an allowed connection may use.
	Reach hosts.Reach `json:"reach,omitzero"`
}

// event is one line of output. A command's last holds Exit or Error.
type event struct {
	ID    int    `json:"id"`
	Data  []byte `json:"data,omitempty"` // of standard output and error
	Exit  *int   `json:"exit,omitempty"`
	Note  string `json:"note,omitempty"` // for the model, with Exit
	Error string `json:"error,omitempty"`

	// Said holds Picket's own lines near the end of the output, with Exit. It goes no further than the [front].
	Said []string `json:"said,omitempty"`

	Failure *plan.Failure `json:"failure,omitzero"` // for the journal, with Exit

	// Question numbers a hand-off or a connection that waits for a verdict; without either, it waits no longer.
	// A background process can ask after its command's last event.
	Question   int               `json:"question,omitzero"`
	HandOff    *handoff.Question `json:"handoff,omitzero"`
	Connection *hosts.Connection `json:"connection,omitzero"`
}

// readRequests returns nil when the input ends.
func readRequests(input io.Reader, requests chan<- request) error {
	lines := strictjson.NewLines(input)
	for {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		var r request
		if err == nil {
			err = strictjson.Unmarshal(line, &r)
		}
		if err != nil {
			return fmt.Errorf("the request is not readable: %w", err)
		}
		requests <- r
	}
}

// eventWriter may be used from several goroutines.
type eventWriter struct {
	mutex  sync.Mutex
	output io.Writer
}

func (w *eventWriter) send(e event) {
	line, _ := strictjson.Marshal(e) // plain data
	w.sendLine(line)
}

func (w *eventWriter) sendLine(line []byte) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	_, _ = w.output.Write(append(slices.Clip(bytes.TrimSpace(line)), '\n')) // if the agent is gone, the input ends too
}
