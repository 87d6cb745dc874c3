package home_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"picket/internal/base/home"
)

func TestAWorktreeCountsOnlyIfItAgrees(t *testing.T) {
	t.Parallel()
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	// After the real worktrees, it writes only in main/.git, as a confined command could.
	const script = `for repo in main other; do
		git init -q $repo; git -C $repo -c user.name=a -c user.email=a@a.test commit -qm a --allow-empty
		git -C $repo worktree add -q ../$repo-a; git -C $repo worktree add -q ../far/$repo-b
	done
	mkdir plain; root=$PWD; cd main/.git/worktrees
	for victim in plain other other-a; do
		mkdir $victim; echo ../.. > $victim/commondir; echo $root/$victim/.git > $victim/gitdir
	done
	ln -s $root/other/.git/worktrees/other-b other-b
	mkdir pipe; mkfifo pipe/gitdir`
	command := exec.Command("sh", "-ec", script)
	command.Dir = root
	command.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + root}
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for tree, want := range map[string]string{"main": "main-a far/main-b", "main-a": "main far/main-b", "plain": ""} {
		got := strings.Join(home.Worktrees(filepath.Join(root, tree)), " ")
		if got = strings.ReplaceAll(got, root+"/", ""); got != want {
			t.Errorf("%s: got %q, want %q", tree, got, want)
		}
	}
}
