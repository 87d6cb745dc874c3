package daemon

import (
	"fmt"
	"os"

	"picket/internal/agent"
	"picket/internal/agent/all"

	"picket/internal/agent/pi"
	"picket/internal/confine/place"
	"picket/internal/guard/admit"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/core/call"
	"picket/internal/guard"
	"picket/internal/policy"
)

type done struct{}

func (c *connection) dispatch(op string, params jsontext.Value) (any, error) {
	switch {
	case op == "ping":
		return params, nil
	case op == "providers":
		return c.server.providers(), nil
	case op == "hello":
		return with(params, c.hello)
	case !c.greeted:
		return nil, hint.Errorf("%q came before hello", op).With("send hello first")
	case op == "keys":
		return with(params, c.server.checkKeys)
	case op == "wire":
		return done{}, c.server.wire.Follow()
	case op == "open":
		return with(params, c.open)
	case op == "relay":
		return with(params, c.relay)
	case op == "undo":
		return with(params, c.undo)
	case op == "hook":
		return with(params, c.hook)
	case op == "prefix":
		return with(params, c.prefix)
	case c.session == nil:
		return nil, hint.Errorf("%q came before open", op).With("open a session first")
	}

	switch s := c.session; op {
	case "call":
		return with(params, c.call)
	case "done":
		return with(params, s.Done)
	case "returned":
		return with(params, c.returned)
	case "admit":
		return with(params, s.Admission().Admit)
	case "remedy", "turn", "appa":
		return c.dispatchAppa(op, params)
	case "sign":
		return with(params, c.sign)
	case "packs":
		return with(params, func(p packsParams) (done, error) { return done{}, s.SetPacks(p.Packs) })
	case "shell":
		return with(params, func(shell place.Shell) (done, error) { s.SetShell(shell); return done{}, nil })
	case "handoff":
		return with(params, c.handOff)
	case "connect":
		return with(params, c.connect)
	case "failed":
		return with(params, func(failed guard.Failed) (done, error) { return done{}, s.RecordFailure(failed) })
	case "typed":
		return with(params, c.typed)
	case "place":
		return with(params, c.place)
	case "status":
		return with(params, func(p statusParams) (string, error) {
			if p.Short {
				return s.Summary()
			}
			return s.Status(p.Tools, p.Rules)
		})
	case "revoke":
		return s.Revoke()
	case "switch":
		return with(params, func(p switchParams) (done, error) { return done{}, s.Switched(p.On) })
	}
	return nil, hint.Errorf("unknown operation %q", op).With("the extension is newer than the binary: upgrade Picket")
}

type packsParams struct {
	Packs []policy.Pack `json:"packs"`
}

type statusParams struct {
	Tools []call.Tool `json:"tools"`
	Rules bool        `json:"rules"`
	Short bool        `json:"short"`
}

type switchParams struct {
	On bool `json:"on"`
}

// with decodes an operation's parameters and performs it.
func with[Params, Result any](raw jsontext.Value, perform func(Params) (Result, error)) (any, error) {
	var params Params
	if len(raw) > 0 {
		if err := strictjson.Unmarshal(raw, &params); err != nil {
			return nil, fmt.Errorf("the parameters are not readable: %w", err)
		}
	}
	return perform(params)
}

func (c *connection) hello(params helloParams) (Hello, error) {
	outdated := c.server.binary.supersededBy(params.Binary)
	// A restart would cut the replies that are streaming, so it waits for a later hello.
	if outdated && !c.server.mustKeepRunning() && !c.server.wire.IsBusy() {
		return Hello{}, errRestart
	}
	if params.Protocol < 1 || params.Protocol > Protocol {
		return Hello{}, hint.Errorf("the client speaks protocol %d, and this daemon %d", params.Protocol, Protocol).
			With("upgrade Picket, then run `picket stop`")
	}
	c.greeted = true
	return Hello{
		Protocol: Protocol,
		Version:  c.server.Version,
		PID:      os.Getpid(),
		Outdated: outdated,
		Home:     c.server.Dirs.User,
		Policy:   c.server.Dirs.Policy(),
	}, nil
}

// mustKeepRunning reports whether a daemon that started on demand in this one's place
// could fall short: it serves no other machine, and lacks the environment of
// `picket serve`, which may name the database, hold a key or name a proxy.
func (s *server) mustKeepRunning() bool {
	if s.Beside == nil {
		return false
	}
	current := s.guard.UserPolicy()
	mayServe := current.LacksGoodVersion() || current.Egress.Server.Listen != ""
	hasProviders := len(current.Egress.Providers) > 0
	return mayServe || hasProviders || s.guard.Store.InPostgres()
}

// relayParams is an admission for an agent that cannot wait on its own connection.
type relayParams struct {
	Opening guard.Opening `json:"opening"`
	Content admit.Content `json:"content"`
}

func (c *connection) relay(params relayParams) (_ admit.Admission, err error) {
	session := c.server.guard.Live(params.Opening.Session)
	if session == nil {
		if session, err = c.server.guard.Open(params.Opening, adapterFor(params.Opening, nil)); err != nil {
			return admit.Admission{}, err
		}
		defer session.Close()
	}
	return session.Admission().Admit(params.Content)
}

// hook answers nothing where there is no objection.
func (c *connection) hook(request agent.HookRequest) (any, error) {
	adapter, err := all.Find[agent.Hooked](request.Agent)
	if err != nil {
		return nil, err
	}
	return adapter.Answer(c.server.guard, request)
}

func (c *connection) open(opening guard.Opening) (_ done, err error) {
	if c.session != nil {
		return done{}, hint.Errorf("this connection already has a session").With("connect again for another")
	}
	c.session, err = c.server.guard.Open(opening, adapterFor(opening, c.evaluate))
	if err == nil && opening.Agent == pi.ID {
		c.session.StartCheckpoint()
	}
	return done{}, err
}

// adapterFor reads the calls of every client of the socket as Pi's.
func adapterFor(opening guard.Opening, evaluate policy.Evaluator) guard.Adapter {
	version := ""
	if opening.Agent == pi.ID {
		version = opening.Version
	}
	return guard.Adapter{Codec: pi.Adapter{}.Codec(version), Evaluate: evaluate, ReplacesAll: opening.Agent == pi.ID}
}
