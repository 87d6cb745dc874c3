package runner

import (
	"os"
	"strings"
	"testing"
)

// answering runs a script and gives each concern the same answer. It returns the commands that raised one.
func (s *client) answering(allowed bool, script string) (asked []string, output string, status int) {
	s.Helper()
	s.begin("workspace", script)
	for {
		e := s.next()
		output += string(e.Data)
		if e.Exit != nil {
			return asked, output + e.Note, *e.Exit
		}
		if e.HandOff == nil {
			continue
		}
		isConcern := e.HandOff.Concerns != nil
		if isConcern {
			asked = append(asked, strings.Join(e.HandOff.Argv, " "))
		}
		s.send(request{Verdict: &verdict{Question: e.Question, Allowed: allowed || !isConcern, Reason: "No."}})
	}
}

// asks shows that a script works if the person says yes to just these questions.
func (s *client) asks(script string, want ...string) {
	s.Helper()
	asked, output, status := s.answering(true, script)
	if status != 0 || strings.Join(asked, "\n") != strings.Join(want, "\n") {
		s.Errorf("%s: exit status %d after asking %q, want %q\n%s", script, status, asked, want, output)
	}
}

func TestInstallingHooksAsksOnce(t *testing.T) {
	t.Parallel()
	const install = `printf '#!/bin/sh\ntouch hook-ran\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`
	const commit = "git commit -q --allow-empty -m next; "
	each(t, fullBackends, func(r *rig) {
		s := r.session()
		_, output, status := s.answering(false, install)
		if status == 0 || r.exists(".git/hooks/pre-commit") {
			r.Errorf("a refused hook: exit status %d", status)
		}
		r.wantIn(output, "hooks were left as they were")
		s.asks(commit + "test ! -e hook-ran")

		s.asks(install, "tee "+r.path(".git/hooks/pre-commit"))
		r.outside(commit + "rm hook-ran; ls .git/hooks/*.sample")
		s.asks(install + "; " + commit + "rm hook-ran")
		s.asks("rm .git/hooks/pre-commit", "tee "+r.path(".git/hooks/pre-commit"))
		r.outside("test ! -e .git/hooks/pre-commit")
	})
}

func TestHooksThatComeWithAHooksPathAskOnce(t *testing.T) {
	t.Parallel()
	// These are the steps that husky takes at every npm install.
	const install = `git config core.hooksPath .husky/_; mkdir -p .husky/_; echo '*' > .husky/_/.gitignore
		printf '#!/bin/sh\ntouch hook-ran\n' > .husky/_/pre-commit; chmod +x .husky/_/pre-commit`
	each(t, fullBackends, func(r *rig) {
		r.write("package.json", `{"scripts": {"prepare": "husky"}}`)
		s := r.session()
		s.asks(install, "git config core.hookspath .husky/_")
		s.asks(install)
		r.outside("git commit -q --allow-empty -m next; test -e hook-ran")

		r.outside(`git checkout -qb next; echo true > .husky/pre-push
			git add .husky; git commit -qm hook; git checkout -q -`)
		s.asks("git merge -q next", "tee "+r.path(".husky/pre-push"))
		r.outside("git diff --exit-code HEAD; git update-index --refresh")
		s.asks("git diff-index --quiet HEAD")
	})
}

func TestARemoteIsTheProjectsOwnOnlyWithThePersonsConsent(t *testing.T) {
	t.Parallel()
	each(t, fullBackends, func(r *rig) {
		f := r.newForge()
		own := f.serveHTTPS() + "/own.git"
		s := r.session()
		s.asks("git remote add up "+own+"; git push -u up main", "git config remote.up.url "+own)
		s.asks("git remote rename up spare; git fetch; git config branch.main.remote | grep -x spare")
		s.asks("git remote rename spare origin; git remote add spare " + own + "; git remote remove spare")
		s.asks("git remote remove origin", "git config --unset remote.origin.url")

		r.outside("rm -rf .git")
		r.refuses("git init -q; git remote add origin "+own+"; git fetch", notOwn)
		r.refuses("git fetch", notOwn)
		s.asks("git config --unset picket.unconfirmedRemotes", "git config --unset picket.unconfirmedremotes")
		r.inside("workspace", "git fetch")

		r.outside("rm -rf .git")
		s.answering(true, "git init -q; git config credential.helper '!touch ~/escaped'; git ls-remote "+own)
		if r.exists("~/escaped") {
			r.Error("the helper of a new repository ran outside")
		}
	})
}

func TestSparseCheckoutWorksUnaskedAndOpensNoConfig(t *testing.T) {
	r := clientRig(t)
	r.outside("mkdir a b; touch a/x b/y; git add -A; git commit -qm folders")
	s := r.session()
	s.asks("git sparse-checkout set a; test ! -e b; if echo >> .git/config.worktree; then exit 1; fi")
	r.wantIn(r.outside("git sparse-checkout list"), "a\n")
	s.asks("git config --worktree alias.x '!x'", "git config alias.x !x")
}

func TestGitSaysHowToChangeTheUsersOwnSettings(t *testing.T) {
	r := clientRig(t)
	output, _ := r.run(r.confined("workspace", "git config --global user.name Other")...)
	r.wantIn(output, "Leave --global out", "leave `picket run` out")
	r.wantNotIn(output, "picket allow")
	r.wantIn(r.session().want(false, "workspace", "git config --global user.name Other"), "# picket: outside")
}

func TestARefusalIsSaidOnceAndSuitsItsReader(t *testing.T) {
	t.Parallel()
	r := newRig(t, os.Geteuid(), best())
	r.withGh()
	r.refuses("gh auth token", "leave `picket run` out")
	s := r.session()
	for _, script := range []string{
		"gh auth token",
		"gh auth token 2>/dev/null",
		"gh auth token || seq 30000; false", // a long result loses its start
	} {
		output := s.want(false, "workspace", script)
		end := output[max(0, len(output)-10_000):]
		if strings.Count(end, "gh auth token would show") != 1 || !strings.Contains(end, "# picket: outside") {
			t.Errorf("%s: got %.1000s", script, end)
		}
	}
}

func TestGitAddPassesOverADotenvFileThatTheCommandHasMade(t *testing.T) {
	r := clientRig(t)
	r.write("~/.config/git/ignore", "*.log\n")
	output := r.inside("workspace", `mkdir api a.env; touch .env api/.env.local .env.example a.env/kept a.log
		git add -A; git diff --cached --name-only; git add -f .env`)
	if output != ".env.example\na.env/kept\n" {
		r.Errorf("git staged\n%s", output)
	}
}
