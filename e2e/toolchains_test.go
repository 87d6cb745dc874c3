package e2e

import (
	"path/filepath"
	"testing"

	"picket/internal/testkit/agenttest"
)

func TestAGlobalInstallAsksOnceAndStaysConfined(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.needBubblewrap()
	w.SetPolicy(alwaysConfined)
	w.Env["PATH"] += ":" + filepath.Dir(w.Need("npm", "install npm"))
	w.WriteFile(w.Home+"/.npmrc", "prefix=~/.npm-global\noffline=true\n")
	w.WriteFile("package.json", `{"name": "tool", "version": "1.0.0", "bin": "tool.js"}`)
	w.WriteFile("tool.js", "#!/usr/bin/env node\n")
	w.WriteFile("install.sh", "npm config get update-notifier | sed s/^/notifier=/; npm link\n")
	escape, escaped := w.escape("escaped")
	pi := w.RPC(agenttest.Guarded())

	w.wantIn(pi.Try(agenttest.Bash("sh install.sh")), "notifier=false", "picket allow write "+w.Home+"/.npm-global")
	pi.Attempt(agenttest.Bash("npm link; " + escape))
	dialog := pi.Dialog()
	w.wantIn(dialog.Shown, "later.install", ".npm-global/bin")
	dialog.Choose("Allow once")
	pi.Settle()
	w.wantMade(w.Home + "/.npm-global/bin/tool")
	w.wantNotMade(escaped)
}

func TestAWorktreeBesideTheProjectNeverAsks(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.needBubblewrap()
	w.SetPolicy(alwaysConfined)
	w.WriteFile(".husky/pre-push", "true\n")
	w.WriteFile("plant.sh", "echo planted > ../fix/.husky/pre-push\n")
	w.MustRun("sh", "-c", "git add -A && git commit -qm first")
	pi := w.RPC(agenttest.Guarded())

	pi.Try(agenttest.Bash("git worktree add ../fix && echo a > ../fix/a"))
	pi.Try(agenttest.Bash("cd ../fix && echo b > b && git add -A && git commit -qm fix"))
	w.wantIn(w.MustRun("git", "ls-tree", "-r", "--name-only", "fix"), ".husky/pre-push\na\nb\n")
	w.wantIn(pi.Try(agenttest.Bash("sh plant.sh")), "Read-only file system")
}
