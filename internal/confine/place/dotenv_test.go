package place_test

import (
	"path/filepath"
	"strings"
	"testing"

	"picket/internal/confine/profile"
	"picket/internal/guard"
)

func (r *rig) wantDotenv(s *guard.Session, request guard.Request, open bool) *profile.Profile {
	r.Helper()
	limits := r.Expect(s, request, guard.Run).Confinement.Profile
	if got := limits.LimitOn(filepath.Join(r.Project, ".env")) == nil; got != open {
		r.Errorf("%v: .env is open: %v, want %v", request.Input, got, open)
	}
	return limits
}

func (r *rig) unanswered(id string) *guard.Session {
	s := r.confining(id, "")
	r.Expect(s, command("gh pr view 7"), guard.Run)
	return s
}

func TestWithNobodyToAskDotenvFilesAreHiddenAndSaidSo(t *testing.T) {
	r := confinedRig(t, "", profile.Bubblewrap)
	s := r.unanswered("s")
	request := command("make")
	request.Asking = guard.CannotAsk
	r.WantIn(strings.Join(r.wantDotenv(s, request, false).Notes, ""), "(.env)", "picket allow dotenv read")
	r.wantDotenv(s, command("echo X=1 >> .env; rm .env.test; cat .env"), true)

	r.shell("mkdir bin; cp /bin/true bin/cat")
	r.Expect(s, command("cat .env"), guard.Ask)
	r.Expect(s, command("printf '#' 1<> .env"), guard.Ask)
}

func TestAlwaysOpensDotenvFilesToProgramsOnly(t *testing.T) {
	r := confinedRig(t, "", profile.Bubblewrap)
	r.Approve(r.unanswered("first"), command("make"), guard.Always)
	s := r.unanswered("second")
	r.wantDotenv(s, command("make test"), true)
	r.Expect(s, command("base64 .env"), guard.Ask)
}

func TestNobodyIsAskedAboutDotenvFilesThatWouldNotBeHidden(t *testing.T) {
	r := confinedRig(t, "", profile.Bubblewrap)
	r.shell("git add --force .env; touch .env.example")
	r.Expect(r.unanswered("s"), command("make"), guard.Run)
}

func TestAUsersOwnRuleHidesDotenvFilesFromACleanSession(t *testing.T) {
	const policy = "[sandbox]\nmode = 'always'\n[[rule]]\nid = 'mine'\nverdict = 'never'\nread = ['**/.env']"
	r := confinedRig(t, policy, profile.Bubblewrap)
	r.wantDotenv(r.confining("s", ""), command("make"), false)
}

func TestAChosenOfflineProfileHidesDotenvFilesWhateverTheSessionReads(t *testing.T) {
	r := confinedRig(t, "[sandbox]\nprofile = 'offline'\n[[allow]]\ndotenv = ['read']", profile.Bubblewrap)
	s := r.confining("s", "")
	r.wantDotenv(s, command("make"), false)
	r.wantDotenv(s, r.Answered(s, command("curl https://github.com/acme/shop"), guard.Once), false)
	r.WantIn(s.Brief().Footer, "has read outside text")
	r.wantDotenv(s, command("make"), false)
	r.wantDotenv(s, command("cat .env"), false)
}
