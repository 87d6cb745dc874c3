package daemon

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/hint"
	"picket/internal/guard"
	"picket/internal/policy"
)

// Protocol is the version of the socket protocol. It rises only for a change
// that an older client could not ignore.
const Protocol = 1

// request is a line from a client: an operation, or the reply to a callback.
type request struct {
	ID     int64          `json:"id,omitzero"`
	Op     string         `json:"op,omitempty"`
	Params jsontext.Value `json:"params,omitzero"`

	Callback int64  `json:"callback,omitzero"`
	Value    any    `json:"value,omitzero"`
	Thrown   string `json:"thrown,omitempty"`
}

// response is a line from the daemon: an operation's end, or a callback.
type response[Result any] struct {
	ID     int64        `json:"id,omitzero"`
	Result Result       `json:"result,omitzero"`
	Error  *wireError   `json:"error,omitempty"`
	Brief  *guard.Brief `json:"brief,omitempty"` // whenever it has changed

	Callback int64            `json:"callback,omitzero"`
	Function *policy.Function `json:"function,omitempty"`
}

type wireError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Hint    string `json:"hint"`
}

// errRestart tells the client to start its own binary and connect again.
var errRestart = errors.New("the daemon is giving way to a newer binary")

func toWire(err error) *wireError {
	wire := &wireError{Code: "failed", Message: err.Error(), Hint: hint.Of(err)}
	if errors.Is(err, errRestart) {
		wire.Code = "restart"
	}
	if wire.Hint == "" {
		wire.Hint = "run `picket doctor`"
	}
	return wire
}

func (w *wireError) err() error {
	if w.Code == "restart" {
		return errRestart
	}
	return hint.Errorf("%s", w.Message).With("%s", w.Hint)
}

type helloParams struct {
	Protocol int    `json:"protocol"`
	Binary   string `json:"binary,omitempty"` // what the client would start as the daemon
}

// Hello is how the daemon introduces itself.
type Hello struct {
	Protocol int    `json:"protocol"`
	Version  string `json:"version"`
	PID      int    `json:"pid"`
	Outdated bool   `json:"outdated,omitzero"` // it stays although the client's binary supersedes its own
	Home     string `json:"home"`              // the home folder that it protects
	Policy   string `json:"policy"`            // the user's picket.toml that it follows
}
