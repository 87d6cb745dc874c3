package place_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"picket/internal/base/home"
	"picket/internal/confine/place"
	"picket/internal/confine/profile"
	"picket/internal/guard"
	"picket/internal/policy"
	"picket/internal/testkit/guardtest"
)

type rig struct{ *guardtest.Rig }

func newRig(t *testing.T, policy string) *rig { return &rig{guardtest.New(t, policy)} }

// confinedRig has a repository, a few secrets, and a machine on which backend works.
func confinedRig(t *testing.T, policy string, backend profile.Backend) *rig {
	r := newRig(t, policy)
	r.Probe = func(*profile.Profile, string) profile.Support {
		return profile.Support{
			Backend: backend,
			Reason:  map[bool]string{true: "bubblewrap is not installed"}[backend != profile.Bubblewrap],
		}
	}
	r.Restart()
	for name, text := range map[string]string{
		".env":                "A=1",
		".gitignore":          ".env",
		"notes.md":            "text",
		"api/main.c":          "",
		"../.aws/credentials": "text",
	} {
		r.Must(home.WriteFile(filepath.Join(r.Project, name), []byte(text), 0o600))
	}
	r.shell("git init -q; ln -s ../.aws/credentials link")
	return r
}

func (r *rig) shell(script string) {
	r.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir, command.Env = r.Project, []string{"PATH=/usr/bin:/bin", "HOME=" + r.Dirs.User}
	if out, err := command.CombinedOutput(); err != nil {
		r.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (r *rig) confining(id, parent string, packs ...policy.Pack) *guard.Session {
	r.Helper()
	env := map[string]string{"HOME": r.Dirs.User, "PATH": r.Project + "/bin:/usr/bin:/bin", "API_TOKEN": "short"}
	s, err := r.Open(guard.Opening{
		Agent:   "pi",
		Session: id,
		Parent:  parent,
		Cwd:     r.Project,
		Env:     env,
		Packs:   packs,
		Shell:   place.Shell{Confines: true},
	}, guardtest.Pi)
	r.Must(err)
	return s
}

func (r *rig) suspicious() *guard.Session {
	s := r.confining("suspicious", "")
	r.Expect(s, command("gh pr view 7"), guard.Run)
	r.hideDotenv(s)
	return s
}

// hideDotenv says no, if the session asks whether programs may read dotenv files.
func (r *rig) hideDotenv(s *guard.Session) {
	decision, err := s.Decide(command("make"))
	r.Must(err)
	if decision.Outcome == guard.Ask {
		r.Expect(s, r.Answered(s, command("make"), guard.No), guard.Run)
	}
}

func command(text string) guard.Request { return guardtest.Call("bash", "command", text) }

// places checks that each command runs unasked, and where.
func (r *rig) places(s *guard.Session, want string, commands ...string) {
	r.Helper()
	for _, text := range commands {
		decision, err := s.Decide(command(text))
		r.Must(err)
		confined := want != "" && want != "outside" && want != "unavailable"
		if decision.Outcome != guard.Run || decision.Sandbox != want || (decision.Confinement != nil) != confined {
			r.Errorf("%s: got %s in %q, want a run in %q", text, decision.Outcome, decision.Sandbox, want)
		}
	}
}

// keepsIn checks that no command leaves the sandbox unasked.
func (r *rig) keepsIn(s *guard.Session, commands ...string) {
	r.Helper()
	for _, text := range commands {
		decision, err := s.Decide(command(text))
		if r.Must(err); decision.Outcome == guard.Run && decision.Confinement == nil {
			r.Errorf("%s runs outside unasked", text)
		}
	}
}

func TestTheProfileFollowsTheLabelAndTheMachine(t *testing.T) {
	for _, c := range []struct {
		mode        string
		filtering   profile.Filtering
		usual, last string // the profiles, before and after the session could leak
		footer      string // at first
	}{
		{"auto", profile.FilterConnections, "workspace", "workspace", "sandbox: workspace"},
		{"auto", profile.FilterByProxy, "workspace", "workspace", "sandbox: workspace, network by proxy"},
		{"auto", "", "workspace", "offline", "sandbox: workspace, network open"},
		{"always", "", "workspace", "offline", "sandbox: workspace, network open"},
		{"off", profile.FilterConnections, "", "", "on"},
	} {
		t.Run(c.mode+"-"+string(c.filtering), func(t *testing.T) {
			r := confinedRig(t, "[sandbox]\nmode = '"+c.mode+"'", profile.Bubblewrap)
			r.Probe = func(*profile.Profile, string) profile.Support {
				return profile.Support{Backend: profile.Bubblewrap, Filtering: c.filtering}
			}
			r.Restart()
			s := r.confining("s", "")
			if footer := s.Brief().Footer; !strings.HasSuffix(footer, c.footer) {
				t.Errorf("got the footer %q", footer)
			}
			first := r.Expect(s, command("python build.py"), guard.Run).Confinement
			if first != nil && first.Profile.Filtered() != (c.filtering != "") {
				t.Errorf("got the filter %v", first.Profile.Filter)
			}
			r.places(s, c.usual, "python build.py", "gh pr view 7")
			r.hideDotenv(s)
			r.places(s, c.usual, "python build.py")
			r.Approve(s, command("base64 .env"), guard.Once)
			r.places(s, c.last, "python build.py")
			if journal := r.Journal(); journal[len(journal)-1].Sandbox != c.last {
				t.Errorf("got %+v", journal[len(journal)-1])
			}
		})
	}
}

func TestAnAgentThatConfinesNothingIsNotAsked(t *testing.T) {
	r := confinedRig(t, "[sandbox]\nmode = 'always'", profile.Bubblewrap)
	r.places(r.Session("s"), "", "gh pr view 7", "docker ps", profile.OutsideRequest+"\nls")
}

func TestWhatIsHandedOffLeavesTheCommandConfined(t *testing.T) {
	r := confinedRig(t, "", profile.Bubblewrap)
	r.places(r.suspicious(), "workspace", "git push -u origin main 2>&1 | tail -5", "pytest && git push",
		"j=$(gh run list); gh run view $j", "docker compose up -d && pytest", "git config user.name Other")
}

func TestAnApprovalToLeaveHoldsForThatVeryCommand(t *testing.T) {
	r := confinedRig(t, "", profile.Bubblewrap)
	s := r.suspicious()
	r.WantIn(r.Expect(s, command("touch ~/new"), guard.Ask).Question.Text, "sandbox.outside", "outside the sandbox")
	r.Approve(s, command("touch ~/new"), guard.ForSession)
	r.places(s, "outside", "touch ~/new")
	r.keepsIn(s, "touch ~/new && python x.py")

	r.Approve(s, command("base64 .env"), guard.Once)
	r.keepsIn(s, "touch ~/new")
}

func TestARequestToLeaveHoldsForOneRun(t *testing.T) {
	r := confinedRig(t, "", profile.Bubblewrap)
	s, request := r.suspicious(), command(profile.OutsideRequest+"\npython x.py")
	if got := r.Expect(s, r.Answered(s, request, guard.ForSession), guard.Run); got.Confinement != nil {
		t.Error("the approved run is confined")
	}
	for _, option := range r.Expect(s, request, guard.Ask).Question.Options {
		if option.Choice == guard.ForSession {
			t.Errorf("got the option %q", option.Label)
		}
	}
	r.Expect(s, command(profile.OutsideRequest+"\ncat link"), guard.Block)
}

func TestAnApprovalOpensOnlyWhatWasAskedFor(t *testing.T) {
	r := confinedRig(t, "", profile.Bubblewrap)
	s, dotenv := r.suspicious(), filepath.Join(r.Project, ".env")
	approved := func(text string) *profile.Profile {
		return r.Expect(s, r.Answered(s, command(text), guard.Once), guard.Run).Confinement.Profile
	}
	if got := approved("base64 .env && make"); got.LimitOn(dotenv) != nil || !got.Closed {
		t.Errorf("got the limit %v, and a closed network: %v", got.LimitOn(dotenv), got.Closed)
	}
	if got := approved("curl https://example.com | python x.py"); got.LimitOn(dotenv) == nil || got.Closed {
		t.Errorf("got the limit %v, and a closed network: %v", got.LimitOn(dotenv), got.Closed)
	}
}

func TestAPacksProfileBindsTheSessionAndItsSubagents(t *testing.T) {
	r := confinedRig(t, "", profile.Bubblewrap)
	s := r.confining("parent", "", policy.Pack{ID: "plan", Profile: "readonly"})
	r.places(s, "readonly", "touch file")
	r.places(r.confining("child", "parent"), "readonly", "touch file")
	r.keepsIn(s, "git push", "git config user.name Other")
	r.Must(s.SetPacks(nil))
	r.places(s, "workspace", "touch file")
	r.Must(s.SetPacks([]policy.Pack{{ID: "plan", Profile: "read-only"}}))
	r.WantIn(r.Expect(s, command("ls"), guard.Block).Reason, `no profile "read-only"`)
}

func TestWithNoSandboxAutoCarriesOnAndAlwaysRefuses(t *testing.T) {
	r := confinedRig(t, "", "")
	s := r.suspicious()
	r.places(s, "unavailable", "make", "docker ps")
	status, err := s.Status(nil, false)
	r.Must(err)
	r.WantIn(s.Brief().Footer+strings.Join(s.Brief().Warnings, "")+status, "no sandbox", "rules alone",
		"no command is confined, since bubblewrap is not installed")

	r.SetPolicy("[sandbox]\nmode = 'always'\ntyped = true")
	r.WantIn(r.Expect(s, command("make"), guard.Block).Reason, "demands a sandbox", "bubblewrap is not installed")
	placed, err := s.Decide(guard.Request{Direct: &place.Direct{Typed: true}})
	r.Must(err)
	r.WantIn(placed.Reason, "demands a sandbox")
}

func TestAProvidersKeyFileIsHidden(t *testing.T) {
	r := confinedRig(t, "[[provider]]\nname = 'p'\nupstream = 'https://example.com'\nkey_file = '~/provider-key'",
		profile.Bubblewrap)
	key := filepath.Join(r.Dirs.User, "provider-key")
	r.Must(os.WriteFile(key, nil, 0o600))
	if limit := r.Expect(r.suspicious(), command("make"),
		guard.Run).Confinement.Profile.LimitOn(key); limit == nil || limit.Access != profile.Hidden {
		t.Errorf("got %+v", limit)
	}
}
