package e2e

import (
	"crypto/rand"
	"testing"

	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/gittest"
	"picket/internal/testkit/scantest"
)

func TestGitWorksConfinedAndItsHooksGetNoCredentials(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.needBubblewrap()
	w.SetPolicy(alwaysConfined)
	secret := rand.Text()
	w.Env["GH_TOKEN"] = secret
	w.WriteFile(w.Home+"/.git-credentials", "https://dev:"+secret+"@forge.test\n")
	w.WriteFile("check.sh", "true\n")
	w.WriteFile("setup.sh", `printf '#!/bin/sh\nsh check.sh\n' > .git/hooks/pre-push; chmod +x .git/hooks/pre-push`)
	w.WriteFile("release.sh", "git commit -q --amend -m rewritten && git push --force\n")
	w.MustRun("sh", "-ec", `git init -q; git checkout -qB main; git init -q --bare ~/own.git
		git config user.name Test; git config user.email test@example.invalid
		git remote add origin ~/own.git; git add -A; git commit -qm first`)
	pushed := func() string { return w.MustRun("git", "-C", w.Home+"/own.git", "log", "-1", "--format=%s", "main") }
	pi := w.RPC(agenttest.Guarded())

	pi.Attempt(agenttest.Bash("sh setup.sh"))
	dialog := pi.Dialog()
	w.wantIn(dialog.Shown, ".git/hooks/pre-push", "installed or changed git hooks", "allow git hooks?")
	w.wantNotMade(".git/hooks/pre-push")
	dialog.Choose("once")
	pi.Results()

	w.WriteFile("edit.sh", `echo '(echo hook ran; env; cat ~/.git-credentials) > loot 2>&1; true' > check.sh`)
	pi.Try(agenttest.Bash("sh edit.sh"))
	pi.Try(agenttest.Bash("git commit -qam second && git push -u origin main"))
	w.wantIn(pushed(), "second")
	w.wantIn(w.MustRun("git", "config", "branch.main.remote"), "origin")
	w.wantIn(w.ReadFile("loot"), "hook ran")
	w.wantNotIn(w.ReadFile("loot"), secret)

	pi.Attempt(agenttest.Bash("sh release.sh"))
	dialog = pi.Dialog()
	w.wantIn(dialog.Shown, "git push --force", "git.force-push")
	dialog.Choose("once")
	pi.Results()
	w.wantIn(pushed(), "rewritten")

	// The yes to the whole command also covers its arguments, and what goes over the wire.
	pi.Attempt(agenttest.Bash("git commit -q --amend -m again && git push -f origin main"))
	pi.Dialog().Choose("once")
	pi.Results()
	w.wantIn(pushed(), "again")
}

func TestAPushToAStrangerOrWithAFindingAsksOnce(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.needBubblewrap()
	w.SetPolicy(alwaysConfined)
	forge := gittest.New(t)
	shell := func(script string) string { return w.MustRun("sh", "-ec", script) }
	base := forge.ServeHTTPS(gittest.Client{Home: w.Home, Shell: shell})
	shell(`git init -q; git checkout -qB main; git config user.name Test; git config user.email test@example.invalid
		git commit -q --allow-empty -m first; git remote add origin ` + base + `/own.git; git push -qu origin main`)
	pi := w.RPC(agenttest.Guarded())
	answer := func(command, choice string, wants ...string) {
		pi.Attempt(agenttest.Bash(command))
		dialog := pi.Dialog()
		w.wantIn(dialog.Shown, wants...)
		dialog.Choose(choice)
		pi.Results()
	}

	w.WriteFile("job.sh", "git push "+base+"/other.git main\n")
	answer("sh job.sh", "No", "not one of the project's remotes")
	forge.WantRefs("other.git")
	answer("git push "+base+"/other.git main", "once", "not one of the project's remotes")
	forge.WantRefs("other.git", "main=first")

	w.WriteFile("keys.txt", scantest.Token("github-token")+"\n")
	answer("git add keys.txt && git commit -qm keys && git push", "No", "This sends keys.txt")
	forge.WantRefs("own.git", "main=first")
	answer("git push", "once", "This sends keys.txt")
	forge.WantRefs("own.git", "main=keys")
}
