package cli

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"picket/internal/agent/pi"
	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/compat/appa/gate"
	"picket/internal/confine/place"
	"picket/internal/confine/runner"
	"picket/internal/core/call"
	"picket/internal/core/rule"
	"picket/internal/guard"
	"picket/internal/guard/status"
	"picket/internal/policy"
	"picket/internal/store"
)

// checker takes calls down the daemon's own path, with a store that keeps nothing.
type checker struct {
	guard     *guard.Guard
	opening   guard.Opening
	sessions  map[string]*guard.Session
	approving map[string]bool // the sessions in which a line has approved for the session
	warned    bool
}

func newChecker(cwd, policyFile string) (*checker, error) {
	where, err := here()
	if err != nil {
		return nil, err
	}
	if cwd != "" {
		if where.Cwd, err = existing(cwd, "--cwd"); err != nil {
			return nil, err
		}
		where.Project = home.Project(where.Cwd)
	}
	if policyFile != "" {
		if where.UserFile, err = existing(policyFile, "--policy"); err != nil {
			return nil, err
		}
	}
	current := policy.Watch(where).Current()
	for _, advice := range current.Advice() {
		warn("%s", advice)
	}
	for _, file := range current.Files {
		if file.FailsToLoad() {
			warn("%s", status.DescribeFault(file))
		}
		if len(file.Ignored) > 0 && file.State == policy.Untrusted {
			warn("%s applies only where it tightens, until `picket trust`", file.Path)
		}
	}
	db, err := store.OpenMemory()
	if err != nil {
		return nil, err
	}
	opening := guard.Opening{
		Agent:   "check",
		Cwd:     where.Cwd,
		PiAgent: where.PiAgent,
		Env:     home.Environment(),
		Shell:   place.Shell{Confines: true},
	}
	if err := gate.OfferHere(&opening); err != nil {
		return nil, err
	}
	g := guard.New(guard.Config{
		Dirs:     where.Dirs,
		UserFile: where.UserFile,
		Store:    db,
		Probe:    runner.Probe,
		Plugins:  []guard.OpenPlugin{gate.Plugin(gate.Options{Offline: true})},
	})
	return &checker{
		guard:     g,
		opening:   opening,
		sessions:  map[string]*guard.Session{},
		approving: map[string]bool{},
	}, nil
}

func existing(path, flag string) (string, error) {
	if _, err := os.Stat(path); err != nil {
		return "", hint.Errorf("%w", err).With("check the path given to %s", flag)
	}
	return filepath.Abs(path)
}

// check gives a line without a session one of its own.
func (c *checker) check(line checkLine) (guard.Decision, error) {
	session := c.sessions[line.Session]
	if session == nil {
		opening := c.opening
		opening.Session = rand.Text()
		var err error
		adapter := guard.Adapter{Codec: pi.Codec{}, ReplacesAll: true}
		if session, err = c.guard.Open(opening, adapter); err != nil {
			return guard.Decision{}, err
		}
		c.warnOfAppa(session)
		if line.Session == "" {
			defer session.Close()
		} else {
			c.sessions[line.Session] = session
		}
	}
	use := call.Use{Tool: call.Tool{Name: line.Tool, ReadOnly: line.ReadOnlyHint}, Input: line.Input}
	choice := guard.Choice(line.Approve)
	decision, err := rehearse(session, guard.Request{Use: use}, choice)
	if c.approving[line.Session] && decision.Outcome == guard.Run {
		decision.Verdict = rule.Allow // nobody would be asked
	}
	if choice == guard.ForSession {
		c.approving[line.Session] = true
	}
	return decision, err
}

// warnOfAppa tells once what is amiss with an appa.toml. A refusal says less, since the model reads it.
func (c *checker) warnOfAppa(session *guard.Session) {
	if c.warned {
		return
	}
	c.warned = true
	var brief guard.Brief
	appa, _ := guard.PluginOf[*gate.Session](session) // it is among the plugins
	appa.Brief(&brief)
	for _, warning := range brief.Warnings {
		warn("%s", warning)
	}
}

// rehearse takes a call through a session as if it ran, so that it bears on the
// calls after it. It returns the first decision, whether or not a choice answers an ask.
func rehearse(session *guard.Session, request guard.Request, choice guard.Choice) (guard.Decision, error) {
	request.ID = rand.Text()
	request.Asking = guard.AskInDialog
	first, err := session.Decide(request)
	last := first
	if err == nil && first.Outcome == guard.Ask && choice != "" {
		request.Answer = &guard.Answer{Question: first.Question.ID, Choice: choice}
		last, err = session.Decide(request)
	}
	if err != nil || last.Outcome != guard.Run {
		return first, err
	}
	result := guard.Result{Call: request.ID, Tool: request.Tool.Name}
	if last.Watch {
		result.Text = new("")
	}
	_, err = session.Done(result)
	return first, err
}
