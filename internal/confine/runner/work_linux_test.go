package runner

import (
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestGitSeesNoPhantoms(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		r.write("api/.env", "A=1")
		r.write("api/main.c", "")
		const listing = "find . -name .git -prune -o -print | sort"
		before := r.outside(listing)
		if !r.backend.Partial && r.inside("workspace", listing) != before {
			r.Error("the sandbox shows other files")
		}
		r.inside("workspace", `git add -A; git commit -qm second
			echo more >> README; touch new; git stash -qu; git stash pop -q; rm new
			git mv README api/README; git mv api/README README; git checkout -qb topic; git commit -qam third
			git gc -q`)
		untracked := ""
		if r.backend.Partial {
			untracked = "?? api/.env" // only git add can be told to pass over it
		}
		r.inside("workspace", `test "$(git status --porcelain)" = '`+untracked+"'")
		after := r.outside(listing)
		if after != before {
			r.Errorf("got\n%swant\n%s", after, before)
		}
		tracked := r.outside("git ls-files")
		if tracked != "README\napi/main.c\n" {
			r.Errorf("git tracks %q", tracked)
		}
	})
}

func TestAHiddenTrackedFileIsNeverCommittedAsDeleted(t *testing.T) {
	each(t, fullBackends, func(r *rig) {
		r.policy("[[rule]]\nverdict = 'never'\nread = ['customers/**']")
		r.outside("mkdir customers; echo text > customers/list; git add -A; git commit -qm second")
		r.stops("workspace", "cat customers/list")
		r.inside("workspace", "echo more >> README; git add -A || git add README; git commit -qm third")
		r.outside(`test "$(git show HEAD:customers/list)" = text`)
	})
}

func TestHooksThatAreTurnedOffLeaveTheProjectWritable(t *testing.T) {
	r := newRig(t, os.Geteuid(), best())
	for _, path := range []string{"''", "/dev/null"} {
		r.outside("git config core.hooksPath " + path)
		r.inside("workspace", "echo more >> README; git commit -qam more")
	}
}

func TestLinkedWorktrees(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		r.outside("git worktree add -q ~/linked")
		r.dir = r.path("~/linked")
		r.inside("workspace", "touch new; git add -A; git commit -qm second; echo x > new; git stash -q; git status")
		r.inside("workspace", "echo x >> ~/project/README") // the main tree is part of the project too
		if !r.backend.Partial {
			r.stops("workspace",
				"touch ~/project/.git/hooks/pre-commit",
				"git config core.pager ./planted",
				"touch .git",
				"touch ~/project/.git/worktrees/linked/commondir",
			)
		}
	})
}

func TestToolchains(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		r.use("npm")
		r.use("node")
		r.write("Makefile", "out: README\n\tcp README out\n")
		r.write("dep/package.json", `{"name": "dep", "version": "1.0.0", "main": "index.js"}`)
		r.write("dep/index.js", "module.exports = 42")
		r.write("package.json", `{"name": "app",
			"scripts": {"test": "node -e \"process.exit(require('dep') - 42)\""}}`)
		r.write("work.py", `import multiprocessing, pty
if __name__ == '__main__':
  pty.openpty()
  with multiprocessing.Pool(2) as p: assert p.map(abs, [-1]) == [1]
`)
		r.inside("workspace", `make; python3 work.py; npm pack --silent ./dep
			npm install --offline --no-audit --no-update-notifier ./dep-1.0.0.tgz
			npm test --no-update-notifier; test -d ~/.npm/_cacache`)
	})
}

// Once only, since it compiles the standard library into an empty cache.
func TestGoBuildsAndTestsOffline(t *testing.T) {
	uid := os.Geteuid()
	if uid == 0 {
		uid = nobody
	}
	r := newRig(t, uid, best())
	r.use("go")
	r.write("go.mod", "module app\n")
	r.write("main.go", "package main\nfunc main() {}\n")
	r.write("main_test.go", `package main
import ("net"; "testing")
func TestServer(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil { _, err = net.Dial("tcp", l.Addr().String()) }
	if err != nil { t.Fatal(err) }
}`)
	r.wantIn(r.inside("offline", "export CGO_ENABLED=0; go build && ./app && go test -vet=off"), "PASS")
}

func TestStatusAndStreams(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		for script, want := range map[string]int{"exit 0": 0, "exit 1": 1, "exit 42": 42, "kill -TERM $$": 143} {
			_, status := r.run(r.confined("workspace", "echo once >> count; "+script)...)
			if status != want {
				r.Errorf("%s: got exit status %d", script, status)
			}
		}
		r.outside("test $(wc -l < count) = 4")
		_, status := r.run(r.picket, "run", "no-such-program")
		if status != 127 {
			r.Errorf("got exit status %d, want 127", status)
		}
		var stdout, stderr strings.Builder
		command := r.command(r.picket, "run", "sh", "-c", `cat; printf %s "$1" >&2`, "-", "--a b\n")
		command.Stdin = strings.NewReader("\x00\xff")
		command.Stdout = &stdout
		command.Stderr = &stderr
		r.must(command.Run())
		notice, passed := strings.CutSuffix(stderr.String(), "--a b\n")
		noticeIsDue := (notice != "") == r.backend.Partial
		if stdout.String() != "\x00\xff" || !passed || !noticeIsDue {
			r.Errorf("got %q and %q", &stdout, &stderr)
		}
	})
}

func TestSignalsReachTheCommand(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
			const script = "trap 'echo caught; exit 3' INT TERM; (echo ready; exec sleep 300) || :"
			command, output := r.start(r.confined("workspace", script)...)
			r.must(syscall.Kill(-command.Process.Pid, sig)) // as a terminal does
			rest, _ := io.ReadAll(output)
			_ = command.Wait()
			if string(rest) != "caught\n" || command.ProcessState.ExitCode() != 3 {
				r.Errorf("%v: got %q and %v", sig, rest, command.ProcessState)
			}
		}
	})
}

func TestCtrlCEndsTheCallersLoop(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		loop, output := r.start("bash", "-c", `"$0" run sh -c 'echo ready; exec sleep 300'; echo went on`, r.picket)
		r.must(syscall.Kill(-loop.Process.Pid, syscall.SIGINT))
		rest, _ := io.ReadAll(output)
		_ = loop.Wait()
		if len(rest) > 0 {
			r.Errorf("the shell printed %q", rest)
		}
	})
}

func TestRedirectionsReachTheCommand(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		r.outside(r.picket + ` run bash -ec 'cat <&3 >&5; cat "$0" >&5; test ! -e /dev/fd/4 -a ! -e /dev/fd/6' \
			<(echo more) 3< README 5> copy
			test "$(cat copy)" = $'text\nmore'`)
	})
}

func TestARunInsideARunIsRefused(t *testing.T) {
	r := newRig(t, os.Geteuid(), best())
	output, status := r.run(r.confined("workspace", r.picket+" run touch ran")...)
	r.wantIn(output, "sandboxes do not nest")
	if status != 2 || r.exists("ran") {
		t.Errorf("got exit status %d", status)
	}
}

func TestNoProcessOutlivesARun(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		r.inside("workspace", holdLock+"; if flock -n lock true; then exit 1; fi")
		r.wantLockFreed()
		if !r.backend.Partial {
			command, _ := r.start(r.confined("workspace", holdLock+"; echo ready; sleep 300")...)
			r.must(command.Process.Kill())
			r.wantLockFreed()
			_ = command.Wait()
		}
	})
}
