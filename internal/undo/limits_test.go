package undo

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"
)

func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func (r *rig) write(name string, content []byte) {
	r.must(os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
	r.must(os.WriteFile(r.path(name), content, 0o644))
}

// stored stops the shelf, and returns all that it has on disk.
func (r *rig) stored() (all []byte) {
	r.stop()
	files, _ := filepath.Glob(r.shelf.folder() + "/*")
	for _, file := range files {
		content, err := os.ReadFile(file)
		r.must(err)
		all = slices.Concat(all, []byte(file), content)
	}
	return all
}

func (r *rig) tidy() { r.must(r.project().do(r.project().tidy)) }

func TestTheVaultIsSealedAndSmall(t *testing.T) {
	r := newRig(t)
	large := noise(1, 2e6)
	r.write("secret-name", large)
	r.write("copy", large)
	r.write("shifted", append([]byte("x"), large...))
	r.write("text", bytes.Repeat([]byte("the same line\n"), 5000))
	r.agent("rm secret-name text # a summary")
	stored := r.stored()
	for _, clear := range [][]byte{large[1000:1020], []byte("secret-name"), []byte("a summary"), []byte("project")} {
		if bytes.Contains(stored, clear) {
			t.Errorf("%q is stored in the clear", clear)
		}
	}
	if len(stored) < 2e6 || len(stored) > 2.6e6 {
		t.Errorf("three versions of 2 MB take %d bytes", len(stored))
	}
}

func (r *rig) alterVault(sql string) {
	r.stop()
	conn, err := sqlite3.Open(r.shelf.fileOf(r.root))
	r.must(err)
	r.must(errors.Join(conn.Exec(sql), conn.Close()))
	r.restart("first")
}

func TestAnAlteredOrNewerVaultRestoresNothing(t *testing.T) {
	r := newRig(t)
	r.sh("echo 1 > a")
	r.agent("echo 2 > a")
	r.alterVault("UPDATE chunks SET sealed = (SELECT sealed FROM chunks WHERE rowid = 2)")
	plan, err := r.project().Plan(Selection{}, false)
	r.must(err)
	_, err = r.project().Restore(Selection{}, plan.Token)
	r.wantIn(fmt.Sprint(err), "damaged")
	r.want("ls -A; cat a", "a\n2")

	r.alterVault("PRAGMA user_version = 2")
	r.wantIn(fmt.Sprint(r.session.Checkpoint(nil, time.Minute)), "has format 2")
}

func TestWhatToolsMakeAgainIsLeftOut(t *testing.T) {
	r := newRig(t)
	r.settings.Skip = append(slices.Clip(r.settings.Skip), "./web/dist")
	r.settings.Keep = []string{"./patched/node_modules"}
	for _, name := range []string{
		"node_modules/x", "env/pyvenv.cfg", "target/CACHEDIR.TAG", "web/dist/x",
		"dist/x", "patched/node_modules/x", "src/x", "api/pyvenv.cfg", "api/app.py", "api/lib/site-packages/x",
	} {
		r.write(name, []byte("1"))
	}
	r.agent("touch src/CACHEDIR.TAG")
	r.agent("rm -r ./*")
	r.undo(Selection{Session: true})
	r.want("find . -type f | sort", "./api/app.py\n./api/pyvenv.cfg\n./dist/x\n./patched/node_modules/x\n./src/x")
}

func TestWhatComesIntoSightIsNotTheCallsWork(t *testing.T) {
	r := newRig(t)
	r.write("env/pyvenv.cfg", nil)
	r.write("env/bin/mine", []byte("1"))
	r.agent("rm env/pyvenv.cfg; touch new")
	r.undo(Selection{})
	r.want("find . -type f", "./env/bin/mine")
}

func TestALargeProjectIsSavedInPart(t *testing.T) {
	r := newRig(t)
	r.settings.MaxFiles = 60
	r.settings.MaxFile = 1000
	for i := range 50 {
		r.write(fmt.Sprintf("lake/%d/row", i), []byte("1"))
	}
	r.write("src/main", []byte("1"))
	r.write("model.bin", noise(1, 2000))
	r.agent("rm src/main lake/7/row", Target{r.path("lake/7/row"), true})
	r.wantIn(r.notices(), "cannot bring back model.bin (too large", "lake/0/ (too many files)")
	r.undo(Selection{})
	r.want("cat src/main lake/7/row", "11")
	if notice := r.notices(); notice != "" {
		t.Errorf("got %q a second time", notice)
	}
	r.wantIn(strings.Join(r.session.Status().More, "\n"), "node_modules", "not saved: model.bin")
}

func TestAHomeFolderIsNotSavedWhole(t *testing.T) {
	r := newRig(t)
	r.root = r.home
	r.write("photos/a", noise(1, 1e6))
	r.write("notes", []byte("1"))
	r.agent("rm notes", Target{r.path("notes"), true})
	r.wantIn(r.notices(), "too broad", "notes")
	r.undo(Selection{})
	r.want("cat notes", "1")
	if size := len(r.stored()); size > 2e5 {
		t.Errorf("it stored %d bytes", size)
	}
}

func TestChurnCannotPushOutTheFirstCheckpoint(t *testing.T) {
	r := newRig(t)
	r.settings.MaxProject = 2e6
	r.write("work", noise(0, 2e5))
	want := r.tree()
	for i := range byte(40) {
		r.call(Call{}, func() { r.write("work", noise(i+1, 2e5)) })
		r.tidy()
	}
	if size := len(r.stored()); size > 2e6 {
		t.Errorf("it stored %d bytes", size)
	}
	r.restart("second")
	r.undo(Selection{Session: true})
	r.wantTree(want)
}

func TestOldSessionsAndProjectsGo(t *testing.T) {
	r := newRig(t)
	r.settings.MaxProject = 2e6
	for i := range byte(12) {
		r.restart(fmt.Sprint(i))
		r.call(Call{}, func() { r.write("work", noise(i, 2e5)) })
		r.tidy()
	}
	if records := r.history(); records[0].ID == 1 || records[len(records)-1].ID != 12 {
		t.Errorf("got %+v, want only the later sessions", records)
	}
	unused := r.shelf.fileOf("/unused")
	r.must(os.WriteFile(unused, nil, 0o600))
	r.ahead.Store(int64(r.settings.Retention + time.Hour))
	r.tidy()
	if _, err := os.Stat(unused); err == nil || r.history() != nil || len(r.stored()) > 3e5 {
		t.Error("what is past its age is still there")
	}
}

func TestAllProjectsTogetherAreBounded(t *testing.T) {
	r := newRig(t)
	r.settings.MaxTotal = 1e6
	for i := range byte(8) {
		r.root = filepath.Join(r.home, fmt.Sprint(i))
		r.write("work", noise(i, 2e5))
		r.restart("first")
		r.agent("rm work")
		r.tidy()
	}
	if size := len(r.stored()); size > 1e6 {
		t.Errorf("it stored %d bytes", size)
	}
	r.restart("first")
	r.undo(Selection{})
	r.want("ls", "work")
}

func TestAWriteUnderAnotherNameIsSeen(t *testing.T) {
	r := newRig(t)
	r.sh("echo 1 > ../beside; ln ../beside linked")
	r.agent("true")
	r.sh("echo later > ../beside")
	r.agent("rm linked")
	r.undo(Selection{})
	r.want("cat linked", "later")
}

func TestAWriteUnderANewNameIsSeen(t *testing.T) {
	r := newRig(t)
	r.sh("mkdir one two; echo 1 > one/file")
	r.agent("ln one/file two/file")
	r.agent("echo 2 > two/file")
	r.undo(Selection{})
	r.want("cat one/file two/file", "1\n1")
}

func TestASlowCheckpointIsWaitedForAgain(t *testing.T) {
	r := newRig(t)
	p := r.project()
	p.mu.Lock()
	err := r.session.Checkpoint(nil, time.Millisecond)
	late := r.session.late
	p.mu.Unlock()
	if !errors.Is(err, ErrBusy) || late == nil {
		t.Fatalf("got %v, want it to be busy", err)
	}
	r.must(r.session.Checkpoint(nil, time.Minute))
	if !p.report.Load().ready {
		t.Error("it answered before the checkpoint was there")
	}
}
