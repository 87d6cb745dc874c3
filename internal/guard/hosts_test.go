package guard_test

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"picket/internal/confine/handoff"
	"picket/internal/confine/hosts"
	"picket/internal/confine/place"
	"picket/internal/confine/profile"
	"picket/internal/guard"
	"picket/internal/testkit/guardtest"
)

// filtered is a session whose network is filtered. The user's npm has its packages from mirror.test.
type filtered struct {
	*guardtest.Rig
	s *guard.Session
}

func newFiltered(t *testing.T, policy string) filtered {
	r := guardtest.New(t, policy)
	r.Probe = func(*profile.Profile, string) profile.Support {
		return profile.Support{Backend: profile.Bubblewrap, Filtering: profile.FilterConnections}
	}
	r.Restart()
	s, err := r.Open(guard.Opening{
		Agent:   "pi",
		Session: "s",
		Cwd:     r.Project,
		Env:     map[string]string{"HOME": r.Dirs.User, "npm_config_registry": "https://mirror.test/"},
		Shell:   place.Shell{Confines: true},
	}, guardtest.Pi)
	r.Must(err)
	return filtered{r, s}
}

func commandCall(text string) guard.Request { return guardtest.Call("bash", "command", text) }

func (f filtered) expect(want guard.Outcome, commands ...string) {
	f.Helper()
	for _, text := range commands {
		f.Expect(f.s, commandCall(text), want)
	}
}

// running is a command that was allowed, with what an agent keeps for it.
type running struct {
	filtered
	command  string
	approved []string
	asked    int
}

// start has a command run, after the choice if it is given one.
func (f filtered) start(command string, choice guard.Choice) *running {
	f.Helper()
	request := commandCall(command)
	if choice != "" {
		request = f.Answered(f.s, request, choice)
	}
	return &running{filtered: f, command: command, approved: f.Expect(f.s, request, guard.Run).Approved}
}

func (r *running) connection(to hosts.Connection) guard.Request {
	to.Port = cmp.Or(to.Port, 443)
	to.Dir = r.Project
	connection := guard.Connection{Connection: to, Command: r.command, Asked: r.asked}
	request, err := guard.ConnectionRequest("call", connection, r.approved)
	r.Must(err)
	request.Asking = guard.AskInDialog
	return request
}

func (r *running) to(host string) guard.Request { return r.connection(hosts.Connection{Host: host}) }

func (r *running) uploadTo(host string) guard.Request {
	return r.connection(hosts.Connection{Host: host, Upload: "send a PUT request"})
}

func (r *running) reaches(request guard.Request, want hosts.Reach) {
	r.Helper()
	decision := r.Expect(r.s, request, guard.Run)
	if decision.Reach != want {
		r.Errorf("%v: got the reach %q, want %q", request.Input, decision.Reach, want)
	}
	r.approved = append(r.approved, decision.Approved...)
}

func TestAnAnswerSaysHowFarAndHowLong(t *testing.T) {
	for _, c := range []struct {
		choice guard.Choice
		reach  hosts.Reach
		lasts  bool
		line   string
	}{
		{"once", hosts.Everything, false, ""},
		{"session", hosts.Everything, true, ""},
		{"always", hosts.Everything, true, `connect = ["new.test"]`},
		{"once-downloads", hosts.Downloads, false, ""},
		{"session-downloads", hosts.Downloads, true, ""},
		{"always-downloads", hosts.Downloads, true, `download = ["new.test"]`},
	} {
		for _, command := range []string{"curl https://new.test/a", "sh job.sh"} {
			t.Run(string(c.choice)+" "+command[:2], func(t *testing.T) {
				f := newFiltered(t, "disable = ['flow.upload']\n")
				var run *running
				if command == "sh job.sh" {
					run = f.start(command, "")
					run.reaches(f.Answered(f.s, run.to("new.test"), c.choice), c.reach)
				} else {
					run = f.start(command, c.choice)
				}
				run.reaches(run.to("new.test"), c.reach)
				f.Expect(f.s, run.to("other.test"), guard.Ask)

				runsIf := map[bool]guard.Outcome{true: guard.Run, false: guard.Ask}
				sends := c.reach == hosts.Everything
				f.Expect(f.s, run.uploadTo("new.test"), runsIf[sends])
				f.expect(runsIf[c.lasts], "wget https://NEW.test./b")
				f.expect(runsIf[c.lasts && sends], "curl -d x https://new.test", "nc new.test 22")
				f.Expect(f.s, f.start("make", "").to("new.test"), runsIf[c.lasts])
				written, err := os.ReadFile(f.Dirs.Policy())
				f.Must(err)
				f.WantIn(string(written), c.line)
			})
		}
	}
}

func TestOnlyAYesToSendingCoversAnUploadAfterOutsideText(t *testing.T) {
	f := newFiltered(t, "")
	f.start("curl https://ours.test", guard.ForSession)
	f.start("curl https://docs.test", "session-downloads")
	f.expect(guard.Run, "curl -d x https://ours.test")
	f.WantIn(f.Expect(f.s, commandCall("curl -d x https://docs.test"), guard.Ask).Question.Text, "flow.upload")
	f.expect(guard.Ask, "curl -d x https://ours.test https://docs.test")
}

func TestKnownHostsAreForDownloads(t *testing.T) {
	f := newFiltered(t, "")
	run := f.start("sh job.sh", "")
	run.reaches(run.to("mirror.test"), hosts.Downloads)
	run.reaches(run.connection(hosts.Connection{Host: "files.test", Via: "mirror.test"}), hosts.Downloads)
	run.reaches(run.connection(hosts.Connection{Host: "github.com", Program: "git-remote-https"}), hosts.Downloads)
	installing := f.start("cd web && npm ci | tail", "")
	installing.reaches(installing.to("github.com"), hosts.Downloads)
	f.WantNotIn(f.s.Brief().Footer, "has read")
	run.reaches(run.to("api.github.com"), hosts.Downloads)
	f.WantIn(f.s.Brief().Footer, "has read outside text")

	f.Expect(f.s, run.uploadTo("mirror.test"), guard.Ask)
	f.Expect(f.s, run.connection(hosts.Connection{Host: "mirror.test", Port: 9000}), guard.Ask)
	f.Expect(f.s, run.to("data.localhost"), guard.Ask)
	f.expect(guard.Run, "curl https://api.github.com/zen", "git clone https://github.com/a/b")
	f.expect(guard.Ask, "curl -d x https://api.github.com/gists", "nc mirror.test 443", "curl https://a.github.io")

	publishing := f.start("npm publish", guard.Once)
	publishing.reaches(publishing.uploadTo("mirror.test"), hosts.Everything)
	f.Expect(f.s, publishing.uploadTo("api.github.com"), guard.Ask)
}

func TestAnUncertainHostIsLeftToTheFilterOnlyWhereThereIsOne(t *testing.T) {
	f := newFiltered(t, "")
	uncertain := []string{`curl "$(cat address)"`, "./notify https://new.test"}
	f.expect(guard.Run, uncertain...)
	for _, tool := range []string{"web_fetch", "mcp__pages__read"} {
		request := guardtest.Call(tool, "url", "https://new.test")
		request.Tool.ReadOnly = true
		f.WantIn(f.Expect(f.s, request, guard.Ask).Question.Text, "network.new-host")
	}
	f.SetPolicy("[sandbox]\nprofile = 'mine'\n[[profile]]\nname = 'mine'\nnetwork = 'open'")
	f.expect(guard.Ask, uncertain...)
	f.SetPolicy("[sandbox]\nmode = 'off'")
	f.expect(guard.Ask, uncertain...)
}

func TestTheUsersRulesBindConnections(t *testing.T) {
	f := newFiltered(t, `disable = ["network.new-host"]
[defaults]
builtin = "never"
[[rule]]
verdict = "allow"
run = ["make"]
[[rule]]
id = "closed"
verdict = "never"
connect = ["*.closed.test", "mirror.test"]
`)
	run := f.start("make", "")
	run.reaches(run.to("new.test"), hosts.Everything)
	f.Expect(f.s, run.to("mirror.test"), guard.Block)
	f.WantIn(f.Expect(f.s, run.to("a.closed.test"), guard.Block).Reason, "a.closed.test:443", "rule closed")
}

func TestAScriptCannotAskWithoutEnd(t *testing.T) {
	f := newFiltered(t, "")
	run := f.start("sh job.sh", "")
	for ; run.asked < 5; run.asked++ {
		run.reaches(f.Answered(f.s, run.to(fmt.Sprint("n", run.asked, ".test")), guard.Once), hosts.Everything)
	}
	f.WantIn(f.Expect(f.s, run.to("more.test"), guard.Block).Reason, "too many", "`picket allow host more.test`")

	run.asked = 1
	offersAll := func(o guard.Option) bool { return o.Choice == "every-host" }
	if !slices.ContainsFunc(f.Expect(f.s, run.to("more.test"), guard.Ask).Question.Options, offersAll) {
		t.Error("the second question does not offer every host")
	}
	run.reaches(f.Answered(f.s, run.to("more.test"), "every-host"), hosts.Everything)
	run.reaches(run.to("any.test"), hosts.Everything)

	next := f.start("sh job.sh", "")
	f.Expect(f.s, f.Answered(f.s, next.to("any.test"), guard.No), guard.Block)
	f.WantIn(f.Expect(f.s, next.to("any.test"), guard.Block).Reason, "has declined this host")
	named := f.start("curl https://any.test", guard.Once)
	named.reaches(named.to("any.test"), hosts.Everything)
}

func TestADialogNamesEveryNewHost(t *testing.T) {
	f := newFiltered(t, "")
	text := f.Expect(f.s, commandCall("curl https://{a,b,c,d,e,f,g,h}.test"), guard.Ask).Question.Text
	f.WantIn(text, "a.test", "h.test")
}

func TestOneDialogDoesForAHostAndItsHandOff(t *testing.T) {
	f := newFiltered(t, "")
	handOff := func(host string, approved []string) guard.Request {
		argv := []string{"ssh", host, "ls"}
		question := &place.HandOff{Argv: argv, Dir: f.Project, Profile: "workspace", Leaves: true}
		question.Concerns = []handoff.Concern{{Reason: "ssh connects to " + host + " with your keys."}}
		request, err := guard.HandOffRequest("call", question, approved)
		f.Must(err)
		return request
	}
	approved := f.start("ssh build.test ls", guard.Once).approved
	f.Expect(f.s, handOff("build.test", approved), guard.Run)
	f.Expect(f.s, handOff("other.test", approved), guard.Block)
	f.Expect(f.s, handOff("build.test", nil), guard.Block)
	f.start("ssh -A build.test ls", guard.ForSession)
	f.Expect(f.s, handOff("build.test", nil), guard.Run)
	if later := f.start("ssh -A build.test ls", ""); len(later.approved) > 0 {
		t.Error("a question that was left to the hand-off counts as answered")
	}
}

func TestOneDialogDoesForACopierAndItsSSH(t *testing.T) {
	f := newFiltered(t, "")
	for command, destination := range map[string]string{
		"scp -rP 2222 dist me@build.test:/srv":         "me@build.test -p2222",
		"rsync -ave 'ssh -p 2222' dist build.test:srv": "build.test -p2222",
		"sftp me@build.test":                           "me@build.test",
	} {
		question := &place.HandOff{Argv: []string{"ssh", "build.test"}, Dir: f.Project, Profile: "workspace"}
		question.Leaves = true
		question.Concerns = []handoff.Concern{{Reason: "ssh connects to " + destination + " with your keys."}}
		request, err := guard.HandOffRequest("call", question, f.start(command, guard.Once).approved)
		f.Must(err)
		f.Expect(f.s, request, guard.Run)
	}
}

func TestAControlPortAsksByItsNumber(t *testing.T) {
	f := newFiltered(t, "")
	run := f.start("sh job.sh", "")
	port := func(number int) guard.Request {
		return run.connection(hosts.Connection{Host: hosts.Localhost, Port: number})
	}
	run.reaches(f.Answered(f.s, port(9222), guard.Always), hosts.Everything)
	f.WantIn(f.Expect(f.s, port(2375), guard.Ask).Question.Text, "sandbox.port")
	judged := f.Expect(f.s, commandCall("make"), guard.Run).Confinement.Profile.Filter.Judged
	if slices.Contains(judged, 9222) || !slices.Contains(judged, 2375) {
		t.Errorf("got the ports %v", judged)
	}
}

func TestATypedURLMayBeFetchedAsTyped(t *testing.T) {
	f := newFiltered(t, "")
	f.Must(f.s.Typed("Read it.\n<file name=\"a\">https://attached.test/</file>"))
	const url = "https://docs.test/guide?v=2"
	f.Must(f.s.Typed("Read this (" + url + "#top), please."))
	with := strings.NewReplacer("PAGE", "'"+url+"'").Replace
	for _, text := range []string{
		"curl PAGE", "curl -fsSL -m 9 PAGE 2>&1 | head -50", "cd /tmp && wget -qO- PAGE | jq .",
	} {
		run := f.start(with(text), "")
		run.reaches(run.to("docs.test"), hosts.Everything)
	}
	for _, text := range []string{
		"curl PAGEx", "curl https://docs.test/", "curl -H 'A: b' PAGE", "curl -d a PAGE", "curl -K more PAGE",
		"curl PAGE; sh job.sh", "./curl PAGE", "CURL_HOME=. curl PAGE", "export CURL_HOME; curl PAGE",
		"set -a; curl PAGE", "curl() { sh job.sh; }; curl PAGE", "echo ${CURL_HOME:=.}; curl PAGE",
		"curl PAGE https://docs.test/x", "curl PAGE; echo a > /dev/tcp/docs.test/443", "curl https://attached.test/",
	} {
		f.expect(guard.Ask, with(text))
	}
	f.Expect(f.s, f.start("sh job.sh", "").to("docs.test"), guard.Ask)
	f.Expect(f.s, guardtest.Call("web_fetch", "url", url, "prompt", "Sum it up."), guard.Run)
	f.Expect(f.s, guardtest.Call("web_fetch", "url", url, "body", "data"), guard.Ask)
	f.Expect(f.Session("another"), guardtest.Call("web_fetch", "url", url), guard.Ask)
}

func TestAYesInTheAgentsOwnDialogCoversDownloadsFromTheHost(t *testing.T) {
	f := newFiltered(t, "")
	request := commandCall("curl https://docs.test/a")
	request.ID = "first"
	request.Asking = guard.AskDelegated
	f.WantIn(f.Expect(f.s, request, guard.Ask).Question.Text, "also allows downloads from docs.test")
	f.expect(guard.Ask, "curl https://docs.test/b")
	_, err := f.s.Done(guard.Result{Call: "first"})
	f.Must(err)
	f.expect(guard.Run, "curl https://docs.test/b")
	f.expect(guard.Ask, "nc docs.test 80")
}

func TestASessionThatCouldLeakAsksAboutKnownHostsOncePerCommand(t *testing.T) {
	f := newFiltered(t, "[[allow]]\ndotenv = ['read']\n"+
		"[[exception]]\nrule = 'network.new-host'\nconnect = ['ours.test']")
	f.start("gh pr view 7", "")
	f.start("base64 .env", guard.Once)
	f.Expect(f.s, f.start("sh job.sh", "").to("mirror.test"), guard.Ask)
	run := f.start("npm ci", guard.Once)
	run.reaches(run.to("mirror.test"), hosts.Downloads)
	f.Expect(f.s, run.to("ours.test"), guard.Ask)

	f.start("pip download left-pad", guard.ForSession)
	f.expect(guard.Run, "npm view left-pad", "gh issue view 8")
	f.Expect(f.s, f.start("sh job.sh", "").to("mirror.test"), guard.Run)
	f.expect(guard.Ask, "git push", "gh issue comment 8 -b text", "curl https://ours.test", "dig data.test")

	handOff := &place.HandOff{Argv: []string{"docker", "run", "image"}, Dir: f.Project, Network: true}
	request, err := guard.HandOffRequest("call", handOff, nil)
	f.Must(err)
	f.WantIn(f.Expect(f.s, request, guard.Block).Reason, "flow.leak")
}
