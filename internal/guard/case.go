package guard

import (
	"cmp"

	"picket/internal/base/disk"
	"picket/internal/base/strictjson"
	"picket/internal/confine/hosts/known"
	"picket/internal/confine/place"
	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/label"
	"picket/internal/core/rule"
	"picket/internal/core/shell"
	"picket/internal/guard/admit"
	"picket/internal/policy"
	"picket/internal/store"
)

// Case is a call on its way through the gates. They read it, and only the guard changes it.
type Case struct {
	call.Call
	Request Request
	Policy  *policy.Policy
	Actions []action.Action
	Label   label.Label // before the call
	Ruling  rule.Ruling // of the gates that have been heard

	session   *Session
	env       action.Env
	digest    string
	faults    string           // see [history.View]
	arguments *admit.Arguments // as they may be shown
	restored  any              // as the tool must receive them; nil if that is as they were sent
	placement place.Placement
	typed     []string     // the hosts from which it fetches only URLs that the person typed
	stakes    []string     // the work of others that it discards
	learnt    *known.Hosts // nil until they matter

	forgeWrites    []forgeWrite
	projectRemotes *projectRemotes // nil until they matter

	admittedText string // see [Case.shownText]

	opinions    []Opinion
	obligations []Obligation
	watched     bool
}

// newCase works out what a call does. The gates judge what the model wrote, so
// the placeholders for its own values are put back first.
func (s *Session) newCase(request Request) (*Case, error) {
	view, err := s.history.Current()
	if err != nil {
		return nil, err
	}
	scanner, err := s.scannerFor(view.Policy, request)
	if err != nil {
		return nil, err
	}
	c := &Case{
		session: s,
		Request: request,
		Policy:  view.Policy,
		Ruling:  rule.Ruling{Verdict: rule.Allow},
		faults:  view.Faults,
	}
	written, changed := s.admission.RestoreWritten(scanner, request.Input)
	if changed {
		c.Request.Input = written
		c.restored = written
	}
	c.Call = s.Decode(c.Request)
	c.env = s.surroundingsOf(c.Policy, c.Request)
	args, err := strictjson.Marshal(c.Args)
	if err != nil {
		return nil, err
	}
	c.digest = s.guard.Digest([]byte(c.Tool.Name), args)
	c.arguments = admit.NewArguments(scanner, c.Args)
	switch {
	case request.Connection != nil:
		c.Op = call.Other{}
		c.Actions = []action.Action{c.connectionAction()}
	case request.Direct == nil:
		c.Actions = actionsOf(c.Request, c.Op, c.env)
		s.known.Expect(pathsOf(c.Actions)) // so that the call's result meets the values that it can reach
		c.markDotenv(scanner)
		c.Actions = append(c.Actions, c.furtherConnections()...)
		c.addHandOffConnection()
		if err := c.markForge(); err != nil {
			return nil, err
		}
	}
	c.Label, err = s.Label()
	if err != nil {
		return nil, err
	}
	return c, c.markHosts()
}

// Decode reads a request as the session's agent would.
func (s *Session) Decode(request Request) call.Call {
	return s.adapter.Codec.Decode(request.Use, s.originOf(request))
}

func (s *Session) originOf(request Request) call.Origin {
	origin := call.Origin{Cwd: cmp.Or(request.Cwd, s.cwd), Home: s.guard.Dirs.User, Vars: s.env, Exists: disk.Exists}
	if request.Env != nil {
		origin.Vars = request.Env
	}
	return origin
}

func (s *Session) surroundingsOf(current *policy.Policy, request Request) action.Env {
	origin := s.originOf(request)
	return s.surroundings(current, origin.Cwd, origin.Vars)
}

// situation is the session's, wherever the call is made.
func (c *Case) situation() place.Situation {
	if c.Request.Cwd != "" || c.Request.Env != nil {
		return c.session.situation(c.Policy, c.Label)
	}
	return c.session.situationIn(c.env, c.Policy, c.Label)
}

func actionsOf(request Request, op call.Op, env action.Env) []action.Action {
	switch op.(type) {
	case call.Write, call.Edit, call.Patch: // a command could delete the notes wholesale, and no checkpoint holds them
		if request.Notes != nil {
			env = policy.WithNotes(env, request.Notes())
		}
	}
	return shell.Analyze(op, env)
}

// analyze says what a call did, for the admission of its result.
func (s *Session) analyze(made admit.Call) (call.Op, []action.Action) {
	request := Request{Use: made.Use, Cwd: made.Cwd, Env: made.Env}
	op := s.Decode(request).Op
	return op, actionsOf(request, op, s.surroundingsOf(s.Policy(), request))
}

// Declined reports whether the call comes back with an answer that stops it.
func (c *Case) Declined() bool {
	answer := c.Request.Answer
	return answer != nil && !answer.Choice.allows()
}

// text is the command or the patch, which the spans of the actions point into.
func (c *Case) text() string {
	switch op := c.Op.(type) {
	case call.Shell:
		return op.Command
	case call.Patch:
		return op.Text
	}
	return ""
}

// cause names the call in a journal entry.
func (c *Case) cause() store.Entry {
	return store.Entry{
		Call:   c.arguments.Name(c.Request.ID),
		Tool:   c.arguments.Name(c.Tool.Name),
		Digest: c.digest,
	}
}

func (c *Case) entry(resolved resolution) store.Entry {
	if c.Request.Direct != nil {
		return c.directEntry(resolved)
	}
	entry := c.cause()
	entry.Kind = store.KindCall
	entry.Verdict = c.Ruling.Verdict.String()
	entry.Outcome = string(resolved.outcome)
	entry.By = string(resolved.by)
	entry.Sandbox = c.placement.Name
	c.arguments.Record(&entry, c.Op)
	entry.Hosts = c.arguments.Hosts(c.Actions)
	if c.Request.Connection != nil {
		entry.Summary = c.subject()
	}
	entry.Exception = c.proposedLines()
	entry.Held = resolved.outcome == Ask && c.Request.Asking == AskHeld
	if c.interrupts(resolved) {
		entry.Causes = c.causes(entry.Exception)
	}
	for _, objection := range c.Ruling.Objections {
		entry.Rules = append(entry.Rules, store.RuleRef{ID: objection.ID, Place: objection.Place})
	}
	return entry
}

func (c *Case) directEntry(resolved resolution) store.Entry {
	entry := store.Entry{Kind: store.KindSandbox, Outcome: string(resolved.outcome), Sandbox: c.placement.Name}
	if c.interrupts(resolved) {
		entry.Causes = c.causes("")
	}
	if c.text() == "" {
		entry.Summary = "a command that was no tool call"
		return entry
	}
	c.arguments.Record(&entry, c.Op)
	return entry
}

func pathsOf(actions []action.Action) (paths []string) {
	for _, a := range actions {
		paths = append(paths, a.Dir, a.Path)
	}
	return paths
}
