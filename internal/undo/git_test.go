package undo

import (
	"fmt"
	"testing"
)

// repository has history, a branch of its own, a stash, and staged, dirty, untracked and ignored work.
const repository = `git init -q -b main; echo .env > .gitignore; echo 1 | tee clean dirty > staged
	git add .; git commit -qm one
	git checkout -qb topic; echo 1 > topic; git add .; git commit -qm topic; git checkout -q main
	echo stashed > dirty; git stash -q
	echo mine > dirty; echo added > staged; git add staged; echo note > notes; echo A=1 > .env`

const gitState = "git fsck --no-dangling; git for-each-ref; git log --all --format=%H; git stash list; git ls-files -s"

const prune = "git reflog expire --expire=now --all; git gc -q --prune=now"

func TestGitComesBackWhole(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ agent, person, notice string }{
		{"git reset -q --hard", "touch -t 200101010000 clean; git status", "dirty and staged"},
		{"git clean -qxfd", "", ".env and notes"},
		{"git stash drop -q; " + prune, "", "a stash"},
		{"git branch -D topic", "git repack -adq; git prune", "the branch topic"},
		{"rm -rf .git", "", "the history in .git"},
		{"rm -rf .git/objects/*", "", "git's history"},
		{"git add -A; git commit -qm two; git gc -q", "", ""},
		{"git add -A; git commit -qm two; git checkout -q topic", "", ""},
		{"git stash -qu", "", ""},
		{"echo 2 > clean; echo more >> notes; mv dirty moved; git branch -m topic renamed", "", ""},
	} {
		t.Run(c.agent, func(t *testing.T) {
			r := newRig(t)
			r.sh(repository)
			files := r.tree()
			state := r.sh(gitState)
			r.agent(c.agent)
			r.wantNotice(c.notice)
			r.sh(c.person)
			plan, _ := r.undo(Selection{})
			if plan.Conflicts != nil {
				t.Error(plan.Describe(false))
			}
			r.wantTree(files)
			r.want(gitState, state)
		})
	}
}

func TestOnlyWhatIsStagedChangesTheIndex(t *testing.T) {
	t.Parallel()
	for _, setUp := range []string{"git init -q", "git init -q --object-format=sha256; git config index.version 4"} {
		t.Run(setUp, func(t *testing.T) {
			r := newRig(t)
			r.sh(setUp + "; mkdir long; echo 1 | tee long/a long/ab > b; git add long; git add -N b")
			r.agent("touch -t 200101010000 long/a; git status")
			if records := r.history(); records != nil {
				t.Errorf("got %+v, want no change", records)
			}
			r.agent("git add b")
			r.undo(Selection{})
			r.want("git status --short b", "A b")
		})
	}
}

func TestThePersonsLaterCommitsStay(t *testing.T) {
	r := newRig(t)
	r.sh(repository)
	r.agent("git gc -q")
	r.sh("git commit -qam later; git pack-refs --all")
	state := r.sh(gitState)
	plan, _ := r.undo(Selection{})
	r.wantIn(plan.Describe(false), refsStay)
	r.want(gitState, state)
}

func TestANewRepositoryGoesWholeOrNotAtAll(t *testing.T) {
	r := newRig(t)
	const create = "git init -q; git commit -q --allow-empty -m one"
	r.agent(create)
	r.undo(Selection{})
	r.want("ls -A", "")

	r.agent(create)
	r.sh("git tag mine")
	plan, _ := r.undo(Selection{})
	r.wantIn(plan.Describe(false), repositoryUsed)
	r.want("git fsck; git log --format=%s mine", "one")
}

func TestALinkedWorkTreeLeavesTheOthersAlone(t *testing.T) {
	r := newRig(t)
	r.sh("mkdir ../main; cd ../main; " + repository + "; git worktree add -q ../project -b work")
	r.agent("git commit -q --allow-empty -m agent; git branch -D topic; git -C ../main commit -qm other")
	r.undo(Selection{})
	r.want("for branch in work topic main; do git log -1 --format=%s $branch --; done", "one\ntopic\nother")
}

func TestEachLossIsToldOnce(t *testing.T) {
	r := newRig(t)
	r.sh(repository)
	r.call(Call{Edits: true}, func() { r.sh("echo edited > dirty; echo 1 > own") })
	r.agent("mv notes moved; rm own")
	if notice := r.notices(); notice != "" {
		t.Errorf("got %q, want no notice", notice)
	}
	r.restart("first")
	r.agent("git checkout dirty; echo 1 > moved")
	r.wantIn(r.notices(), "dirty and moved", fmt.Sprintf("`picket undo %d`", r.lastID()))
	r.agent("rm moved")
	if notice := r.notices(); notice != "" {
		t.Errorf("got %q a second time", notice)
	}
}

func TestABranchThatIsCheckedOutSinceStays(t *testing.T) {
	t.Parallel()
	for _, person := range []string{"git checkout -q new", "git worktree add -q ../other new"} {
		t.Run(person, func(t *testing.T) {
			r := newRig(t)
			r.sh(repository)
			r.agent("git branch new")
			r.sh(person)
			plan, _ := r.undo(Selection{})
			r.wantIn(plan.Describe(false), branchInUse)
			r.want("git log --format=%s new", "one")
		})
	}
}

func TestOneBranchGoesBackByItsName(t *testing.T) {
	r := newRig(t)
	r.sh(repository + "; git commit -qam two")
	r.agent("git reset -q --hard HEAD~1; " + prune)
	call := r.lastID()
	r.sh("git checkout -qb other")
	r.undo(Selection{ID: call, Paths: []string{r.path(".git/refs/heads/main")}})
	r.want("git log --format=%s main", "two\none")
}

func TestASubmoduleMayHaveAnyName(t *testing.T) {
	r := newRig(t)
	for path, want := range map[string]gitRole{
		"modules/logs/objects/ab/cd":      gitObject,
		"modules/app/logs/objects/ab/cd":  gitObject,
		"modules/objects/refs/heads/main": gitRef,
		"worktrees/refs/index":            gitIndex,
		"logs/refs/heads/objects/ab":      gitRef,
		"logs/HEAD":                       gitRef,
	} {
		if got := r.project().gitRoleOf(r.path(".git/" + path)); got != want {
			t.Errorf("%s has the role %d, want %d", path, got, want)
		}
	}
}

func TestALinkedWorkTreeGetsItsRepositoryBack(t *testing.T) {
	r := newRig(t)
	r.sh("mkdir ../main; cd ../main; " + repository + "; git worktree add -q ../project -b work")
	state := r.sh("cd ../main; " + gitState)
	r.agent("rm -rf ../main/.git")
	r.undo(Selection{})
	r.want("cd ../main; "+gitState, state)
}
