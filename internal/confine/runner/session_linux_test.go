package runner

import (
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"

	"picket/internal/base/home"
	"picket/internal/base/strictjson"
	"picket/internal/confine/profile"
	"picket/internal/policy"
)

// client speaks to a session as the extension does.
type client struct {
	*rig
	supervisor *exec.Cmd
	input      io.WriteCloser
	events     *strictjson.Lines
	last       int
}

func (r *rig) session() *client { return r.sessionStartedBy((*exec.Cmd).Start) }

func (r *rig) sessionStartedBy(start func(*exec.Cmd) error) *client {
	s := &client{rig: r, supervisor: r.command(r.picket, "keeper", string(r.backend.Name))}
	s.input, _ = s.supervisor.StdinPipe()
	output, _ := s.supervisor.StdoutPipe()
	s.events = strictjson.NewLines(output)
	r.must(start(s.supervisor))
	r.Cleanup(s.end)
	return s
}

func (s *client) end() {
	_ = s.input.Close()
	_ = s.supervisor.Wait()
}

func (s *client) send(r request) {
	line, err := strictjson.Marshal(r)
	s.must(err)
	_, err = s.input.Write(append(line, '\n'))
	s.must(err)
}

func (s *client) begin(name, script string) {
	dirs, err := home.Find(func(name string) string { return s.env[name] })
	s.must(err)
	current := policy.Load(policy.Where{Dirs: dirs, Cwd: s.dir, Project: s.project})
	filled, err := profile.Build(current, current.Env(s.dir, s.project, s.env), name)
	s.must(err)
	s.last++
	command := &Command{Argv: []string{"bash", "-ec", script}, Dir: s.dir, Env: s.env, Profile: *filled}
	s.send(request{ID: s.last, Run: command})
}

func (s *client) next() (e event) {
	s.Helper()
	line, err := s.events.Next()
	s.must(err)
	s.must(strictjson.Unmarshal(line, &e))
	if e.Error != "" {
		s.Fatal(e.Error)
	}
	return e
}

func (s *client) result() (output string, status int) {
	s.Helper()
	for {
		e := s.next()
		output += string(e.Data)
		if e.Exit != nil {
			return output + e.Note, *e.Exit
		}
	}
}

func (s *client) want(succeeds bool, name, script string) string {
	s.Helper()
	s.begin(name, script)
	output, status := s.result()
	if (status == 0) != succeeds {
		s.Errorf("%s under %s: exit status %d\n%s", script, name, status, output)
	}
	return output
}

const (
	startServer = `rm -f port; python3 -u -m http.server --bind 127.0.0.1 0 > port & echo $! > pid
		until grep -q Serving port; do sleep .02; done`
	// The server logs each request to the output of the command that started it, long since ended.
	askServer = `python3 -c "import urllib.request as u
u.urlopen('http://127.0.0.1:$(cut -d' ' -f6 port)/README')"`

	listenOnOwnSocket = `python3 -c 'import socket, time
s = socket.socket(socket.AF_UNIX); s.bind("'$PWD'/own"); s.listen()
open("up", "w"); time.sleep(300)' & until [ -e up ]; do sleep .02; done`
)

func TestLaterCommandsReachBackgroundProcesses(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		s := r.session()
		s.want(true, "workspace", startServer)
		s.want(true, "workspace", askServer)
		r.outside(askServer)
		s.wantIn(s.want(false, "offline", askServer), "the network is closed", profile.OutsideRequest)
		// Nor may a stricter command borrow the view or the memory of a looser one.
		s.want(false, "readonly", "cat /proc/$(cat pid)/environ")
		s.want(true, "offline", "kill $(cat pid)")

		if !r.backend.Partial {
			s.want(true, "offline", startServer)
			s.want(true, "offline", askServer)
			s.want(true, "readonly", askServer)
			s.want(false, "workspace", askServer)
			s.want(true, "workspace", listenOnOwnSocket)
			s.want(true, "workspace", connectTo(r.path("own")))
			s.want(false, "offline", connectTo(r.path("own")))
		}
	})
}

func TestASessionConfinesAsARunDoes(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		r.write("~/.aws/credentials", "text")
		s := r.session()
		connect := r.listen("unix", r.path("~/socket"))
		for _, script := range []string{"cat ~/.aws/credentials", "touch ~/new", connect} {
			s.want(false, "workspace", script)
			r.outside(script)
		}
		s.want(false, "workspace", "key=root$HOME/.aws/credentials; cat /proc/$PPID/$key || cat /proc/1/$key")
		s.want(true, "readonly", `echo x > "$TMPDIR/kept"`)
		s.want(true, "readonly", `cat "$TMPDIR/kept"`)
		if !r.backend.Partial {
			s.want(false, "workspace", "rm /dev/stdin")
			// A file that is replaced outside is covered again for the next command.
			r.outside("git config user.name Other; echo A=1 > .env")
			s.want(false, "workspace", "echo '#' >> .git/config")
			s.want(false, "workspace", "grep A= .env")
		}
	})
}

func TestOnlyTheSandboxsFailuresGetANote(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		r.write("~/.aws/credentials", "text")
		s := r.session()
		for _, script := range []string{"cat ~/.aws/credentials", "touch ~/new"} {
			s.wantIn(s.want(false, "workspace", script), "ran in the sandbox (profile workspace)")
		}
		if !r.backend.Partial {
			s.wantIn(s.want(false, "workspace", "touch new; mv new .git/config"), "cannot be replaced")
		}
		s.wantIn(s.want(true, "workspace", "touch ~/new 2>&1 | tail -1"), "ran in the sandbox")
		others := []string{"cat missing.txt", "chmod -x README; ./README", "echo connection refused; false"}
		for _, script := range others {
			output := s.want(false, "workspace", script)
			if strings.Contains(output, "Picket") {
				r.Errorf("%s: %s", script, output)
			}
		}
	})
}

func TestKillingACommandSparesTheOthers(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		s := r.session()
		s.want(true, "workspace", holdLock)
		s.begin("workspace", "touch picket.toml; (while :; do echo ready; sleep .01; done) & sleep 300")
		s.next()
		s.send(request{ID: s.last})
		output, status := s.result()
		if status != 137 || r.exists("picket.toml") {
			r.Errorf("got exit status %d\n%s", status, output)
		}
		s.want(false, "workspace", "flock -n lock true")
	})
}

func TestSignalsAndAbstractSocketsStayInside(t *testing.T) {
	if landlockABI() < abiScopes {
		t.Skip("this kernel cannot scope them, and the support's gaps say so")
	}
	each(t, everyBackend, func(r *rig) {
		other := r.bystander()
		s := r.session()
		for _, script := range []string{fmt.Sprint("kill -0 ", other), r.listen("unix", "@"+r.home)} {
			r.stops("workspace", script)
			s.want(false, "workspace", script)
		}
		// Each command starts from another thread of the session's process.
		for range 8 {
			s.want(true, "workspace", "sleep 300 & echo $! > pid")
			s.want(true, "workspace", "kill $(cat pid)")
		}
	})
}

func TestNoProcessOutlivesItsSession(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		s := r.session()
		s.want(true, "workspace", holdLock)
		s.begin("workspace", "touch picket.toml; echo ready; sleep 300")
		s.next()
		s.end()
		r.wantLockFreed()
		if r.exists("picket.toml") {
			r.Error("what the last command planted is still there")
		}
	})
}

func TestAPathThatGoesAwayDoesNotStopACommand(t *testing.T) {
	each(t, fullBackends, func(r *rig) {
		bwrap, err := exec.LookPath("bwrap")
		r.must(err)
		socket := r.path("~/run/passing.sock")
		r.write("~/run/keep", "")
		r.write("~/bin/bwrap", "#!/bin/sh\nrm -f "+socket+" "+r.path(".env")+"\nexec "+bwrap+` "$@"`)
		r.listen("unix", socket)
		if output := r.inside("readonly", "echo ran"); output != "ran\n" {
			r.Error(output)
		}
		r.succeeds(r.picket, "stop") // only a new host starts bubblewrap between the plan and the mounts
		r.write(".env", "A=1")
		r.wantIn(r.inside("offline", "echo ran"), "starting again", "ran")
		r.write(".env", "A=1")
		r.wantIn(r.session().want(true, "offline", "echo ran"), "ran")
	})
}

func TestASessionsCommandMovesFilesBetweenFolders(t *testing.T) {
	each(t, everyBackend, func(r *rig) {
		r.session().want(true, "workspace", "mkdir a b && touch a/file && ln a/file b/file")
	})
}

func TestACommandCannotBorrowAnothersView(t *testing.T) {
	each(t, fullBackends, func(r *rig) {
		s := r.session()
		s.want(true, "workspace", "sleep 300 & echo $! > pid")
		s.want(false, "readonly", "touch /proc/$(cat pid)/root$PWD/new || cat /proc/$(cat pid)/environ")
		s.want(true, "readonly", "kill $(cat pid)")
	})
}
