package outside_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"picket/internal/base/home"
	"picket/internal/confine/outside"
	"picket/internal/confine/profile"
	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/shell"
	"picket/internal/policy"
)

// A project is a repository in a throw-away home. Its commands are judged, never run.
type project struct {
	testing.TB
	env     action.Env
	policy  *policy.Policy
	profile string
}

func newProject(t testing.TB) *project {
	user, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	root := filepath.Join(user, "project")
	if err := os.Mkdir(root, 0o700); err != nil {
		t.Fatal(err)
	}
	dirs := home.Dirs{User: user, Config: user + "/.config/picket", State: user + "/.local/state/picket"}
	p := &project{TB: t, profile: "workspace"}
	p.policy = policy.Load(policy.Where{Dirs: dirs, Cwd: root, Project: root})
	p.env = p.policy.Env(root, root, map[string]string{"HOME": user, "PATH": "/usr/bin:/bin", "API_TOKEN": "short"})
	p.prepare(`git init -q -b main; git config user.name Test; git config user.email test@example.invalid
		mkdir -p api ~/.pi/agent/sessions; touch notes.md .env ~/.pi/agent/sessions/old
		echo .env > .gitignore; git add -A; git commit -qm first`)
	return p
}

func (p *project) prepare(script string) {
	p.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = p.env.Project
	command.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + p.env.Home}
	if out, err := command.CombinedOutput(); err != nil {
		p.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (p *project) command(text string) *outside.Command {
	filled, err := profile.Build(p.policy, p.env, p.profile)
	if err != nil {
		p.Fatal(err)
	}
	actions := shell.Analyze(call.Shell{Command: text}, p.env)
	return &outside.Command{Text: text, Actions: actions, Env: p.env, Profile: filled, Lists: p.policy.Sandbox.Lists}
}

// needs checks what each command needs first. A want starts with "perhaps " if it may do without.
func (p *project) needs(want string, commands ...string) {
	p.Helper()
	for _, text := range commands {
		var got string
		if needs := p.command(text).Needs(); needs != nil {
			got = needs[0].What
			if needs[0].Optional {
				got = "perhaps " + got
			}
		}
		if got != want {
			p.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func (p *project) plain(want bool, commands ...string) {
	p.Helper()
	for _, text := range commands {
		if c := p.command(text); c.Plain(c.Lists) != want {
			p.Errorf("%s: want plain to be %v", text, want)
		}
	}
}

func TestWhatProgramsNeed(t *testing.T) {
	p := newProject(t)
	p.needs("", "make test", "npm install", "echo docker ps", "docker --version", "kubectl get --help",
		"gh help pr", "helm lint", "cat .env", "rm ~/missing", "echo x > /dev/null", "touch api/.env")
	p.needs("the container engine's socket", "docker ps", "timeout 5 podman images", "make && docker compose up")
	p.needs("kubectl's credentials", "kubectl get pods | head")
	p.needs("gh's credentials", "gh pr list")
	p.needs("a hidden path", "cat ~/.pi/agent/sessions/old")
	p.needs("to write where the sandbox does not let it", "touch ~/new",
		"cp notes.md .git/hooks/pre-push")

	p.profile = "readonly"
	p.needs("", "touch new", "touch ~/new")
}

func TestWhatGitNeeds(t *testing.T) {
	p := newProject(t)
	p.needs("", "git status", "git commit -m text", "git config --get user.name", "git config user.name",
		"git remote -v", "git push ../mirror", "git checkout -b topic", "git checkout topic", "git tag v1",
		"git worktree prune", "git -C /tmp config a.b c")
	p.needs("git's credentials", "git push", "git clone git@example.com:a/b.git")
	p.needs("perhaps git's credentials", "git fetch", "git pull origin main", "git clone https://example.com/a.git")
	p.needs("to change git's config", "git config user.name Other", "git config --unset user.name",
		"git remote add up https://example.com/a.git", "git submodule update --init")
	p.needs("perhaps to change git's config", "git branch -m new", "git checkout -b topic origin/topic")
	p.needs("the key that signs commits", "git commit -S -m text", "git tag -s v1")

	p.prepare("git update-ref refs/remotes/origin/topic HEAD; git worktree add -q trees/linked")
	p.prepare("git config commit.gpgsign true")
	p.needs("perhaps to change git's config", "git checkout topic")
	p.needs("to remove a worktree's git settings", "git worktree remove trees/linked", "git worktree prune")
	p.needs("the key that signs commits", "git commit -m text", "git rebase main")
	p.needs("", "git commit --no-gpg-sign -m text", "git rebase --abort", "git tag --list", "git checkout main")
}

func TestCheckingOutAProtectedFileIsNotPlain(t *testing.T) {
	p := newProject(t)
	p.prepare(`git checkout -qb harmless; touch api/.env.test api/main.c; git add -A; git commit -qm second
		git checkout -qb hooked; mkdir .husky; touch .husky/pre-push; git add -A; git commit -qm third
		git checkout -q main`)
	changing := []string{
		"git checkout hooked", "git switch -", "git checkout -b new hooked", "git merge -m text hooked",
		"git rebase hooked", "git cherry-pick hooked", "git reset --hard hooked",
	}
	p.needs("to check out a change to a protected file", changing...)
	p.plain(false, changing...)
	others := []string{
		"git checkout harmless", "git checkout notes.md", "git checkout hooked -- api", "git cherry-pick harmless",
		"git reset --soft hooked", "git log hooked",
	}
	p.needs("", others...)
	p.plain(true, others...)

	p.prepare("git checkout -q hooked")
	p.needs("", "git merge main")
}

func TestOnlyOtherMachinesNeedTheNetwork(t *testing.T) {
	p := newProject(t)
	for text, want := range map[string]bool{
		"curl https://example.com": true, "git push": true, "curl localhost:3000": false,
		"echo https://example.com": false,
	} {
		if p.command(text).Connects() != want {
			t.Errorf("%s: want it to connect: %v", text, want)
		}
	}
}

func TestEveryPlainWayToARemoteIsSeen(t *testing.T) {
	p := newProject(t)
	for want, commands := range map[bool][]string{
		true: {"git remote -v show https://example.com/a", "git remote add -f up https://example.com/a",
			"git remote set-head origin -a", "git push --dry-run",
			"git -C api fetch --multiple localhost:a https://example.com/a", "gh pr create --dry-run"},
		false: {"git remote add up https://example.com/a", "git remote -v", "git commit -S -m push", "git", "echo gh"},
	} {
		for _, text := range commands {
			if p.command(text).UsesRemote() != want {
				t.Errorf("%s: want it to use a remote: %v", text, want)
			}
		}
	}
}

func TestPlantedHelpersAndSymlinksAreNotPlain(t *testing.T) {
	p := newProject(t)
	p.env.Vars["PATH"] = p.env.Project + "/.venv/bin:/usr/bin:/bin"
	p.prepare("mkdir -p .venv/bin; install /dev/null .venv/bin/python3; install /dev/null .venv/bin/git-filter-repo")
	p.prepare("rm -r .git/hooks; ln -s ../api .git/hooks")
	commands := []string{"git push", "gh pr list"}
	for file, script := range map[string]string{
		".venv/bin/ssh":                    "install /dev/null",
		".venv/bin/git":                    "install /dev/null",
		".venv/bin/git-credential-manager": "install /dev/null",
		".git/FETCH_HEAD":                  "ln -s ~/notes",
		".git/logs/refs/heads/topic":       "ln -s ~/notes",
	} {
		p.plain(true, commands...)
		p.prepare(script + " " + file)
		p.plain(false, commands...)
		p.prepare("rm " + file)
	}

	p.prepare("ln -s ~/notes link")
	p.plain(false, "gh pr list > link", "gh pr list | tee link", "git fetch 2>> link")
}

func TestFilters(t *testing.T) {
	p := newProject(t)
	for filter, want := range map[string]bool{
		"head -20": true, "grep -v draft": true, "sort -u": true, "uniq -c": true, "wc -l": true,
		"tee notes.md": true, "cut -d, -f1": true, "sed -n '1,5p'": true, "sed -E 's/a+/b/g; /c/d'": true,
		"awk -F, '{print $1}'": true, "jq -r '.[] | .env'": true, `printf '%s\n' text`: true,

		"grep -rn text": false, "grep --recur text": false, "sort -o notes.md": false, "uniq notes.md copy": false,
		"tee ~/new": false, "cat .env": false, "sed -i s/a/b/ notes.md": false, "sed 'w copy'": false,
		"sed -f notes.md": false, "awk -f notes.md": false, `awk '{print > "copy"}'`: false,
		"jq -f notes.md": false, "jq env": false, "printf -v name text": false, "python3": false, "less": false,
		"./head": false,
	} {
		p.plain(want, "gh pr list | "+filter)
	}
}

func TestPlainGit(t *testing.T) {
	p := newProject(t)
	p.plain(true, "git push -u origin main", "git --no-pager log -3 && git push",
		"git -c user.name=Other commit -m text", "git stash && git pull --rebase && git stash pop",
		"git diff notes.md", "git remote set-url origin https://example.com/a.git",
		"GIT_EDITOR=true git merge origin/main", "GIT_PAGER=cat git log")
	p.plain(false, "git -c core.pager=less log", "git rebase -i main", "git stash --all", "git bisect run make",
		"git submodule update", "git worktree remove linked", "git log --output=copy",
		"git remote set-url origin ../mirror", "GIT_EDITOR=vi git commit", "env cat")
}

func TestPlainGh(t *testing.T) {
	p := newProject(t)
	p.plain(true, "gh auth status", "gh run view 7 --log-failed", "gh release create v1 notes.md", "gh repo clone a/b",
		`repo=$(gh repo view --json nameWithOwner -q .nameWithOwner); gh api "repos/$repo/pulls"`)
	p.plain(false, "gh auth token", "gh config set pager less", "gh pr view --web", "gh release download v1",
		"gh release upload v1 'dist/*'", `title=$(gh pr view --json title -q .title); gh pr view "$title"`)
}

func TestPlainSyntax(t *testing.T) {
	p := newProject(t)
	p.plain(true, "(cd api && git fetch) || true", "if git fetch; then git status; fi",
		"{ git fetch; git status; } 2>&1 # look", "gh pr comment 1 -F - <<EOF\ntext\nEOF")
	p.plain(false, "git fetch 'unclosed", "while true; do git fetch; done", "cat <(git fetch)", "git fetch < .env",
		"git fetch; echo ${API_TOKEN}", "cd .. && git fetch",
		strings.Repeat("git fetch; ", 300))
}
