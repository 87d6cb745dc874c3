package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"picket/internal/confine/profile"
	"picket/internal/testkit/agenttest"
)

// A day is one Pi session in which every command is confined. Its rows build on each other.
type day struct {
	world
	t     *testing.T
	index *packageIndex
	pi    *agenttest.Session
}

// A row is a command of the model's, and how to tell that it did its work.
type row struct {
	command string
	shows   string // in what the model is told
	effect  string // a script that must then succeed outside the sandbox
}

// eachUser runs a day as an ordinary user and, if root runs the test, as root too.
func eachUser(t *testing.T, test func(d *day)) {
	t.Parallel()
	users := []string{"user"}
	if os.Geteuid() == 0 {
		users = append(users, "root")
	}
	for _, user := range users {
		t.Run(user, func(t *testing.T) {
			w := newWorld(t, agenttest.Config{Ordinary: user == "user"})
			w.needBubblewrap()
			w.SetPolicy(alwaysConfined)
			test(&day{world: w, t: t, index: w.serveIndex()})
		})
	}
}

const installsIt = "run .ci/run, which installs it"

// use puts programs of this machine on the day's PATH.
func (d *day) use(programs ...string) {
	d.t.Helper()
	for _, program := range programs {
		path, err := filepath.EvalSymlinks(d.Need(program, installsIt))
		d.must(err)
		d.must(os.Symlink(path, filepath.Join(d.Bin, filepath.Base(program))))
	}
}

// tool is the path of something that tools/workday pins.
func (d *day) tool(path string) string { return filepath.Join(d.Tools, "workday", path) }

func (d *day) writeFiles(files map[string]string) {
	for path, text := range files {
		d.WriteFile(strings.Replace(path, "~", d.Home, 1), text)
	}
}

// outside runs a script as the person would, in a terminal of their own.
func (d *day) outside(script string) string {
	d.t.Helper()
	return d.MustRun("bash", "-ec", script)
}

func (d *day) begin() { d.pi = d.RPC(agenttest.Guarded()) }

// An ending is what became of a command.
type ending struct {
	result    string
	failed    bool
	questions []string
}

// run has the model run a command. The person allows whatever is asked, once.
func (d *day) run(command string) ending {
	d.t.Helper()
	var end ending
	d.pi.Attempt(agenttest.Bash(command))
	for dialog, opened := d.pi.NextDialog(); opened; dialog, opened = d.pi.NextDialog() {
		end.questions = append(end.questions, dialog.Shown)
		dialog.Choose("once")
	}
	end.result = d.pi.Results()[0]
	isEnd := func(e agenttest.Event) bool { return e.Type() == "tool_execution_end" }
	end.failed = d.pi.WaitEvent("the call's end", isEnd).Get("isError") == true
	return end
}

func (d *day) fault(r row, end ending, what string) {
	d.t.Helper()
	d.t.Errorf("%s\n%s\nresult: %s\nquestions: %q", r.command, what, end.result, end.questions)
}

func (d *day) wantDone(r row, end ending) {
	d.t.Helper()
	switch {
	case end.failed:
		d.fault(r, end, "failed")
	case !strings.Contains(end.result, r.shows):
		d.fault(r, end, "does not show "+r.shows)
	case strings.Contains(end.result, "likely cause"):
		d.fault(r, end, "blames the sandbox")
	case r.effect != "":
		if outcome := d.Run("bash", "-ec", r.effect); outcome.Status != 0 {
			d.fault(r, end, "lacks its effect: "+r.effect+"\n"+outcome.String())
		}
	}
}

// works checks that the row does its work unasked, and returns what the model is told.
func (d *day) works(r row) string {
	d.t.Helper()
	end := d.run(r.command)
	if len(end.questions) > 0 {
		d.fault(r, end, "asks")
	}
	d.wantDone(r, end)
	return end.result
}

// asksOnce checks that the row does its work after one question, which names the topic.
func (d *day) asksOnce(topic string, r row) {
	d.t.Helper()
	end := d.run(r.command)
	if len(end.questions) != 1 || !strings.Contains(end.questions[0], topic) {
		d.fault(r, end, "does not ask exactly once, about "+topic)
	}
	d.wantDone(r, end)
}

// failsWithNote checks that the row fails unasked, and that Picket's note holds the texts.
func (d *day) failsWithNote(r row, texts ...string) {
	d.t.Helper()
	end := d.run(r.command)
	if !end.failed || len(end.questions) > 0 {
		d.fault(r, end, "does not fail unasked")
	}
	_, note, _ := strings.Cut(end.result, "[Picket:")
	for _, text := range texts {
		if !strings.Contains(note, text) {
			d.fault(r, end, "has no note that says "+text)
		}
	}
}

// needsAllow checks that the row fails with the cause and the command, and works once the person has run that.
func (d *day) needsAllow(cause, allow string, r row) {
	d.t.Helper()
	d.failsWithNote(r, cause, "`"+allow+"`")
	d.outside(allow)
	d.works(r)
}

// needsOutside checks that the row fails with the cause, and works when it is sent as the note says.
func (d *day) needsOutside(cause string, r row) {
	d.t.Helper()
	d.failsWithNote(r, cause, "`"+profile.OutsideRequest+"`")
	r.command = profile.OutsideRequest + "\n" + r.command
	d.asksOnce("sandbox.request", r)
}
