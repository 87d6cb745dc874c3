package undo

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"picket/internal/base/home"
	"picket/internal/policy"
)

// A rig is a shelf with a home, a project and a session of its own.
type rig struct {
	testing.TB
	home, root string
	config     Config
	settings   policy.Undo
	ahead      atomic.Int64 // how far the clock is set forward
	shelf      *Shelf
	session    *Session
	calls      int
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return rigIn(t, t.TempDir())
}

func rigIn(tb testing.TB, folder string) *rig {
	r := &rig{TB: tb, home: realPath(folder), settings: policy.DefaultUndo()}
	r.root = filepath.Join(r.home, "project")
	now := func() time.Time { return time.Now().Add(time.Duration(r.ahead.Load())) }
	r.config = Config{
		Dirs:         home.Dirs{User: r.home, State: filepath.Join(r.home, "state")},
		Key:          []byte("a key for tests"),
		Patience:     time.Minute,
		Now:          now,
		BelievedTime: func() (time.Time, error) { return now(), nil },
	}
	r.must(os.MkdirAll(r.root, 0o755))
	r.must(r.config.Dirs.MakeState())
	tb.Cleanup(r.stop)
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) stop() {
	if r.shelf != nil {
		r.shelf.Close()
	}
}

// restart forgets all that is not on disk.
func (r *rig) restart(session string) {
	r.stop()
	r.shelf = NewShelf(r.config)
	r.session = r.join(session)
}

func (r *rig) join(id string) *Session {
	session, err := r.shelf.Join(Member{Root: r.root, ID: id, Agent: "pi"}, r.settings)
	r.must(err)
	return session
}

func (r *rig) project() *Project {
	if r.shelf == nil {
		r.restart("first")
	}
	return r.session.project
}

// sh runs a script as the person.
func (r *rig) sh(script string) string {
	r.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = r.root
	command.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + r.home, "GIT_CONFIG_NOSYSTEM=1", "GIT_TEMPLATE_DIR=",
		"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com",
		"GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com",
	}
	output, err := command.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func (r *rig) begin(session *Session, c Call) string {
	r.Helper()
	r.calls++
	c.ID = fmt.Sprint(r.calls)
	r.must(session.Checkpoint(c.Targets, time.Minute))
	r.must(session.Begin(c))
	return c.ID
}

// end waits, however slow the machine is.
func (r *rig) end(session *Session, id string) {
	r.Helper()
	r.must(session.project.do(func() error { return session.end(id) }))
}

func (r *rig) call(c Call, run func()) {
	r.Helper()
	r.project()
	id := r.begin(r.session, c)
	run()
	r.end(r.session, id)
}

// agent runs a script as a call.
func (r *rig) agent(script string, targets ...Target) {
	r.Helper()
	r.call(Call{Summary: script, Targets: targets}, func() { r.sh(script) })
}

func (r *rig) path(name string) string { return filepath.Join(r.root, name) }

// undo carries out the plan, if that changes anything.
func (r *rig) undo(selection Selection) (plan Plan, id int64) {
	r.Helper()
	plan, err := r.project().Plan(selection, false)
	r.must(err)
	if len(plan.Items) > 0 {
		id, err = r.project().Restore(selection, plan.Token)
		r.must(err)
	}
	return plan, id
}

func (r *rig) history() []Record {
	r.Helper()
	records, err := r.project().History()
	r.must(err)
	return records
}

func (r *rig) lastID() int64 {
	records := r.history()
	return records[len(records)-1].ID
}

// A tree has the kind, mode and content of each path.
type tree map[string]string

// tree leaves git's folder out.
func (r *rig) tree() tree {
	r.Helper()
	found := tree{}
	r.must(filepath.WalkDir(r.root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == r.root {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		name := strings.TrimPrefix(path, r.root+"/")
		switch {
		case name == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir():
			found[name] = fmt.Sprintf("folder %o", info.Mode().Perm())
		case entry.Type() == fs.ModeSymlink:
			target, _ := os.Readlink(path)
			found[name] = "link " + target
		default:
			content, _ := os.ReadFile(path)
			found[name] = fmt.Sprintf("file %o %s", info.Mode().Perm(), content)
		}
		return nil
	}))
	return found
}

func (r *rig) wantTree(want tree) {
	r.Helper()
	if diff := cmp.Diff(want, r.tree()); diff != "" {
		r.Fatalf("the project differs (-want +got):\n%.2000s", diff)
	}
}

func (r *rig) want(script, want string) {
	r.Helper()
	if got := strings.TrimSpace(r.sh(script)); got != strings.TrimSpace(want) {
		r.Errorf("%s gave %q, want %q", script, got, want)
	}
}

func (r *rig) wantIn(got string, wants ...string) {
	r.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			r.Errorf("want %q in:\n%s", want, got)
		}
	}
}

func (r *rig) notices() string { return strings.Join(r.session.Notices(), "\n") }
