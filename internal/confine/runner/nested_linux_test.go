package runner

import (
	"os"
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
