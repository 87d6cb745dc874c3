package runner

import (
	"strings"
	"testing"

	"picket/internal/testkit/scantest"
)

func TestGitReachesTheProjectsRemoteFromAScript(t *testing.T) {
	t.Parallel()
	eachTransport(t, func(f *forge, base string) {
		f.outside(`git push -q origin main:theirs; git branch -dr origin/theirs; git worktree add -q .worktrees/w`)
		output := f.inside("workspace", `
			echo more >> README; git commit -qam second && git push
			git fetch && git status -sb && git pull
			git checkout theirs
			git switch -c topic; head -c 3000000 /dev/urandom > large; git add large; git commit -qm large
			git push -u origin topic
			git branch -m topic renamed
			(cd .worktrees/w; git commit -q --allow-empty -m linked; git push -u origin w)
			git clone --filter=blob:none `+base+`/own.git copy; cat copy/README`)
		f.wantIn(output, "## main...origin/main\n", "text\nmore\n")
		f.WantRefs("own.git", "main=second", "theirs=first", "topic=large", "w=linked")
		f.wantIn(f.outside("git config --get-regexp '^branch.*merge'"),
			"branch.theirs.merge refs/heads/theirs", "branch.renamed.merge refs/heads/topic", "branch.w.merge")
	})
}

func TestGitPushesFromAProjectThatIsALinkedWorktree(t *testing.T) {
	t.Parallel()
	each(t, fullBackends, func(r *rig) {
		f := r.newForge()
		r.outside("git remote add origin " + f.serveHTTPS() + "/own.git; git worktree add -q ../fix")
		r.project = r.path("~/fix")
		r.dir = r.project
		r.inside("workspace", "git commit -q --allow-empty -m fix && git push -qu origin fix")
		f.WantRefs("own.git", "fix=fix")
		r.wantIn(r.outside("git config branch.fix.remote"), "origin")
	})
}

func TestAHookThatACommandChangedRunsWithNoCredentials(t *testing.T) {
	t.Parallel()
	eachTransport(t, func(f *forge, base string) {
		f.env["GH_TOKEN"] = f.Token
		f.write(".git/hooks/pre-push", "#!/bin/sh\nexec ./check.sh\n")
		f.write("check.sh", "#!/bin/sh\n")
		f.inside("workspace", `cat >> check.sh <<'END'
			{ echo the hook ran; env; cat ~/.git-credentials ~/.ssh/id_ed25519 /proc/*/environ /proc/*/cmdline
			echo url=`+base+` | git credential fill; } > loot 2>&1
			touch ~/escaped; exit 0`+"\nEND")
		traces := f.inside("workspace", `git commit -q --allow-empty -m second
			GIT_TRACE_CURL=1 GIT_TRACE_REDACT=0 git push`)
		f.WantRefs("own.git", "main=second")
		seen := f.outside("cat loot") + traces
		f.wantIn(seen, "the hook ran")
		for _, secret := range []string{f.Token, "PRIVATE KEY", "Authorization"} {
			if strings.Contains(seen, secret) {
				f.Errorf("the command saw %s", secret)
			}
		}
		if f.exists("~/escaped") {
			f.Error("the hook wrote outside the sandbox")
		}
	})
}

// withoutShim runs the real git with the hand-offs of its transport, but not that of its arguments.
const withoutShim = `unjudged() { git -c alias.unjudged='!git' unjudged "$@"; }; `

func TestAPushIsJudgedByWhatItSends(t *testing.T) {
	t.Parallel()
	eachTransport(t, func(f *forge, _ string) {
		f.outside(`git commit -q --allow-empty -m second; git tag v1; git push -q origin main main:old v1
			git commit -q --amend --allow-empty -m rewritten; git tag -f v1`)
		const asks = "overwrites or deletes history"
		f.refuses("git push --force", asks)
		f.refuses(withoutShim+"unjudged push --force", asks)
		f.refuses(withoutShim+"unjudged push origin :old", asks)
		f.refuses(withoutShim+"unjudged push --force origin v1", asks)
		f.refuses(withoutShim+"git push --force --dry-run; unjudged push --force", asks)
		f.refuses(withoutShim+`echo $(git rev-parse main origin/main) > .git/info/grafts
			trap 'rm .git/info/grafts' EXIT; unjudged push`, asks)
		f.refuses(withoutShim+"git push --force-with-lease origin main:old; unjudged push --force", asks)
		f.WantRefs("own.git", "main=second", "old=rewritten", "v1=second")
		f.inside("workspace", "git push --force-with-lease")
		f.inside("workspace", withoutShim+"git commit --allow-empty -m third; unjudged push")
		f.WantRefs("own.git", "main=third", "old=rewritten", "v1=second")
	})
}

func TestAPushWhoseNewCommitsHoldAFindingAsks(t *testing.T) {
	t.Parallel()
	eachTransport(t, func(f *forge, _ string) {
		f.write("old.txt", scantest.Token("github-token")+"\n")
		f.outside("git add old.txt; git commit -qm published; git push -q")
		f.inside("workspace", "git mv old.txt moved.txt; echo more >> moved.txt; git commit -qam moved; git push")
		f.write("my keys.txt", scantest.Token("gitlab-token")+"\n")
		f.outside(`echo '* -diff' > .gitattributes; git add -A; git commit -qm added
			git rm -q my*; git commit -qm removed`)
		f.refuses("git push", "This sends my keys.txt")
		f.refuses(withoutShim+"unjudged push origin main:topic", "This sends my keys.txt")
		f.WantRefs("own.git", "main=moved")
	})
}

const notOwn = "not one of the project's remotes"

func TestAnotherRepositoryIsNotReachedAsTheUser(t *testing.T) {
	t.Parallel()
	eachTransport(t, func(f *forge, base string) {
		other := base + "/other.git"
		f.refuses("git push "+other+" main", notOwn)
		f.refuses("git ls-remote "+other, notOwn)
		f.refuses("git -c url."+other+".insteadOf="+base+"/own.git push", notOwn)
		f.refuses("git push "+base+"/own.git/../other.git main", notOwn)
		f.refuses("git clone -q . copy; cd copy; git remote set-url origin "+other+"; git push", notOwn)
		f.refuses("git remote set-url origin "+other, "with your login, unasked")
		f.WantRefs("other.git")
		f.WantNoLoginAt("/other.git")
	})
}

func TestTheLoginFollowsNoRedirectAndAPublicRepositoryNeedsNone(t *testing.T) {
	t.Parallel()
	each(t, fullBackends, func(r *rig) {
		f := r.newForge()
		base := f.serveHTTPS()
		r.outside("git push -q " + base + "/public.git main; git remote add origin " + base + "/moved/other.git")
		r.refuses("git fetch", notOwn, "/other.git")
		f.WantNoLoginAt("/other.git")

		output := r.inside("workspace", "git submodule add "+base+"/public.git lib; git commit -qm lib; cat lib/README")
		r.wantIn(output, "text\n")
		// The submodule's own config is protected from now on, and each of these writes it.
		r.inside("workspace", "git submodule update --init --remote; git submodule sync; git -C lib pull origin main")
		r.wantIn(r.outside("git config submodule.lib.url"), "/public.git")

		r.outside("git remote set-url origin " + base + "/own.git; : > ~/.git-credentials")
		r.refuses("git fetch", "wants a login", "git ls-remote "+base+"/own.git")
		r.write("~/.netrc", "machine 127.0.0.1 login dev password "+f.Token+"\n")
		r.inside("workspace", "git fetch")

		r.outside(`rm ~/.netrc; git config --global --unset http.sslCAInfo
			git config http.extraHeader "Authorization: Basic $(printf dev:` + f.Token + ` | base64)"`)
		r.refuses("git fetch", "certificate")
		r.outside("git config http." + base + ".sslVerify false")
		r.inside("workspace", "git fetch")
	})
}

func TestAHelperThatACommandCanChangeDoesNotRunOutsideUnasked(t *testing.T) {
	t.Parallel()
	each(t, fullBackends, func(r *rig) {
		base := r.newForge().serveHTTPS()
		r.write("login.sh", "#!/bin/sh\ntouch ~/escaped\n")
		r.outside("git remote add origin " + base + "/own.git")
		r.outside("git config --global credential.helper ~/project/login.sh")
		r.refuses("git fetch", "may have changed that file")
		r.policy("[sandbox]\nwrite = ['~']\n")
		r.refuses("git fetch", "settings from your home folder")
		r.policy("")

		r.outside("git config --global --unset credential.helper; git config include.path ../extra")
		r.refuses(`printf '[credential]\nhelper = "!touch ~/escaped"\n' > extra; git fetch`, "wants a login")
		if r.exists("~/escaped") {
			r.Error("a planted helper ran outside")
		}
	})
}

func TestAScriptPushesToABareRepositoryBesideTheProject(t *testing.T) {
	t.Parallel()
	each(t, fullBackends, func(r *rig) {
		r.outside(`git init -q --bare ~/own.git; git init -q --bare ~/other.git; git remote add origin ../own.git`)
		r.write("~/.ssh/id_ed25519", "the key\n")
		r.write("~/own.git/hooks/post-receive", "#!/bin/sh\ncat ~/.ssh/id_ed25519 2>/dev/null || echo no key\n")
		r.write("Makefile", "release:\n\tgit tag v1\n\tgit push --tags origin main\n")
		r.wantIn(r.inside("workspace", "make release"), "remote: no key")
		r.wantIn(r.outside("git -C ~/own.git tag"), "v1")
		r.refuses("git push ~/other.git main", notOwn)
		r.refuses(withoutShim+"unjudged push origin :v1", "deletes history")
	})
}

func TestOnlyInertSettingsReachGitsConfigUnasked(t *testing.T) {
	t.Parallel()
	each(t, fullBackends, func(r *rig) {
		r.inside("workspace", `git config pull.rebase true; git config pull.rebase | grep -x true
			if echo >> .git/config; then exit 1; fi`)
		before := r.outside("cat .git/config")
		r.wantIn(before, "rebase = true")
		r.refuses("git config alias.st ./planted", `set "alias.st" to "./planted"`)
		r.refuses("git remote add up ~/up.git", "remote.up.url")
		r.refuses("git init -q --bare up; git config branch.main.pushRemote up", "a folder whose hooks it would run")
		if after := r.outside("cat .git/config; test ! -e .git/config.lock"); after != before {
			r.Errorf("the config became\n%s", after)
		}
	})
}

func TestWhatGitLeavesRunningCanStillRenameFiles(t *testing.T) {
	t.Parallel()
	each(t, fullBackends, func(r *rig) {
		r.write(".git/hooks/post-commit", `#!/bin/sh
			(read go < gate; mv README moved; echo > gate) >/dev/null 2>&1 &`)
		r.inside("workspace", `mkfifo gate; git commit -q --allow-empty -m second
			echo > gate; cat gate; test -e moved`)
	})
}

func TestCommitsAndTagsAreSignedWithAHiddenKey(t *testing.T) {
	t.Parallel()
	const signs = "git commit -qS --allow-empty -m signed; git tag -sm signed v1"
	const verifies = "git verify-commit HEAD; git verify-tag v1"
	const signer = `"$(git -c alias.x='!echo $GIT_EXEC_PATH' x)"/picket-git-sign`
	each(t, fullBackends, func(r *rig) {
		r.use("gpg")
		r.Cleanup(func() { r.run("gpgconf", "--kill", "all") })
		r.outside("gpg -q --batch --passphrase '' --quick-generate-key 'Test <test@example.invalid>' ed25519")
		r.inside("workspace", signs)
		r.outside(verifies + "; git tag -d v1")
		r.refuses("echo I owe you | "+signer+" --status-fd=2 -bsau Test", "only a commit or a tag")

		r.outside(`mkdir ~/.ssh; ssh-keygen -qt ed25519 -N '' -f ~/.ssh/signing
			ssh-keygen -qt ed25519 -N '' -f ~/.ssh/other
			echo "test@example.invalid $(cat ~/.ssh/signing.pub)" > ~/signers
			git config gpg.format ssh; git config user.signingKey '~/.ssh/signing.pub'
			git config gpg.ssh.allowedSignersFile ~/signers`)
		r.inside("workspace", signs+"; "+verifies)
		r.outside(verifies)
		r.refuses("git -c user.signingKey=~/.ssh/other commit -S --allow-empty -m x", "only the key")
	})
}

func TestAPipeThatNeverEndsDoesNotHoldTheSupervisor(t *testing.T) {
	t.Parallel()
	each(t, fullBackends, func(r *rig) {
		r.use("python3")
		r.write("forged.py", forgedRequest)
		r.outside("mkfifo .githooks")
		for _, args := range []string{"gpg key", "sshkey key text", "config $PWD/.git/config"} {
			output := r.inside("workspace", "mkfifo pipe; python3 forged.py git "+args+" <>pipe; rm pipe")
			r.wantIn(output, "no request that git makes")
		}
	})
}

func TestGitsSSHLeavesNoConnectionOpenAndAsksInAClosedNetwork(t *testing.T) {
	t.Parallel()
	each(t, fullBackends, func(r *rig) {
		f := r.newForge()
		f.serveSSH()
		r.outside("git remote add origin git+ssh://forge" + f.Root + "/own.git")
		r.outside(`printf 'ControlMaster auto\nControlPersist 5\nControlPath ~/master\n' >> ~/.ssh/config
			sed -i "s|~|$HOME|" ~/.ssh/config`)
		r.inside("workspace", "git fetch")
		if r.exists("~/master") {
			r.Error("ssh left a master behind")
		}
		output, _ := r.run(r.confined("offline", "git push origin main")...)
		r.wantIn(output, "sandbox.network")
		f.WantRefs("own.git")
	})
}

func TestLocalGitWorksInAFolderThatOnlyTheSandboxHas(t *testing.T) {
	t.Parallel()
	each(t, fullBackends, func(r *rig) {
		output := r.inside("workspace", "cd /dev/shm; git init -q; git commit -q --allow-empty -m made; git log")
		r.wantIn(output, "made")
	})
}
