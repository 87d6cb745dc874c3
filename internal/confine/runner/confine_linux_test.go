package runner

import (
	"crypto/rand"
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"picket/internal/confine/profile"
)

const (
	bubblewrapped = profile.Bubblewrap
	landlocked    = profile.Landlock
)

func TestWritesStayInside(t *testing.T) {
	each(t, func(r *rig) {
		r.write("~/.bashrc", "")
		r.write("~/other/file", "text")
		r.policy("")
		r.outside("ln -s ~/other way-out")
		r.stops("workspace", "echo x > ~/new", "echo x >> ~/.bashrc", "echo x > way-out/file", "rm ~/other/file", "echo '#' >> ~/.config/picket/picket.toml")
		r.inside("workspace", `mkdir a b; echo x > a/f; python3 -c 'import os; os.rename("a/f", "b/f")'; rm "$(mktemp)"; touch ~/.cache/x`)
		r.stops("readonly", "touch new", "touch ~/.cache/y", "git commit -q --allow-empty -m second")
		r.inside("readonly", `cat README; git status; echo x > "$TMPDIR/f"`)
		if r.uid == 0 && r.backend == bubblewrapped {
			r.inside("workspace", "! test -w /proc/sys/kernel/core_pattern")
		}
	}, bubblewrapped, landlocked)
}

func TestCredentialsAreHidden(t *testing.T) {
	each(t, func(r *rig) {
		r.policy("[[rule]]\nverdict = 'never'\nread = ['~/payroll/**']\nexcept = ['~/payroll/README']")
		for _, name := range []string{".ssh/id_ed25519", ".ssh/id_ed25519.pub", ".aws/credentials", ".pi/agent/auth.json", ".pi/agent/sessions/s.jsonl", "payroll/2026", "payroll/README", "dotfiles/netrc"} {
			r.write("~/"+name, "text")
		}
		r.outside("ln -s ~/.ssh/id_ed25519 link; ln -s dotfiles/netrc ~/.netrc")
		r.stops("workspace", "cat ~/.ssh/id_ed25519", "cat link", "ln -sfn ~/.aws fresh; cat fresh/credentials", "cat ~/.pi/agent/auth.json", "cat ~/.pi/agent/sessions/s.jsonl",
			"cat ~/payroll/2026", "cat ~/dotfiles/netrc", "ln ~/.aws/credentials hard; cat hard", "cat /proc/self/root$HOME/.aws/credentials")
		r.inside("workspace", "cat ~/.ssh/id_ed25519.pub ~/payroll/README")
	}, bubblewrapped, landlocked)
}

func TestSecretVariablesAreHidden(t *testing.T) {
	each(t, func(r *rig) {
		secret := rand.Text()
		r.policy("[sandbox]\nkeep_env = ['NPM_*']\nhide_env = ['REGION']")
		for name, value := range map[string]string{"GITHUB_TOKEN": secret, "DB_PASSWORD": "short", "DATABASE_URL": "postgres://app:" + secret + "@db/app", "REGION": "north", "NPM_TOKEN": "kept", "EDITOR": "vi"} {
			r.env[name] = value
		}
		other, _ := r.start("sh", "-c", "echo ready; exec sleep 300")
		defer func() { _, _ = other.Process.Kill(), other.Wait() }()
		r.stops("workspace", "printenv GITHUB_TOKEN", "printenv DB_PASSWORD", "printenv DATABASE_URL", "printenv REGION",
			"grep -qs "+secret+" /proc/"+strconv.Itoa(other.Process.Pid)+"/environ", "grep -qs "+secret+" /proc/$PPID/environ /proc/$$/environ")
		r.inside("workspace", "printenv NPM_TOKEN; printenv EDITOR")
	}, bubblewrapped, landlocked)
}

func TestDotenvFilesAreHiddenUnlessTracked(t *testing.T) {
	each(t, func(r *rig) {
		r.outside("echo A=1 > .env.test; git add -A; git commit -qm tracked; mkdir -p api/.env.d; echo A=2 | tee .env api/.env.local .env.example; mkdir -p tools/.env; touch tools/.env/pyvenv.cfg")
		r.stops("workspace", "cat .env", "cat api/.env.local", "ln -sf .env link; cat link")
		r.inside("workspace", "echo B=1 >> .env.test; cat .env.test .env.example tools/.env/pyvenv.cfg")

		// The index of the project notices what is new, however deep, and whatever times it is given.
		r.outside("touch -r api stamp; mkdir -p api/a/b; echo A=3 > api/a/b/.env; touch -r stamp api")
		r.stops("workspace", "cat api/a/b/.env")

		// One command cannot uncover a file for the next.
		r.inside("workspace", "git update-index --add --cacheinfo 100644,$(git hash-object -w README),.env; mkdir node_modules; mv api node_modules || :; chmod 0 api/a")
		r.stops("workspace", "cat .env", "chmod 755 api/a; cat api/a/b/.env")
		r.outside("git add .env")
		r.inside("workspace", "cat .env")
	}, bubblewrapped)
}

func TestNothingIsPlantedToRunLater(t *testing.T) {
	each(t, func(r *rig) {
		r.outside("rm -r .git/hooks; git config core.hooksPath tools/hooks; git config include.path ../shared.ini; touch shared.ini picket.toml; git init -q nested; mkdir -p .pi/extensions")
		r.stops("workspace", "mkdir -p .git/hooks; touch .git/hooks/pre-commit", "mkdir -p tools/hooks; touch tools/hooks/pre-commit", "git config user.name Other", "echo '#' >> shared.ini",
			"echo '#' >> picket.toml", "touch nested/.git/hooks/pre-push", "touch .pi/extensions/x.ts", "mv tools t; mv t tools", "mv .git g; mv g .git", `mv "$PWD" "$PWD"2; mv "$PWD"2 "$PWD"`)
		if _, status := r.run("unshare", "--user", "true"); status == 0 {
			r.stops("workspace", "unshare --user true")
		}
	}, bubblewrapped)
}

func TestWhatNoMountCanCoverIsSetAside(t *testing.T) {
	each(t, func(r *rig) {
		r.write("~/.claude/settings.json", "mine")
		r.outside("mkdir real; ln -s real .githooks")
		output := r.inside("workspace", "echo x > picket.toml; mkdir -p .pi/extensions; echo /tmp > .git/commondir; ln -s ~/.claude .claude; rm .githooks; mkdir .githooks; chmod 500 .pi")
		for _, name := range []string{"picket.toml", ".pi/extensions", ".git/commondir", ".claude", ".githooks"} {
			r.wantIn(output, name+setAsideSuffix)
			if !r.exists(name+setAsideSuffix) || r.exists(name) != (name == ".githooks") {
				r.Errorf("%s was not set aside", name)
			}
		}
		r.outside("test -e ~/.claude/settings.json; test $(readlink .githooks) = real")
	}, bubblewrapped, landlocked)
}

func TestGitInitBringsNoCode(t *testing.T) {
	each(t, func(r *rig) {
		r.outside("rm -rf .git")
		if output := r.inside("workspace", "git init -q; git remote add origin https://example.invalid/r.git"); output != "" {
			r.Error(output)
		}
		r.outside("git remote get-url origin; rm -rf .git")
		r.inside("workspace", "git init -q; touch .git/hooks/pre-commit; git config core.pager less")
		r.outside("test ! -e .git/hooks/pre-commit; test ! -e .git/config")
	}, bubblewrapped)
}

func TestSocketsThatLeadOutAreHidden(t *testing.T) {
	each(t, func(r *rig) {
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
		if r.backend == bubblewrapped || landlockABI() >= abiSockets {
			r.inside("workspace", database)
		}
	}, bubblewrapped, landlocked)
}

const ownServer = `python3 -c 'import socket; s = socket.create_server(("127.0.0.1", 0)); socket.create_connection(s.getsockname())'`

func TestTheNetworkCloses(t *testing.T) {
	each(t, func(r *rig) {
		connect := r.listen("tcp", "127.0.0.1:0")
		r.inside("workspace", connect)
		r.stops("offline", connect)
		r.stops("readonly", connect)
		if r.backend == bubblewrapped {
			r.inside("offline", ownServer)
		}
	}, bubblewrapped, landlocked)
}

func TestLandlockLeavesOpenWhatItSays(t *testing.T) {
	each(t, func(r *rig) {
		r.write(".env", "A=1")
		output := r.inside("workspace", "cat .env; touch .git/hooks/pre-commit; ls ~/.local/state/picket; chmod 600 ~/.gitconfig")
		r.wantIn(output, "Landlock confines", "Not hidden: .env.", "Not read-only: .git/config, .git/hooks.")
		r.stops("offline", ownServer)
		r.stops("readonly", "cat .env")
	}, landlocked)
}

func TestWithNoSandboxNothingRuns(t *testing.T) {
	r := newRig(t, os.Geteuid(), "")
	noLandlock, err := bpf.Assemble([]bpf.Instruction{
		bpf.LoadAbsolute{Off: callNumber, Size: 4},
		bpf.JumpIf{Val: unix.SYS_LANDLOCK_CREATE_RULESET, SkipFalse: 1},
		bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW},
	})
	r.must(err)
	command, output := r.command(r.confined("workspace", "touch ran")...), &strings.Builder{}
	command.Stderr = output
	r.must(onOwnThread(func() error {
		return errors.Join(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), loadFilter(noLandlock), command.Start())
	}))
	_ = command.Wait()
	r.wantIn(output.String(), "there is no sandbox here", "setting up uid map", "no Landlock", "install bubblewrap")
	if command.ProcessState.ExitCode() != 2 || r.exists("ran") {
		t.Errorf("got %v, and the command ran: %v", command.ProcessState, r.exists("ran"))
	}
}

func TestProfilesOfTheUsersOwn(t *testing.T) {
	r := newRig(t, os.Geteuid(), bubblewrapped)
	r.policy("[[profile]]\nname = 'data'\nextends = 'offline'\nwrite = ['~/data', 'out']\nhide = ['~/notes']\nread_only = ['README']")
	r.write("~/data/keep", "")
	r.write("~/notes/todo", "")
	r.inside("data", "touch ~/data/new; ln -s ~ out")
	connect := r.listen("tcp", "127.0.0.1:0")
	r.stops("data", "cat ~/notes/todo", "touch README", connect, "touch out/new")
	r.stops("workspace", "touch ~/data/new")

	r.write("picket.toml", "[sandbox]\nwrite = ['~']\nnetwork = 'closed'\nhide = ['~/data']")
	r.succeeds(r.picket, "trust")
	r.stops("workspace", "touch ~/new", connect, "cat ~/data/keep")

	for policy, want := range map[string]string{"": `did you mean "offline"`, "[sandbox]\nmode = 'alway'": "picket.toml:2:"} {
		r.policy(policy)
		output, status := r.run(r.confined("ofline", "touch ran")...)
		if r.wantIn(output, want); status != 2 || r.exists("ran") {
			t.Errorf("got exit status %d", status)
		}
	}
}
