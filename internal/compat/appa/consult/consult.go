// Package consult reaches the externals of an appa.toml: by URL, by command,
// or built in. A [Client] is the [flow.Externals] of one session. Every consult
// is bounded in time and size, and any failure is no answer.
package consult

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/hint"
	"picket/internal/compat/appa/external"
	"picket/internal/compat/appa/flow"
)

// Client consults the components of Config.
type Client struct {
	Config *external.Config
	// Env is the session's environment: commands run in it, and tokens come from it.
	Env []string
	// Trusted, if set, is asked before each command and URL, which it can forbid.
	Trusted func() bool
	// Offline forbids every command and URL. Builtins still answer.
	Offline bool
}

// Ready implements [flow.Externals].
func (c Client) Ready(kind, name string) error {
	binding, bound := c.Config.Bindings[external.Key{Kind: kind, Name: name}]
	switch {
	case !bound:
		return errors.New("it has no binding under [externals]")
	case binding.Builtin != "" && !external.Supports(kind, binding.Builtin):
		return fmt.Errorf("its builtin %q is not supported by Picket; bind it to a url or a command", binding.Builtin)
	case binding.ReachesOut() && c.Offline:
		return errors.New("`picket check` runs no command and calls no URL")
	case binding.ReachesOut() && c.Trusted != nil && !c.Trusted():
		return errors.New("the project's policy may not run a command or call a URL until the user runs `picket trust`")
	case c.lacksToken(binding):
		return fmt.Errorf("its token_env %s is not set", binding.TokenEnv)
	}
	return nil
}

// CheckTokens reports a URL binding whose token is not in the environment.
func (c Client) CheckTokens() error {
	for key, binding := range c.Config.Bindings {
		if c.lacksToken(binding) {
			return hint.Errorf("%s, the token_env of %s, is not set", binding.TokenEnv, key.Name).
				With("export it, or remove token_env")
		}
	}
	return nil
}

func (c Client) lacksToken(binding external.Binding) bool {
	return binding.URL != "" && binding.TokenEnv != "" && c.getenv(binding.TokenEnv) == ""
}

func (c Client) getenv(name string) string {
	for _, variable := range c.Env {
		if value, found := strings.CutPrefix(variable, name+"="); found {
			return value
		}
	}
	return ""
}

// Consult implements [flow.Externals].
func (c Client) Consult(request flow.Request) (jsontext.Value, error) {
	if err := c.Ready(request.Kind, request.Name); err != nil {
		return nil, err
	}
	binding := c.Config.Bindings[external.Key{Kind: request.Kind, Name: request.Name}]
	if !binding.ReachesOut() {
		answer, err := answerLocally(binding, request)
		if err != nil {
			return nil, err
		}
		return json.Marshal(answer)
	}
	body, err := json.Marshal(struct {
		Version int `json:"version"`
		flow.Request
	}{1, request}, json.Deterministic(true))
	if err != nil {
		return nil, errors.New("the request is not valid UTF-8")
	}
	ctx, cancel := context.WithTimeout(context.Background(), c.Config.Timeout)
	defer cancel()
	send := c.run
	if binding.URL != "" {
		send = c.post
	}
	raw, err := send(ctx, binding, body)
	if err != nil && ctx.Err() != nil {
		return nil, fmt.Errorf("it took longer than timeout_ms, %v", c.Config.Timeout)
	} else if err != nil {
		return nil, err
	}
	var reply struct {
		Version int            `json:"version"`
		Answer  jsontext.Value `json:"answer"`
	}
	err = json.Unmarshal(raw, &reply, json.RejectUnknownMembers(true))
	if err != nil || reply.Version != 1 || reply.Answer == nil {
		return nil, errors.New(`its reply is not {"version":1,"answer":...}`)
	}
	return reply.Answer, nil
}

// StandIn is the externals of a replay: every authority approves and every
// sanitizer returns its input. The rest really run.
type StandIn struct{ Client }

// Ready implements [flow.Externals].
func (s StandIn) Ready(kind, name string) error {
	if kind == flow.KindAuthority || kind == flow.KindSanitizer {
		return nil
	}
	return s.Client.Ready(kind, name)
}

// Consult implements [flow.Externals].
func (s StandIn) Consult(request flow.Request) (jsontext.Value, error) {
	switch request.Kind {
	case flow.KindAuthority:
		return json.Marshal(approval())
	case flow.KindSanitizer:
		return json.Marshal(map[string]any{"body": request.Artifact["body"]})
	}
	return s.Client.Consult(request)
}
