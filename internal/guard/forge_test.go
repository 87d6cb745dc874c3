package guard_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"picket/internal/confine/place"
	"picket/internal/core/forge"
	"picket/internal/guard"
	"picket/internal/testkit/guardtest"
	"picket/internal/testkit/scantest"
)

// newForgeRig has a project that is a fork of acme/shop.
func newForgeRig(t *testing.T) *rig {
	r := newRig(t, "[sandbox]\nmode = 'off'")
	r.shell(`git init -q; git remote add origin git@github.com:me/shop.git
		git remote add upstream https://github.com/Acme/shop`)
	return r
}

func (r *rig) shell(script string) {
	r.Helper()
	const asUser = `git() { command git -c user.name=T -c user.email=t@t.invalid "$@"; }; `
	command := exec.Command("sh", "-ec", asUser+script)
	command.Dir = r.Project
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.Dirs.User}
	if output, err := command.CombinedOutput(); err != nil {
		r.Fatalf("%v: %s", err, output)
	}
}

func (r *rig) sessionWithGit(id string) *guard.Session {
	env := map[string]string{"PATH": os.Getenv("PATH"), "HOME": r.Dirs.User}
	s, err := r.Open(guard.Opening{Agent: "pi", Session: id, Cwd: r.Project, Env: env}, guardtest.Pi)
	r.Must(err)
	return s
}

func TestGitAndGhWriteUnaskedOnlyToTheProjectsRemotes(t *testing.T) {
	r := newForgeRig(t)
	s := r.sessionWithGit("s")
	r.wantForEach(s, guard.Run,
		"git push", "git push -u upstream topic", "git push git@github.com:acme/shop.git", "git push ../copy.git",
		"gh pr create --fill", "gh pr comment 7 -R acme/shop -b done", "gh issue view 7 -R other/shop",
		"gh pr merge https://github.com/acme/shop/pull/7", "gh issue comment 7 -b https://github.com/other/shop/pull/1",
		"gh api repos/{owner}/{repo}/issues -f title=x", "gh api repos/$REPO/pulls/$N/reviews -f body=x",
		"gh api repos/other/shop/issues -X GET -f state=all", "gh repo clone other/shop", "gh gist create --help",
		"gh api https://api.github.com/user",
	)
	r.wantForEach(s, guard.Ask,
		"git push https://github.com/other/shop main", "git push --repo=git@github.com:other/shop",
		"gh issue create -R other/shop -t x", "gh -R other/shop pr comment 7", "GH_REPO=other/shop gh issue create",
		"gh pr comment https://github.com/other/shop/pull/7 -b x", "gh release upload v1 a.zip --repo=other/shop",
		"gh api repos/other/shop/issues -f title=x", "gh api -XPUT https://api.github.com/repos/other/shop/contents/a",
		"gh issue transfer 7 other/shop", "gh issue create -R other.example/acme/shop", "gh gist create README",
		"gh api https://other.example/a", "gh issue view 7 -R other.example/a/b",
	)

	r.Approve(s, shellCall("gh issue create -R other/shop"), guard.ForSession)
	r.wantForEach(s, guard.Run, "gh api repos/Other/shop/issues -f title=x")
	r.wantForEach(s, guard.Ask, "gh issue create -R other/site")
	r.Approve(s, shellCall("gh issue create -R other/site"), guard.Always)
	r.wantForEach(r.sessionWithGit("later"), guard.Run, "gh pr create -R other/site")
}

func TestARemoteThatAnAgentAddedIsNotTheProjectsOwn(t *testing.T) {
	r := newForgeRig(t)
	const add = "git remote add spare https://github.com/other/shop"
	s := r.sessionWithGit("s")
	r.wantForEach(s, guard.Ask, add+" && git push spare", "git remote set-url origin git@github.com:o/s; git push")
	r.wantForEach(s, guard.Run, add, "git remote set-url origin https://github.com/me/shop", "git push origin")
	r.shell(add + "; git commit -q --allow-empty -m first; git config remote.pushDefault spare")

	r.Restart()
	later := r.sessionWithGit("later")
	r.wantForEach(later, guard.Ask, "git push spare main", "git push", "gh issue create -R other/shop")
	headless := shellCall("git push spare")
	headless.Asking = guard.CannotAsk
	r.WantIn(r.Expect(later, headless, guard.Block).Reason, "`picket allow repository github.com/other/shop`")
	r.shell("git remote set-url spare https://github.com/me/spare")
	r.wantForEach(later, guard.Run, "git push spare", "git push origin")
}

func TestAFindingOnItsWayOutAsksOnceForTheCommandAndItsHandOffs(t *testing.T) {
	r := newForgeRig(t)
	token := scantest.Token("github-token")
	r.shell("echo key " + token + " > notes.md; git add notes.md; git commit -qm notes")
	s := r.sessionWithGit("s")
	r.wantForEach(s, guard.Ask,
		"gh pr comment 7 -b "+token, "gh pr create --body-file notes.md", "gh search code "+token,
		"gh issue create -F - <<END\n"+token+"\nEND",
	)
	r.wantForEach(s, guard.Run, "git rm notes.md; git commit --amend -m none; git push", "git push --dry-run")
	question := r.Expect(s, shellCall("git push"), guard.Ask).Question.Text
	r.WantIn(question, "This sends notes.md")
	if strings.Contains(question, token) {
		t.Error("the question shows the value")
	}

	handOff := func(text string, approved []string) guard.Request {
		sent := &place.HandOff{Argv: []string{"git", "push"}, Dir: r.Project, Further: true}
		sent.Texts = []forge.Text{{Name: "a", Text: text}}
		request, err := guard.HandOffRequest("", sent, approved)
		r.Must(err)
		request.Asking = guard.AskInDialog
		return request
	}
	approved := r.Expect(s, r.Answered(s, handOff(token, nil), guard.Once), guard.Run).Approved
	r.Expect(s, handOff("again "+token, approved), guard.Run)
	r.Expect(s, handOff(scantest.Token("gitlab-token"), approved), guard.Ask)
}
