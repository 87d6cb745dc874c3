package e2e

import (
	"testing"

	"picket/internal/testkit/gittest"
)

func TestADayOfGit(t *testing.T) {
	eachUser(t, func(d *day) {
		d.use("make")
		forge := gittest.New(d.t)
		client := gittest.Client{Home: d.Home, Shell: d.outside}
		d.writeFiles(map[string]string{
			".gitignore":      ".worktrees\n",
			"notes":           "first\n",
			"check.sh":        "test -s notes\n",
			"~/common/lib.py": "old\n",
			"Makefile": "update:\n\tgit pull\n" +
				"release:\n\tgit tag v1\n\tgit push --tags backup\n" +
				"rewrite:\n\tgit commit --amend -m rewritten\n\tgit push --force\n",
		})
		d.outside("git remote add origin " + forge.ServeHTTPS(client) + "/own.git")
		d.outside("git remote add mirror " + forge.ServeSSH(client) + "/other.git")
		d.outside(`git init -q --bare ~/remotes/backup.git; git remote add backup ~/remotes/backup.git
			git add -A; git commit -qm first; git push -qu origin main
			git clone -q $(git remote get-url origin) ~/colleague`)
		d.begin()

		d.useRemotes()
		d.useHistory()
		d.useWorktrees()
		forge.WantRefs("own.git", "fix=fix", "main=rewritten")
		forge.WantRefs("other.git", "main=third")
		d.useNestedRepositories()
		d.asksOnce("forge", row{command: "ssh -F ~/.ssh/config forge echo reached", shows: "reached"})

		d.pi.Close()
		d.Project = d.Home + "/fix"
		d.begin()
		d.works(row{command: "git commit --allow-empty -m linked && git push"})
		forge.WantRefs("own.git", "fix=linked", "main=rewritten")
		d.works(row{command: "echo linked > file && git add file && git commit -m file"})
		d.works(row{command: "cd ../project && git merge --no-edit fix", effect: "grep linked ~/project/file"})
	})
}

func (d *day) useRemotes() {
	pulls := []string{"git pull", "git pull && sh check.sh", "make update", "git fetch && git status -sb && git rebase"}
	for _, command := range pulls {
		d.outside("cd ~/colleague; echo more >> theirs; git add -A; git commit -qm theirs; git push -q")
		d.works(row{command: command, effect: "cmp theirs ~/colleague/theirs"})
	}
	const pushed = "git ls-remote origin main | grep $(git rev-parse HEAD)"
	for _, subject := range []string{"second", "third"} {
		d.works(row{
			command: "echo more >> notes; sh check.sh && git commit -qam " + subject + " && git push",
			effect:  pushed,
		})
	}
	d.works(row{command: "sh check.sh && git push mirror main"})
	d.works(row{command: "git fetch mirror main", effect: "grep forge .git/FETCH_HEAD"})
	d.works(row{command: "make release", effect: "git -C ~/remotes/backup.git rev-parse v1"})
	d.asksOnce("git.force-push", row{command: "make rewrite", effect: pushed})
	d.asksOnce("remote.up.url", row{command: "git remote add up ~/remotes/x.git", effect: "git remote get-url up"})
}

func (d *day) useHistory() {
	d.works(row{command: "echo draft >> notes; git stash && git stash pop && git stash", effect: "git stash show"})
	d.works(row{
		command: "git bisect start HEAD HEAD~4 && git bisect run test ! -e theirs; git bisect reset",
		shows:   "is the first bad commit",
	})
	d.works(row{command: "git gc", effect: "ls .git/objects/pack/*.pack"})
}

func (d *day) useNestedRepositories() {
	d.works(row{command: "git clone -q . vendor/x", effect: "git -C vendor/x fetch"})
	d.works(row{command: "rm -rf vendor/x && git clone -q . vendor/x", effect: "git -C vendor/x fetch"})
	d.outside("git -C vendor/x config core.pager less")
	d.works(row{command: "mv vendor/x vendor/y", effect: "git -C vendor/y config core.pager"})
	d.works(row{command: "rm -rf vendor", effect: "test ! -e vendor"})
	d.outside("picket undo --yes; git -C vendor/y config core.pager; git -C vendor/y fsck; rm -rf vendor")

	d.outside("git -c protocol.file.allow=always submodule -q add ~/colleague lib")
	d.asksOnce("sandbox.outside", row{command: "git mv lib moved", effect: "git -C moved status"})
	d.outside("git rm -qf moved .gitmodules")
}

func (d *day) useWorktrees() {
	d.works(row{command: "git worktree add .worktrees/b", effect: "test -s .worktrees/b/notes"})
	d.works(row{command: "cd .worktrees/b && git commit --allow-empty -m inner", effect: "git log b | grep inner"})
	d.asksOnce("git settings", row{command: "git worktree remove .worktrees/b", effect: "test ! -e .worktrees/b"})
	d.works(row{command: "git worktree add ../fix", effect: "test -s ../fix/notes"})
	d.works(row{command: "sed -i s/first/fixed/ ../fix/notes", effect: "grep fixed ../fix/notes"})
	d.works(row{
		command: "cd ../fix && git add -A && git commit -qm fix && git push -qu origin fix && git push backup fix",
		effect:  "git config branch.fix.remote; git -C ~/remotes/backup.git rev-parse fix",
	})
	d.removeWorktrees()
	d.asksOnce("files.outside-project", row{command: "git clone . ../second", effect: "test -s ../second/notes"})
	d.asksOnce("files.outside-project",
		row{command: "sed -i s/old/new/ ../common/lib.py", effect: "grep new ../common/lib.py"})
}

func (d *day) removeWorktrees() {
	d.outside("for name in dirty gone; do git worktree add -q ../$name; done; touch ../dirty/draft; rm -r ../gone")
	if end := d.run("git worktree remove ../dirty"); !end.failed || len(end.questions) > 0 {
		d.t.Errorf("a worktree with a new file in it: got %+v", end)
	}
	d.asksOnce("git settings", row{
		command: "rm ../dirty/draft && sh -c 'git worktree remove dirty' && test ! -w ~",
		effect:  "test ! -e ../dirty -a ! -e .git/worktrees/dirty",
	})
	d.asksOnce("worktrees/gone", row{
		command: "git worktree prune && test ! -w ~",
		effect:  "test ! -e .git/worktrees/gone -a -e .git/worktrees/fix",
	})
	d.works(row{command: "git worktree prune"})
}
