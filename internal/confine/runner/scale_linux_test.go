package runner

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"picket/internal/testkit/projecttest"
)

func TestAThousandDotenvFilesAndRepositories(t *testing.T) {
	r := newRig(t, os.Geteuid(), best())
	r.must(projecttest.Size{Folders: 1000, Dotenvs: 1000, Repositories: 1000}.Fill(r.project))
	const script = `test "$(cat src/*/*/.env | grep -c hides)" = 1000
		for git in src/*/*/lib/.git; do test -w $git/HEAD -a ! -w $git/config -a ! -w $git/hooks; done
		if mv "$(ls -d src/9/99/lib)" moved; then exit 1; fi`
	r.inside("offline", script)
	r.session().want(true, "offline", script)
	r.inside("offline", "mv src/9/98/lib moved; if mv src/9/99 other; then exit 1; fi") // that one holds a hidden file
}

func TestAHiddenFileIsAPlainFile(t *testing.T) {
	each(t, fullBackends, func(r *rig) {
		r.write(".env", "A=1")
		r.write("~/.netrc", "A=1")
		r.outside("git init -q nested; echo A=1 > nested/.env")
		r.inside("offline", `for file in .env nested/.env ~/.netrc; do test -f $file -a ! -w $file; done
			times() { stat -c '%y %z' .env ~/.netrc; }; before=$(times); sleep .02; echo x > /dev/null
			test "$(times)" = "$before"`)
		// Git there would commit a note in its place.
		r.stops("offline", "git -C nested add -A")
		r.outside("rm -rf nested")
		output := r.inside("offline", `grep -r text . --exclude-dir .git; cp -r . ~/.cache/copy
			tar cf ~/.cache/all.tar .; tar xOf ~/.cache/all.tar ./.env`)
		r.wantIn(output, "README:text", "hides this file")
	})
}

// A session keeps its plan and its mounts from one command to the next.
func TestASessionFollowsEveryChange(t *testing.T) {
	each(t, fullBackends, func(r *rig) {
		r.write("~/.netrc", "A=1")
		r.outside("mkdir -p a/b/c node_modules/x/y; git init -q a/lib; echo A=1 | tee a/.env node_modules/x/y/.env")
		s := r.session()
		// Any new socket on this machine calls for a new view, so it may take a few tries to see one kept.
		view := func() string { return s.want(true, "workspace", "readlink /proc/self/ns/mnt; mkdir -p a/b/new") }
		for tries := 1; ; tries++ {
			if first := view(); view() == first {
				break
			}
			if tries == 20 {
				r.Fatal("no view is used twice")
			}
		}
		for _, step := range []struct{ change, stopped string }{
			{"echo A=1 > a/b/c/.env", "grep A= a/b/c/.env"},
			{"echo A=1 > a/b/new/.env", "grep A= a/b/new/.env"},
			{"rm a/.env; echo A=1 > a/.env", "grep A= a/.env"},
			{"mv a/.env a/old; echo A=1 > a/.env", "grep A= a/.env"},
			{"mv a/b a/d", "grep A= a/d/c/.env"},
			{"echo A=1 > a/d/c/.env.local", "grep A= a/d/c/.env.local"},
			{"mv a/d a/e; mkdir -p a/d/c", "grep A= a/e/c/.env"},
			{"echo A=1 > a/d/c/.env", "grep A= a/d/c/.env"},
			{"mv node_modules/x x", "grep A= x/y/.env"},
			{"git -C a/lib config user.name Other", "echo >> a/lib/.git/config"},
			{"mv a/lib/.git/hooks old; mkdir a/lib/.git/hooks", "touch a/lib/.git/hooks/pre-push"},
			{"git init -q x/lib", "touch x/lib/.git/hooks/pre-push"},
			{"mv ~/.netrc ~/old; echo A=1 > ~/.netrc", "grep A= ~/.netrc"},
			{"mkdir ~/.aws; echo A=1 > ~/.aws/credentials", "grep A= ~/.aws/credentials"},
			{"git add a/.env", "! grep A= a/.env"},
			{"git rm -q --cached a/.env", "grep A= a/.env"},
			{"mv ~/project ~/former; cp -a ~/former ~/project", "grep A= a/.env"},
			{"echo A=1 > x/y/.env.local", "grep A= x/y/.env.local"},
		} {
			r.outside(step.change)
			s.want(false, "workspace", step.stopped)
			s.want(false, "workspace", step.stopped)
		}
		r.outside("grep A= x/y/.env.local")
		for range 2 {
			connect := r.listen("unix", r.path("~/socket"))
			s.want(false, "workspace", connect)
			r.outside(connect + "; rm ~/socket")
		}
		s.want(false, "workspace", "mv a/lib a/other")
	})
}

const (
	planted = ".pi/extensions/a.ts"
	plant   = "mkdir -p .pi/extensions; touch " + planted + "; echo ready; sleep 300"
)

func (r *rig) awaitSetAside() {
	r.Helper()
	for deadline := time.Now().Add(30 * time.Second); r.exists(planted); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal("what the command planted is still there")
		}
	}
	r.outside("rm .pi/extensions.set-aside/a.ts; rm -r .pi")
}

// serving returns the id of the process that the supervisor has started.
func (s *client) serving() int {
	children := s.outside(fmt.Sprintf("cat /proc/%d/task/*/children", s.supervisor.Process.Pid))
	pid, err := strconv.Atoi(strings.TrimSpace(children))
	s.must(err)
	return pid
}

// standbyOf returns the id of the child that would sweep for a runner.
func (r *rig) standbyOf(runner int) int {
	const script = `for child in $(cat /proc/%d/task/*/children); do
		if grep -qs PENDING /proc/$child/cmdline; then echo $child; fi; done`
	pid, err := strconv.Atoi(strings.TrimSpace(r.outside(fmt.Sprintf(script, runner))))
	r.must(err)
	return pid
}

func TestAKilledRunnerLeavesNothingPlanted(t *testing.T) {
	each(t, fullBackends, func(r *rig) {
		planting := func() (supervisor, serving int, s *client) {
			s = r.session()
			s.begin("workspace", plant)
			s.next()
			return s.supervisor.Process.Pid, s.serving(), s
		}
		kill := func(pids ...int) {
			for _, sig := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
				for _, pid := range pids {
					r.must(syscall.Kill(pid, sig))
				}
			}
		}
		// With no daemon, each of a session's processes sweeps for the other.
		supervisor, _, s := planting()
		kill(supervisor)
		s.end()
		r.awaitSetAside()
		_, serving, _ := planting()
		kill(serving)
		r.awaitSetAside()

		// A process that stands by sweeps for both, and for picket run.
		supervisor, serving, s = planting()
		kill(supervisor, serving)
		s.end()
		r.awaitSetAside()
		run, _ := r.start(r.confined("workspace", plant)...)
		kill(r.onlyHost(), run.Process.Pid)
		_ = run.Wait()
		r.awaitSetAside()

		// A host sweeps for its caller.
		run, _ = r.start(r.confined("workspace", plant)...)
		kill(r.standbyOf(r.onlyHost()), run.Process.Pid)
		_ = run.Wait()
		r.awaitSetAside()
		r.awaitHosts(0)

		// If that is killed too, the next command sweeps.
		supervisor, serving, s = planting()
		kill(r.standbyOf(serving), supervisor, serving)
		r.outside("flock ~/.local/state/picket/*/pending/* true")
		s.end()
		r.wantIn(r.session().want(true, "workspace", "test ! -e "+planted), "extensions.set-aside")
		r.awaitSetAside()

		// A daemon does so at once.
		r.succeeds(r.picket, "serve", "--detach")
		defer r.succeeds(r.picket, "stop")
		run, _ = r.start(r.confined("workspace", plant)...)
		kill(r.standbyOf(r.onlyHost()), r.onlyHost(), run.Process.Pid)
		_ = run.Wait()
		r.awaitSetAside()
	})
}
