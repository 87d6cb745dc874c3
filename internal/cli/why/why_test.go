package why_test

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"picket/internal/base/strictjson"
	"picket/internal/cli/why"
	"picket/internal/guard"
	"picket/internal/store"
	"picket/internal/testkit/guardtest"
)

type rig struct{ *guardtest.Rig }

func newRig(t *testing.T, policy string) rig { return rig{guardtest.New(t, policy)} }

func bash(command string) guard.Request {
	request := guardtest.Call("bash", "command", command)
	request.Asking = guard.CannotAsk
	return request
}

// decide uses a new guard, which reads the policy afresh.
func (r rig) decide(request guard.Request, want guard.Outcome) store.Entry {
	r.Helper()
	r.Restart()
	r.Expect(r.Session(rand.Text()), request, want)
	var last store.Entry
	for _, entry := range r.Journal() {
		if entry.Kind == store.KindCall {
			last = entry
		}
	}
	return last
}

func (r rig) explainer() *why.Explainer { return why.New(r.UserFiles()) }

func (r rig) wayOf(entry store.Entry) string {
	var parts []string
	for _, step := range r.explainer().Way(entry).Steps {
		parts = append(parts, step.Text, step.Command, step.Lines)
	}
	return strings.Join(parts, "\n")
}

func heredoc() string {
	return "cat > notes.txt <<'END'\n" + strings.Repeat("a line of twenty-five ...\n", 20_000) + "END\n"
}

func TestTheCauseIsKeptAfterALongHeredoc(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ policy, part string }{
		"a built-in rule": {"", "git push --force"},
		"a rule on runs":  {"[[rule]]\nverdict = 'never'\nrun = ['git push']", "git push --force"},
		"a predicate": {
			"[[rule]]\nverdict = 'never'\ntool = 'bash'\nwhen = 'args.command.contains(\"--force\")'",
			"ls && git push --force && ls",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, test.policy)
			entry := r.decide(bash(heredoc()+"ls && git push --force && ls\npwd"), guard.Block)
			cause := r.explainer().Causes(entry)[0]
			if cause.Excerpt == nil || cause.Excerpt.Part != test.part || cause.Excerpt.Line != 20_003 {
				t.Errorf("got the excerpt %+v", cause.Excerpt)
			}
			text, err := strictjson.Marshal(entry)
			r.Must(err)
			if cause.Reason == "" || len(text) > 5000 {
				t.Errorf("got the reason %q, in an entry of %d bytes", cause.Reason, len(text))
			}
		})
	}
}

func TestNoCauseHoldsAPieceOfASecret(t *testing.T) {
	r := newRig(t, "[[rule]]\nverdict = 'ask'\nrun = ['deploy']")
	body := (rand.Text() + strings.ToLower(rand.Text()))[8:44]
	secret := "ghp_" + body
	for padding := 40; padding < 300; padding += 20 { // so that a cut falls into the value
		filler := strings.Repeat("x ", padding/2)
		command := "echo " + secret + " " + filler + "; deploy " + filler + secret + "; echo " + filler + secret
		entry := r.decide(bash(command), guard.Block)
		text, err := strictjson.Marshal(entry)
		r.Must(err)
		for i := range len(body) - 7 {
			if strings.Contains(string(text), body[i:i+8]) {
				t.Fatalf("the entry holds a piece of the secret: %s", text)
			}
		}
		if excerpt := entry.Causes[0].Excerpt; excerpt == nil || !strings.HasPrefix(excerpt.Part, "deploy") {
			t.Fatalf("got the excerpt %+v", excerpt)
		}
	}
}

func TestNoCauseHoldsTheValueOfAVariable(t *testing.T) {
	r := newRig(t, "[[rule]]\nverdict = 'never'\nrun = ['deploy']")
	request := bash("deploy --pin $PIN")
	request.Env = map[string]string{"PIN": "open-sesame"}
	text, err := strictjson.Marshal(r.decide(request, guard.Block))
	r.Must(err)
	if strings.Contains(string(text), "sesame") {
		t.Errorf("got %s", text)
	}
}

func TestAnAllowedCallHasNoCauses(t *testing.T) {
	r := newRig(t, "")
	entry := r.decide(bash("ls"), guard.Run)
	if entry.Causes != nil || why.Interrupts(entry) || r.explainer().Way(entry).Steps != nil {
		t.Errorf("got %+v", entry)
	}
}

func TestAHeldCallIsStopped(t *testing.T) {
	r := newRig(t, "")
	request := bash("git push --force")
	request.Asking = guard.AskHeld
	entry := r.decide(request, guard.Block)
	if fate := why.FateOf(entry); !fate.Stopped || entry.Outcome != "ask" {
		t.Errorf("got %+v for the outcome %q", fate, entry.Outcome)
	}
}

func TestARuleWithNoIDKeepsItsIdentityWhenItMoves(t *testing.T) {
	const policy = "[[rule]]\nverdict = 'never'\nrun = ['deploy']\n"
	r := newRig(t, policy)
	before := r.decide(bash("deploy"), guard.Block)
	r.SetPolicy("\n\n" + policy)
	after := r.decide(bash("deploy"), guard.Block)
	if why.RuleOf(before.Causes[0]) != why.RuleOf(after.Causes[0]) {
		t.Errorf("got two rules: %+v and %+v", before.Causes, after.Causes)
	}
	r.WantIn(r.explainer().Name(before, before.Causes[0]), "the rule at ", "picket.toml:3:")
}

func TestAWayIsNotOfferedOnceAWiderOneIsInForce(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ command, policy string }{
		"a domain": {"curl https://docs.example.com", "[[allow]]\ndownload = ['*.example.com']"},
		"a host": {
			"curl https://docs.example.com", "[[exception]]\nrule = 'network.new-host'\nconnect = ['*.example.com']",
		},
		"a disabled rule": {"curl https://docs.example.com", "disable = ['network.new-host']"},
		"a folder": {
			"echo > /srv/notes/a.txt", "[[allow]]\nwrite = ['/srv/notes/**']",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "")
			entry := r.decide(bash(test.command), guard.Block)
			r.WantIn(r.wayOf(entry), "picket allow ")
			r.SetPolicy(test.policy)
			r.decide(bash(test.command), guard.Run)
			if way := r.explainer().Way(entry); !way.Allowed {
				t.Errorf("got %+v", way)
			}
		})
	}
}

func TestAnOwnRuleIsNarrowedByItsExceptKey(t *testing.T) {
	const policy = "[[rule]]\nverdict = 'ask'\nrun = ['deploy']\n"
	r := newRig(t, policy)
	entry := r.decide(bash("deploy staging"), guard.Block)
	step := r.explainer().Way(entry).Steps[0]
	r.WantIn(step.Text, "Add this line")
	r.SetPolicy(policy + step.Lines)
	r.decide(bash("deploy staging"), guard.Run)

	entry = r.decide(bash("deploy preview"), guard.Block)
	step = r.explainer().Way(entry).Steps[0]
	r.WantIn(step.Text, "in the place of its except key")
	r.SetPolicy(policy + step.Lines)
	r.decide(bash("deploy staging && deploy preview"), guard.Run)
	r.decide(bash("deploy production"), guard.Block)
}

func TestNothingIsOfferedThatWouldNotDo(t *testing.T) {
	r := newRig(t, "")
	entry := r.decide(bash("git push --force; $(cat program)"), guard.Block)
	way := r.wayOf(entry)
	if strings.Contains(way, "picket allow") || !strings.Contains(way, "No line of policy") {
		t.Errorf("got %s", way)
	}
}

func TestANeverRuleGetsNothingToApply(t *testing.T) {
	r := newRig(t, "[[rule]]\nverdict = 'never'\nrun = ['deploy']\n")
	for _, command := range []string{"deploy", "cat ~/.ssh/id_ed25519", "picket trust"} {
		entry := r.decide(bash(command), guard.Block)
		way := r.explainer().Way(entry)
		if way.Allowed || way.Steps[0].Command+way.Steps[0].Lines != "" || r.explainer().Edit(entry) != nil {
			t.Errorf("%s: got %+v", command, way)
		}
		r.WantIn(r.wayOf(entry), "do it yourself")
	}
}

func TestAnEntryOfAnEarlierReleaseIsExplained(t *testing.T) {
	r := newRig(t, "")
	entry := r.decide(bash("git push --force"), guard.Block)
	reason := entry.Causes[0].Reason
	entry.Causes = nil
	r.WantIn(r.explainer().Causes(entry)[0].Reason, reason)
	_, err := r.explainer().Edit(entry).Apply(func([]byte) error { return nil })
	r.Must(err)
	text, err := os.ReadFile(r.Dirs.Policy())
	r.Must(err)
	r.WantIn(string(text), `run = ["git push --force"]`, "exact = true")
}

func TestSubject(t *testing.T) {
	t.Parallel()
	for command, want := range map[string]string{
		"ls -l":                             "ls -l",
		"# picket: outside\nnpm link":       "npm link",
		"\n# one\r\n  # two\nmake\nmake db": "make …",
		"# only a comment":                  "# only a comment",
	} {
		args, _ := strictjson.Marshal(map[string]string{"command": command})
		if got := why.Subject(store.Entry{Args: args}); got != want {
			t.Errorf("%q: got %q, want %q", command, got, want)
		}
	}
}

func TestOnlyTheNewestPartOfALongJournalIsLookedAt(t *testing.T) {
	r := newRig(t, "")
	stop := r.decide(bash("git push --force"), guard.Block)
	where := r.UserFiles()
	where.Project = stop.Project
	latest := func() (limit string, found bool) {
		recent, err := why.FindRecent(r.Store)
		r.Must(err)
		_, found, err = why.ProjectAt(where).Latest(r.Store, recent, func(store.Entry) bool { return false })
		r.Must(err)
		return recent.Limit(), found
	}
	if limit, found := latest(); limit != "" || !found {
		t.Errorf("in a short journal: got %q and %t", limit, found)
	}
	r.Must(r.Record(store.Change{Entries: make([]store.Entry, 50_000)}))
	if limit, found := latest(); limit == "" || found {
		t.Errorf("in a long journal: got %q and %t", limit, found)
	}
}
