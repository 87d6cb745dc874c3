package place_test

import (
	"strings"
	"testing"

	"picket/internal/confine/handoff"
	"picket/internal/confine/place"
	"picket/internal/confine/profile"
	"picket/internal/guard"
)

// handOff is a request from a command for which the person has approved something, or nothing.
func (r *rig) handOff(line string, approved ...string) guard.Request {
	asked := &place.HandOff{Argv: strings.Fields(line), Dir: r.Project, Profile: "workspace"}
	asked.Leaves = true
	asked.Network = true
	request, err := guard.HandOffRequest("c1", asked, approved)
	r.Must(err)
	request.Asking = guard.AskInDialog
	return request
}

func (r *rig) sayYes(s *guard.Session, request guard.Request, choice guard.Choice) (approved []string) {
	r.Helper()
	return r.Expect(s, r.Answered(s, request, choice), guard.Run).Approved
}

func TestAProgramAsksOnceUnlessItIsListed(t *testing.T) {
	r := confinedRig(t, "", profile.Bubblewrap)
	s := r.suspicious()
	r.Expect(s, r.handOff("gh run view 7"), guard.Run)
	if last := r.Journal()[len(r.Journal())-1]; last.Call != "c1" || last.Sandbox != "hand-off" {
		t.Errorf("got %+v", last)
	}

	approved := r.sayYes(s, r.handOff("docker ps"), guard.Once)
	r.Expect(s, r.handOff("docker images", approved...), guard.Run)
	r.Expect(s, r.handOff("kubectl get pods", approved...), guard.Ask)
	r.sayYes(s, r.handOff("docker images"), guard.ForSession)
	r.Expect(s, r.handOff("docker ps"), guard.Run)

	unattended := r.handOff("kubectl get pods")
	unattended.Asking = guard.CannotAsk
	r.WantIn(r.Expect(s, unattended, guard.Block).Reason, "`picket allow program kubectl`")
	r.sayYes(s, r.handOff("aws s3 ls"), guard.Always)
	r.Expect(r.confining("next", ""), r.handOff("aws s3 ls"), guard.Run)

	r.SetPolicy("[sandbox]\noutside = ['kubectl get']")
	r.Expect(s, unattended, guard.Run)
	r.Expect(s, r.handOff("kubectl logs web"), guard.Ask)
	r.Expect(s, r.handOff("gh run view 7"), guard.Ask)
}

func TestAnApprovalOfAProgramCoversNoConcern(t *testing.T) {
	r := confinedRig(t, "", profile.Bubblewrap)
	s := r.suspicious()
	concerned := func(line, reason string, approved ...string) guard.Request {
		request := r.handOff(line, approved...)
		request.HandOff.Concerns = []handoff.Concern{{Reason: reason}}
		return request
	}
	approved := r.sayYes(s, concerned("docker run a", "It mounts /srv."), guard.ForSession)
	r.Expect(s, r.handOff("docker ps"), guard.Run)
	r.Expect(s, concerned("docker run b", "It mounts /srv."), guard.Run)
	wider := r.Expect(s, concerned("docker run a", "It mounts /.", approved...), guard.Ask)
	r.WantIn(wider.Question.Text, "It mounts /.")
}

func TestAYesToACommandCoversOnlyTheHandOffsThatItShowed(t *testing.T) {
	r := confinedRig(t, "", profile.Bubblewrap)
	s := r.suspicious()
	approved := r.sayYes(s, command("git push -f origin wip && git log $(cat notes.md) && sh job.sh"), guard.Once)
	r.Restart()
	s = r.confining("suspicious", "")
	r.Expect(s, r.handOff("git push -f origin wip", approved...), guard.Run)
	r.Expect(s, r.handOff("git push -f origin main", approved...), guard.Ask)
	r.Expect(s, r.handOff("git push -f origin wip"), guard.Ask)

	approved = r.sayYes(s, command(`git push -f origin "$(cat notes.md)"`), guard.Once)
	r.Expect(s, r.handOff("git push -f origin text", approved...), guard.Run)
}

func TestARuleOnEveryCommandAsksOnce(t *testing.T) {
	r := confinedRig(t, alwaysConfined+"\n[[rule]]\nid = 'all'\ntool = 'bash'\nverdict = 'ask'", profile.Bubblewrap)
	s := r.confining("s", "")
	r.Expect(s, r.handOff("gh run list", r.sayYes(s, command("sh job.sh"), guard.Once)...), guard.Run)
}

func TestAHandOffsArgumentsAreNotExpandedAgain(t *testing.T) {
	r := confinedRig(t, "", profile.Bubblewrap)
	request := r.handOff("gh issue view")
	request.HandOff.Argv = append(request.HandOff.Argv, "$(rm -rf ~)", "'; cat link #", "\xff*")
	request.HandOff.Env = map[string]string{"GH_REPO": "a; cat link"}
	request, err := guard.HandOffRequest("c1", request.HandOff, nil)
	r.Must(err)
	r.Expect(r.suspicious(), request, guard.Run)
}

func TestAHandOffMovesTheLabelAndMeetsIt(t *testing.T) {
	r := confinedRig(t, "", profile.Bubblewrap)
	s := r.confining("s", "")
	r.Expect(s, r.handOff("gh pr view 7"), guard.Run)
	r.WantIn(s.Brief().Footer, "sandbox: workspace")

	r.Approve(s, command("base64 .env"), guard.Once)
	request := r.handOff("gh pr create --dry-run")
	request.HandOff.Closed = true
	r.WantIn(r.Expect(s, request, guard.Ask).Question.Text, "sandbox.network")
	approved := r.sayYes(s, request, guard.Once)
	other := r.handOff("gh run list", approved...)
	other.HandOff.Closed = true
	r.Expect(s, other, guard.Ask)
}
