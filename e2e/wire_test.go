package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/strictjson"
	"picket/internal/guard"
	"picket/internal/serve/daemon"
	"picket/internal/testkit/agenttest"
)

// A wire speaks the socket protocol to the real daemon, for tests that need
// more sessions or more speed than real agents give.
type wire struct {
	net.Conn
	lines *strictjson.Lines
}

// A refusal is the daemon's own error, as opposed to a lost connection.
type refusal struct {
	Message string `json:"message"`
	Hint    string `json:"hint"`
}

func (r *refusal) Error() string { return r.Message + "; " + r.Hint }

// connect opens a session, by default in the project. It starts no daemon.
func (w world) connect(opening guard.Opening) (*wire, error) {
	conn, err := net.Dial("unix", w.socket())
	if err != nil {
		return nil, err
	}
	c := &wire{conn, strictjson.NewLines(conn)}
	opening.Agent = "wire"
	opening.Cwd = cmp.Or(opening.Cwd, w.Project)
	if err = c.do("hello", object{"protocol": daemon.Protocol}, nil); err == nil {
		err = c.do("open", opening, nil)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return c, nil
}

// session is a connection that must open, and lasts as long as the test.
func (w world) session(id string) *wire {
	w.tb.Helper()
	c, err := w.connect(guard.Opening{Session: id, Env: w.Env})
	w.must(err)
	w.tb.Cleanup(func() { c.Close() })
	return c
}

func (c *wire) do(op string, params, result any) error {
	line, err := strictjson.Marshal(object{"id": 1, "op": op, "params": params})
	if err != nil {
		return err
	}
	return c.exchange(append(line, '\n'), result)
}

func (c *wire) exchange(line []byte, result any) error {
	if err := c.SetDeadline(time.Now().Add(agenttest.Patience)); err != nil {
		return err
	}
	// The daemon may refuse a line, and hang up, before it has all been sent.
	_, unsent := c.Write(line)
	answer, err := c.lines.Next()
	if err != nil {
		return errors.Join(unsent, err)
	}
	var reply struct {
		Result jsontext.Value `json:"result"`
		Error  *refusal       `json:"error"`
	}
	switch err := strictjson.Unmarshal(answer, &reply); {
	case err != nil:
		return fmt.Errorf("%.100s: %w", answer, err)
	case reply.Error != nil:
		return reply.Error
	case result == nil:
		return nil
	}
	return strictjson.Unmarshal(reply.Result, result)
}

func (c *wire) call(id string, call agenttest.Call) (decision guard.Decision, err error) {
	err = c.do("call", object{"call": id, "tool": object{"name": call.Tool}, "input": call.Args}, &decision)
	return decision, err
}
