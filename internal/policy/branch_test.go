package policy_test

import "testing"

func TestARuleProtectsABranch(t *testing.T) {
	w := newWorld(t)
	p := w.userPolicy("[[rule]]\nverdict = 'never'\nrun = ['git push origin main']")
	w.write("project/.git/HEAD", "ref: refs/heads/main\n")
	w.expect(p,
		"never git push", "never git push origin", "never git push -u origin HEAD", "never cd src && git push",
		`never git push origin "$(git branch --show-current)"`, "never git switch topic; git push",
		"allow git push origin main-2", "allow git push fork", "allow git push --tags",
		"allow git switch -c topic && git push -u origin HEAD", "allow git checkout topic && git push",
	)
	w.write("project/.git/HEAD", "ref: refs/heads/topic\n")
	w.expect(p,
		"never git push origin HEAD:main", "never git push origin topic main", "never git push --all",
		"never git push origin topic:refs/heads/main", "never git checkout main && git merge topic && git push",
		"allow git push", "allow git push origin HEAD", "allow git push origin main:topic",
	)
	w.write("project/.git/config", "[push]\n\tdefault = upstream\n[branch \"topic\"]\n\tmerge = refs/heads/main\n")
	w.expect(p, "never git push")

	w.write("project/.git/worktrees/fix/HEAD", "ref: refs/heads/main\n")
	w.write("fix/.git", "gitdir: "+w.path("project/.git/worktrees/fix")+"\n")
	w.write("project/.git/config", "")
	w.expect(p, "never git -C ../fix push", "allow git push")
}
