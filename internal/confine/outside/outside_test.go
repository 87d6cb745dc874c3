package outside_test

import (
	"os"
	"os/exec"
	"path/filepath"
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
	env        action.Env
	policy     *policy.Policy
	profile    string
	noHandOffs bool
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
	return &outside.Command{Actions: actions, Env: p.env, Profile: filled, NoHandOffs: p.noHandOffs}
}

func (p *project) needs(want string, commands ...string) {
	p.Helper()
	for _, text := range commands {
		got, _ := p.command(text).Need()
		if got != want {
			p.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestWhatProgramsNeed(t *testing.T) {
	p := newProject(t)
	p.needs("", "make test", "npm install", "cat .env", "rm ~/missing", "echo x > /dev/null", "touch api/.env",
		"gh pr list", "make && docker compose up", "kubectl get pods | head", "echo sudo ls")
	p.needs("further privileges", "sudo ls", "make && timeout 5 doas make install")
	p.needs("a hidden path", "cat ~/.pi/agent/sessions/old")
	p.needs("to write where the sandbox does not let it", "touch ~/new",
		"cp notes.md .git/hooks/pre-push")

	p.profile = "readonly"
	p.needs("", "touch new", "touch ~/new")
}

func TestChangingAClientsSettingsNeedsARunOutside(t *testing.T) {
	p := newProject(t)
	p.needs("to change your settings for go", "go env -w GOPRIVATE=corp.test", "go env -u GOFLAGS")
	p.needs("to change your settings for npm", "npm config set fund false", "npm config delete fund")
	p.needs("to change your settings for pip", "python3 -m pip config --user set global.timeout 5")
	p.needs("", "go env GOPATH", "npm config get fund", "npm config set fund false --location project",
		"pnpm config set --location=project fund false", "pip config --site set global.timeout 5")

	p.profile = "readonly"
	p.needs("", "go env -w GOPRIVATE=corp.test")
}

func TestAChangeOfSettingsTakesNothingElseOutside(t *testing.T) {
	p := newProject(t)
	for text, isAmongOthers := range map[string]bool{
		"npm config set fund false":                                    false,
		"go env -w GOFLAGS=-mod=mod && go env GOFLAGS; echo done":      false,
		"python3 -m pip config set global.timeout 5":                   false,
		"make && npm config get fund":                                  false,
		"npm config set registry https://npm.corp.test && npm install": true,
		"sh job.sh; go env -w GOFLAGS=-mod=mod":                        true,
		"go env -w GOPRIVATE=$(sh job.sh)":                             true,
	} {
		if got := p.command(text).SettingsChangeAmongOthers() != nil; got != isAmongOthers {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func TestWhatGitNeeds(t *testing.T) {
	p := newProject(t)
	p.needs("", "git status", "git commit -S -m text", "git push -u origin main", "git config user.name Other",
		"git config core.hooksPath .husky", "git remote add up https://example.com/a.git", "git worktree prune")

	p.prepare("git worktree add -q trees/linked")
	const need = "to move or remove a worktree's git settings"
	removals := []string{"git worktree remove trees/linked", "git worktree prune"}
	p.needs(need, "git worktree move trees/linked trees/other")
	p.needs("", removals...)
	p.noHandOffs = true
	p.needs(need, removals...)
}

func TestWithoutHandOffsCredentialsNeedARunOutside(t *testing.T) {
	p := newProject(t)
	p.noHandOffs = true
	p.needs("gh's credentials", "make && gh pr list")
	p.needs("git's credentials", "git push")
	p.needs("", "gh --version", "git status")
}

func TestCheckingOutAProtectedFileNeedsARunOutside(t *testing.T) {
	p := newProject(t)
	p.prepare(`git checkout -qb harmless; touch api/.env.test api/main.c; git add -A; git commit -qm second
		git checkout -qb hooked; mkdir .husky; touch .husky/pre-push; git add -A; git commit -qm third
		git checkout -q main`)
	changing := []string{
		"git checkout hooked", "git switch -", "git checkout -b new hooked", "git merge -m text hooked",
		"git rebase hooked", "git cherry-pick hooked", "git reset --hard hooked",
	}
	p.needs("to check out a change to a protected file", changing...)
	others := []string{
		"git checkout harmless", "git checkout notes.md", "git checkout hooked -- api", "git cherry-pick harmless",
		"git reset --soft hooked", "git log hooked",
	}
	p.needs("", others...)

	p.prepare("git checkout -q hooked")
	p.needs("", "git merge main", "git checkout main") // the command now gets a copy of .husky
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
