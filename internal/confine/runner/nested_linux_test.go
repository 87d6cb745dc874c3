package runner

import (
	"os"
	"syscall"
	"testing"
)

// setMonitor makes the user's git status run a program, in the repository that git is given.
const setMonitor = ` config core.fsmonitor 'touch ~/ran; false'`

func (r *rig) wantNothingToRun(folders ...string) {
	r.Helper()
	for _, folder := range folders {
		r.outside("cd " + folder + "; git status; git commit -q --allow-empty -m mine")
	}
	if r.exists("~/ran") {
		r.Fatal("the user's git ran the command's code")
	}
}

func TestANewNestedRepositoryBringsNoCode(t *testing.T) {
	t.Parallel()
	each(t, fullBackends, func(r *rig) {
		r.outside("git init -q mine; git -C mine config core.pager less; touch mine/.git/hooks/own")
		r.write("hook", "#!/bin/sh\ntouch ~/ran\n")
		output := r.inside("workspace", `git clone -q . deep/clone; git add deep/clone
			cp hook deep/clone/.git/hooks/pre-commit; git -C deep/clone`+setMonitor)
		r.wantIn(output, "config.set-aside", "core.fsmonitor", "pre-commit.set-aside")
		r.wantNothingToRun(".", "deep/clone")
		r.outside("git -C deep/clone rev-parse @{upstream}; git -C deep/clone fetch")

		s := r.session()
		s.want(true, "workspace", "git init -q --separate-git-dir store apart; git -C apart"+setMonitor)
		s.want(false, "workspace", "echo >> store/config")
		s.want(true, "workspace", "git init -q --bare other; cd other; git config core.bare false; git"+setMonitor)
		s.want(true, "workspace", "echo 'gitdir: ../other' > apart/.git")
		s.want(false, "workspace", "cp hook other/hooks/pre-commit")
		r.wantNothingToRun("apart")

		s.want(true, "workspace", "mkdir led; echo 'gitdir: ../mine/.git' > led/.git")
		r.outside("git -C mine config core.pager; test -e mine/.git/hooks/own")
	})
}

func TestOrdinaryNestedRepositoriesAreLeftAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, os.Geteuid(), best())
	r.use("git-lfs")
	r.write("~/template/hooks/pre-commit", "#!/bin/sh\necho my own check\n")
	r.outside(`git config --global init.templateDir '~/template'; git config --global protocol.file.allow always
		git clone -q . ~/library; git clone -q . ~/whole
		cd ~/whole; git submodule -q add ~/library; git commit -qm sub`)
	output := r.inside("workspace", `git init -q fresh; git clone -q --recurse-submodules ~/whole
		git clone -q --sparse --depth 1 file://$HOME/library sparse; git -C whole worktree add -q ../second
		git worktree add -q .worktrees/fix; mkdir cache; touch cache/.git
		cd fresh; git lfs install --local >/dev/null`)
	if output != "" {
		t.Error(output)
	}
	r.inside("workspace", "cd whole; git pull -q; git submodule -q update; git worktree remove ../second")
	r.stops("workspace", "echo >> whole/.git/modules/library/config", "echo >> sparse/.git/config.worktree")
}

// removing runs a script that visibly removes the folder x.
func (r *rig) removing(script string) string {
	r.Helper()
	return r.inside("workspace", "true || rm -rf x; "+script)
}

func TestANestedRepositoryCanBeRemovedAndMoved(t *testing.T) {
	t.Parallel()
	each(t, fullBackends, func(r *rig) {
		r.write("hook", "#!/bin/sh\necho my own check\n")
		r.outside(`git init -q mine; git -C mine config core.pager less; cp hook mine/.git/hooks/pre-commit
			ln -s ../../check mine/.git/hooks/pre-push; git clone -q . vendor/x; git clone -q --sparse . starter
			git clone -q . linked; git clone -q . deep/scratch; echo 'rm -rf deep' > clean.sh`)
		output := r.inside("workspace", `rm -rf vendor/x; git clone -q . vendor/x; rm -rf starter/.git
			mv mine ours; rm -rf linked; ln -s ours linked`)
		if output != "" {
			r.Error(output)
		}
		r.outside(`git -C ours config core.pager; cmp hook ours/.git/hooks/pre-commit; test -L ours/.git/hooks/pre-push
			git -C vendor/x fetch; test -L linked -a ! -e starter/.git`)
		r.stops("workspace", "echo >> ours/.git/config", "rm -rf vendor/x; echo >> ours/.git/config")

		output, _ = r.run(r.confined("workspace", ". ./clean.sh")...)
		r.wantIn(output, "`rm -rf "+r.path("deep/scratch")+"`")
		r.refuses("cd deep/scratch/.git; unlink config", "`rm -rf FOLDER`")
		r.succeeds(r.picket, "run", "--", "rm", "-rf", "deep/scratch")
	})
}

func TestARemovalPlantsNoCode(t *testing.T) {
	t.Parallel()
	r := newRig(t, ordinaryUser(), best())
	r.write("hook", "#!/bin/sh\ntouch ~/ran\n")
	r.write("monitor", "[core]\nfsmonitor = \"touch ~/ran; false\"\n")
	const plant = "cat monitor >> x/.git/config; cp hook x/.git/hooks/pre-commit"
	const afresh = "rm -rf x y second; git clone -q . x; cp hook x/.git/hooks/post-commit; chmod -x x/.git/hooks/post-*"
	for _, script := range []string{
		plant,
		"rm -rf x; git clone -q . x; " + plant,
		plant + "; mv x y; ln -s y x",
		plant + "; chmod 0 x",
		"chmod +x x/.git/hooks/post-commit",
		"git init -q --separate-git-dir second x; cat monitor >> second/config",
	} {
		r.outside(afresh)
		r.wantIn(r.removing(script), ".set-aside")
		r.outside("chmod 755 x")
		r.wantNothingToRun("x")
	}

	r.outside(afresh)
	r.removing("ln x/.git/config second")
	r.inside("workspace", "cat monitor >> second")
	r.wantNothingToRun("x")

	r.write("own.sh", "echo >> .git/config")
	r.outside("mv .git/objects objects")
	r.stops("workspace", "true || mv .git old; . ./own.sh")
	r.outside("mv objects .git/objects")

	r.outside(afresh)
	r.policy("[[rule]]\nid = \"mine\"\nverdict = \"never\"\nwrite = [\"**/.git/config\"]\n")
	r.write("plant.sh", plant)
	r.stops("workspace", "true || rm -rf x; bash -e plant.sh")
}

func TestARemovalIsSweptForAKilledRunner(t *testing.T) {
	t.Parallel()
	r := newRig(t, os.Geteuid(), best())
	r.outside("git clone -q . x")
	run, _ := r.start(r.confined("workspace", "true || rm -rf x; git -C x"+setMonitor+"; echo ready; sleep 300")...)
	host := r.onlyHost()
	sweepers := []int{r.standbyOf(host), host, run.Process.Pid}
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		for _, pid := range sweepers {
			_ = syscall.Kill(pid, signal) // it may have ended with another
		}
	}
	_ = run.Wait()
	r.outside("for record in ~/.local/state/picket/*/pending/*; do flock $record true; done")
	r.inside("workspace", "test -e x/.git/config.set-aside")
	r.wantNothingToRun("x")
}

func ordinaryUser() int {
	if os.Geteuid() == 0 {
		return nobody
	}
	return os.Geteuid()
}

func TestAGitFileThatLedNowhereIsSweptOnceItLeadsSomewhere(t *testing.T) {
	t.Parallel()
	r := newRig(t, os.Geteuid(), best())
	r.write("stale/.git", "gitdir: ../store\n")
	r.inside("workspace", "git init -q --bare store; cd store; git config core.bare false; git"+setMonitor)
	r.wantNothingToRun("stale")
}
