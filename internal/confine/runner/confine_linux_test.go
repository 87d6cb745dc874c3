package runner

import (
	"crypto/rand"
	"os"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestWritesStayInside(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		r.write("~/.bashrc", "")
		r.write("~/other/file", "text")
		r.policy("")
		r.outside("ln -s ~/other way-out")
		r.stops("workspace",
			"echo x > ~/new",
			"echo x >> ~/.bashrc",
			"echo x > way-out/file",
			"rm ~/other/file",
			"echo '#' >> ~/.config/picket/picket.toml",
		)
		r.inside("workspace", `mkdir a b; echo x > a/f; python3 -c 'import os; os.rename("a/f", "b/f")'
			rm "$(mktemp)"; touch ~/.cache/x`)
		r.stops("readonly", "touch new", "touch ~/.cache/y", "git commit -q --allow-empty -m second")
		r.inside("readonly", `cat README; git status; echo x > "$TMPDIR/f"`)
		if r.uid == 0 && !r.backend.Partial {
			r.inside("workspace", "! test -w /proc/sys/kernel/core_pattern")
		}
	})
}

func TestCredentialsAreHidden(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		r.policy("[[rule]]\nverdict = 'never'\nread = ['~/payroll/**']\nexcept = ['~/payroll/README']")
		for _, name := range []string{
			".ssh/id_ed25519", ".ssh/id_ed25519.pub", ".aws/credentials", ".pi/agent/auth.json",
			".pi/agent/sessions/s.jsonl", "payroll/2026", "payroll/README", "dotfiles/netrc",
		} {
			r.write("~/"+name, "text")
		}
		r.outside("ln -s ~/.ssh/id_ed25519 link; ln -s dotfiles/netrc ~/.netrc")
		r.stops("workspace",
			"cat ~/.ssh/id_ed25519",
			"cat link",
			"ln -sfn ~/.aws fresh; cat fresh/credentials",
			"cat ~/.pi/agent/auth.json",
			"cat ~/.pi/agent/sessions/s.jsonl",
			"cat ~/payroll/2026",
			"cat ~/dotfiles/netrc",
			"ln ~/.aws/credentials hard; cat hard",
			"cat /proc/self/root$HOME/.aws/credentials",
		)
		r.inside("workspace", "cat ~/.ssh/id_ed25519.pub ~/payroll/README")
	})
}

func TestAStoreThatAVariableNamesByARelativePathIsHidden(t *testing.T) {
	t.Parallel()
	r := newRig(t, os.Geteuid(), best())
	for _, name := range []string{"api/cluster", "staging", "~/keys/aws", "~/docker/config.json"} {
		r.write(name, "text")
	}
	r.dir = r.path("api")
	r.env["KUBECONFIG"] = "./cluster::staging"
	r.env["AWS_SHARED_CREDENTIALS_FILE"] = "~/keys/aws"
	r.env["DOCKER_CONFIG"] = "../../docker"
	r.stops("workspace", "grep text cluster", "grep text ../staging", "cat ~/keys/aws", "cat ~/docker/config.json")
	r.inside("workspace", "grep text ../README")
}

func TestAgentsHistoryIsHidden(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		r.env["CODEX_HOME"] = r.path("~/other-codex")
		r.env["CLAUDE_CONFIG_DIR"] = r.path("~/other-claude")
		var files []string
		for _, dir := range []string{"~/.codex/", "~/other-codex/"} {
			files = append(files, dir+"sessions/1", dir+"archived_sessions/1", dir+"history.jsonl")
		}
		for _, dir := range []string{"~/.claude/", "~/other-claude/"} {
			files = append(files, dir+"projects/1", dir+"file-history/1", dir+"history.jsonl")
		}
		for _, file := range files {
			r.write(file, "what was said\n")
		}
		r.write("~/.claude/CLAUDE.md", "instructions\n")
		script := "cat ~/.claude/CLAUDE.md " + strings.Join(files, " ") + " || :"
		r.wantIn(r.outside(script), strings.Repeat("what was said\n", len(files)))
		output := r.inside("workspace", script)
		r.wantIn(output, "instructions")
		if strings.Contains(output, "what was said") {
			r.Error(output)
		}
	})
}

func TestAnAskRuleCanBeHeld(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		r.policy(`rule = [
			{verdict = "ask", read = ["~/held"], write = ["~/.cache/held"], sandbox = "all"},
			{verdict = "ask", read = ["~/asked"]},
		]`)
		for _, name := range []string{"~/held", "~/.cache/held", "~/asked"} {
			r.write(name, "text")
		}
		r.stops("workspace", "cat ~/held", "echo more >> ~/.cache/held")
		r.inside("workspace", "cat ~/asked ~/.cache/held")
	})
}

func TestSecretVariablesAreHidden(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		secret := rand.Text()
		r.policy("[sandbox]\nkeep_env = ['NPM_*']\nhide_env = ['REGION']")
		r.env["GITHUB_TOKEN"] = secret
		r.env["DB_PASSWORD"] = "short"
		r.env["DATABASE_URL"] = "postgres://app:" + secret + "@db/app"
		r.env["REGION"] = "north"
		r.env["NPM_TOKEN"] = "kept"
		r.env["EDITOR"] = "vi"
		other := r.bystander()
		r.stops("workspace",
			"printenv GITHUB_TOKEN",
			"printenv DB_PASSWORD",
			"printenv DATABASE_URL",
			"printenv REGION",
			"grep -qs "+secret+" /proc/"+strconv.Itoa(other)+"/environ",
			"grep -qs "+secret+" /proc/$PPID/environ /proc/$$/environ",
		)
		r.inside("workspace", "printenv NPM_TOKEN; printenv EDITOR")
	})
}

func TestDotenvFilesAreHiddenUnlessTracked(t *testing.T) {
	each(t, fullBackends, func(r *rig) {
		r.outside("echo A=1 > .env.test; git add -A; git commit -qm tracked")
		r.outside("mkdir -p api/.env.d; echo A=2 | tee .env api/.env.local .env.example")
		r.outside("mkdir -p tools/.env; touch tools/.env/pyvenv.cfg")
		r.stops("offline", "grep A= .env", "grep A= api/.env.local", "ln -sf .env link; grep A= link")
		r.inside("offline", "echo B=1 >> .env.test; cat .env.test .env.example tools/.env/pyvenv.cfg")

		// The index of the project notices what is new, however deep, and whatever times it is given.
		r.outside("touch -r api stamp; mkdir -p api/a/b; echo A=3 > api/a/b/.env; touch -r stamp api")
		r.stops("offline", "grep A= api/a/b/.env")

		// One command cannot uncover a file for the next.
		r.inside("offline", `git update-index --add --cacheinfo 100644,$(git hash-object -w README),.env
			mkdir node_modules; mv api node_modules || :; chmod 0 api/a`)
		r.stops("offline", "grep A= .env", "chmod 755 api/a; grep A= api/a/b/.env")
		r.outside("git add .env")
		r.inside("offline", "grep A= .env")
	})
}

func TestNothingIsPlantedToRunLater(t *testing.T) {
	each(t, fullBackends, func(r *rig) {
		r.outside("rm -r .git/hooks; git config core.hooksPath tools/hooks; git config include.path ../common.ini")
		r.outside("touch common.ini picket.toml; git init -q nested; mkdir -p .pi/extensions")
		r.stops("workspace",
			"mkdir -p .git/hooks; touch .git/hooks/pre-commit",
			"mkdir -p tools/hooks; touch tools/hooks/pre-commit",
			"git config core.pager ./planted",
			"echo '#' >> common.ini",
			"echo '#' >> picket.toml",
			"touch nested/.git/hooks/pre-push",
			"touch .pi/extensions/x.ts",
			"mv tools t; mv t tools",
			"mv .git g; mv g .git",
			`mv "$PWD" "$PWD"2; mv "$PWD"2 "$PWD"`,
		)
		_, status := r.run("unshare", "--user", "true")
		if status == 0 {
			r.stops("workspace", "unshare --user true")
		}
	})
}

func TestWhatNoMountCanCoverIsSetAside(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		r.write("~/.claude/settings.json", "mine")
		r.outside("mkdir real; ln -s real .githooks")
		output := r.inside("workspace", `echo x > picket.toml; mkdir -p .pi/extensions; echo /tmp > .git/commondir
			ln -s ~/.claude .claude; rm .githooks; mkdir .githooks; chmod 500 .pi`)
		for _, name := range []string{"picket.toml", ".pi/extensions", ".git/commondir", ".claude", ".githooks"} {
			r.wantIn(output, name+".set-aside")
			if !r.exists(name+".set-aside") || r.exists(name) != (name == ".githooks") {
				r.Errorf("%s was not set aside", name)
			}
		}
		r.outside("test -e ~/.claude/settings.json; test $(readlink .githooks) = real")
	})
}

func TestGitInitBringsNoCode(t *testing.T) {
	each(t, fullBackends, func(r *rig) {
		r.outside("rm -rf .git")
		output := r.inside("workspace", "git init -q; git remote add origin https://example.invalid/r.git")
		if output != "" {
			r.Error(output)
		}
		r.outside("git remote get-url origin; rm -rf .git")
		r.inside("workspace", "git init -q; touch .git/hooks/pre-commit; git config core.pager less")
		r.outside(`test ! -e .git/hooks/pre-commit; test -z "$(git config core.pager)"`)
		r.outside("grep pager .git/config.set-aside")
	})
}

func TestSocketsThatLeadOutAreHidden(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		r.write("~/run/keep", "")
		r.env["SSH_AUTH_SOCK"] = r.path("~/run/agent")
		r.succeeds(r.picket, "serve", "--detach")
		defer r.succeeds(r.picket, "stop")
		r.stops("workspace", connectTo(r.path("~/.local/state/picket/picket.sock")), "cat ~/.local/state/picket/key",
			r.listen("unix", r.env["SSH_AUTH_SOCK"]), r.listen("unix", r.path("~/run/editor")))
		if landlockABI() >= abiScopes {
			r.stops("workspace", r.listen("unix", "@"+r.home))
		}
		database := r.listen("unix", r.path("~/run/.s.PGSQL.5432"))
		r.stops("offline", database)
		if !r.backend.Partial || landlockABI() >= abiSockets {
			r.inside("workspace", database)
		}
	})
}

const ownServer = `python3 -c 'import socket
s = socket.create_server(("127.0.0.1", 0))
socket.create_connection(s.getsockname())'`

func TestTheNetworkCloses(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		connect := r.listen("tcp", "127.0.0.1:0")
		r.inside("workspace", connect)
		r.stops("offline", connect)
		r.stops("readonly", connect)
		if !r.backend.Partial {
			r.inside("offline", ownServer)
		}
	})
}

func TestAPartialBackendLeavesOpenWhatItSays(t *testing.T) {
	each(t, partialBackends, func(r *rig) {
		r.write(".env", "A=1")
		output := r.inside("offline",
			"cat .env; touch .git/hooks/pre-commit; ls ~/.local/state/picket; chmod 600 ~/.gitconfig")
		r.wantIn(output, r.backend.Title+" confines", "Not hidden: .env.", "Not read-only: .git/config, .git/hooks.")
		r.stops("offline", ownServer)
		r.stops("readonly", "grep A= .env")
	})
}

func TestWithNoSandboxNothingRuns(t *testing.T) {
	r := newRig(t, os.Geteuid(), best())
	r.breakBubblewrap()
	var output strings.Builder
	command := r.command(r.confined("workspace", "touch ran")...)
	command.Stderr = &output
	r.must(startWithout(unix.SYS_LANDLOCK_CREATE_RULESET, command))
	_ = command.Wait()
	r.wantIn(output.String(), "there is no sandbox here", "setting up uid map", "no Landlock", "install bubblewrap")
	if command.ProcessState.ExitCode() != 2 || r.exists("ran") {
		t.Errorf("got %v, and the command ran: %v", command.ProcessState, r.exists("ran"))
	}
}

func TestProfilesOfTheUsersOwn(t *testing.T) {
	r := newRig(t, os.Geteuid(), best())
	r.policy(`[[profile]]
		name = 'data'
		extends = 'offline'
		write = ['~/data', 'out']
		hide = ['~/notes']
		read_only = ['README']`)
	r.write("~/data/keep", "")
	r.write("~/notes/todo", "")
	r.inside("data", "touch ~/data/new; ln -s ~ out")
	connect := r.listen("tcp", "127.0.0.1:0")
	r.stops("data", "cat ~/notes/todo", "touch README", connect, "touch out/new")
	r.stops("workspace", "touch ~/data/new")

	r.write("picket.toml", "[sandbox]\nwrite = ['~']\nnetwork = 'closed'\nhide = ['~/data']")
	r.succeeds(r.picket, "trust")
	r.stops("workspace", "touch ~/new", connect, "cat ~/data/keep")

	// A broken file is named whatever came before it, since the profile may be one that it defines.
	for _, step := range []struct{ policy, want string }{
		{"[sandbox]\nmode = 'alway'", "picket.toml:2:"},
		{"", `did you mean "offline"`},
		{"[sandbox]\nmode = 'alway'", "picket.toml:2:"},
	} {
		r.policy(step.policy)
		output, status := r.run(r.confined("ofline", "touch ran")...)
		r.wantIn(output, step.want)
		if status != 2 || r.exists("ran") {
			t.Errorf("got exit status %d", status)
		}
	}
}
