package undo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const (
	folderVariable = "UNDO_TEST_FOLDER"
	killVariable   = "UNDO_TEST_KILL_AT"
)

// again is this test in a process of its own.
func again(t *testing.T, variables ...string) *exec.Cmd {
	command := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	command.Env = append(os.Environ(), variables...)
	return command
}

// A fuse kills the process when the shelf has asked often enough whether to go on.
// It asks before each folder that it reads, and each file that it restores.
type fuse struct {
	context.Context
	left atomic.Int64
}

func (f *fuse) Err() error {
	if f.left.Add(-1) == 0 {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
	return f.Context.Err()
}

// killAtEachStep has another process do the work, and be killed one step later each time, until it gets through.
func killAtEachStep(t *testing.T, prepare, work, check func(*rig)) {
	if folder := os.Getenv(folderVariable); folder != "" {
		r := rigIn(t, folder)
		r.project()
		lit := &fuse{Context: r.shelf.ctx}
		steps, _ := strconv.ParseInt(os.Getenv(killVariable), 10, 64)
		lit.left.Store(steps)
		r.shelf.ctx = lit
		work(r)
		return
	}
	t.Parallel()
	for step := 1; ; step++ {
		r := rigIn(t, t.TempDir())
		prepare(r)
		r.stop()
		output, err := again(t, folderVariable+"="+r.home, fmt.Sprint(killVariable, "=", step)).CombinedOutput()
		if err != nil && err.Error() != "signal: killed" || err == nil && step < 10 {
			t.Fatalf("at step %d: %v\n%s", step, err, output)
		}
		r.restart("first")
		check(r)
		r.stop()
		if err == nil {
			return
		}
	}
}

const (
	someWork = "mkdir -p a/b c; echo 1 > a/b/x; echo 2 > c/y; echo 3 > file; echo 4 > changed; ln -s file link"
	wreck    = "rm -r a c file link; echo 5 > c; mkdir file new; echo 6 > file/z; echo 7 > changed"
)

func TestKillDuringARestoreLosesNothing(t *testing.T) {
	var before, wrecked tree
	var turn int
	killAtEachStep(t, func(r *rig) {
		r.sh(someWork)
		before = r.tree()
		r.agent(wreck)
		wrecked = r.tree()
	}, func(r *rig) {
		r.undo(Selection{})
	}, func(r *rig) {
		if turn++; turn%2 == 0 && len(r.history()) > 1 {
			r.undo(Selection{ID: 2})
			r.wantTree(wrecked)
		}
		r.undo(Selection{ID: 1})
		r.wantTree(before)
	})
}

func TestKillDuringASaveLosesNothing(t *testing.T) {
	var before tree
	killAtEachStep(t, func(r *rig) {
		r.sh(someWork)
		before = r.tree()
		r.agent("true")
	}, func(r *rig) {
		r.agent(wreck)
	}, func(r *rig) {
		records := r.history()
		for i := range records {
			r.undo(Selection{ID: records[len(records)-1-i].ID})
		}
		// What no call is known to have made may be the person's, and stays.
		r.sh("rm -rf new; [ -f file ] || rm -r file")
		if len(records) > 0 {
			r.undo(Selection{ID: records[0].ID, Paths: []string{r.path("file")}})
		}
		r.wantTree(before)
	})
}

// fill returns a function that makes room again.
func (r *rig) fill(folder string) func() {
	filler := folder + "/filler"
	if err := os.WriteFile(filler, make([]byte, 5e6), 0o600); !errors.Is(err, syscall.ENOSPC) {
		r.Fatalf("got %v, want a full disk", err)
	}
	return func() { r.must(os.Remove(filler)) }
}

func TestAFullDiskLosesNothing(t *testing.T) {
	folder := os.Getenv(folderVariable)
	if folder == "" {
		runWithOwnMounts(t)
		return
	}
	r := rigIn(t, folder)
	state := r.config.Dirs.State
	for _, disk := range []string{r.root, state} {
		r.must(unix.Mount("tmpfs", disk, "tmpfs", 0, "size=4m,mode=700"))
	}
	r.write("a", noise(1, 5e5))
	r.write("b", noise(2, 5e5))
	r.agent("true")

	// Before a call: no checkpoint, and the next one is whole.
	r.write("c", noise(3, 5e5))
	before := r.tree()
	makeRoom := r.fill(state)
	r.wantIn(fmt.Sprint(r.session.Checkpoint(nil, time.Minute)), "full")
	makeRoom()
	r.agent("rm a c; echo 1 > b")
	wrecked := r.tree()

	// The undo cannot log what it replaces, so it touches nothing.
	plan, err := r.project().Plan(Selection{}, false)
	r.must(err)
	r.restart("first")
	makeRoom = r.fill(state)
	_, err = r.project().Restore(Selection{}, plan.Token)
	r.wantIn(fmt.Sprint(err), "full")
	r.wantTree(wrecked)
	makeRoom()

	// The project's disk has room for one file of the three.
	r.settings.MaxFile = 1e6
	r.session.Configure(r.settings)
	r.write("spared", make([]byte, 6e5))
	makeRoom = r.fill(r.root)
	r.must(os.Remove(r.path("spared")))
	_, err = r.project().Restore(Selection{}, plan.Token)
	r.wantIn(fmt.Sprint(err), "half-way", "no space left")
	r.want("ls -A; cat b", "a\nb\nfiller\n1")
	makeRoom()
	r.undo(Selection{})
	r.wantTree(before)

	// After a call: its changes are found later.
	id := r.begin(r.session, Call{})
	r.sh("rm a")
	r.project().mu.Lock()
	r.project().vault.Close()
	r.project().mu.Unlock()
	makeRoom = r.fill(state)
	if r.project().do(func() error { return r.session.end(id) }) == nil {
		t.Error("the end of the call was logged on a full disk")
	}
	makeRoom()
	r.undo(Selection{ID: r.lastID()})
	r.wantTree(before)
}

func runWithOwnMounts(t *testing.T) {
	t.Parallel()
	command := again(t, folderVariable+"="+t.TempDir())
	command.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := command.CombinedOutput()
	if _, hasRun := errors.AsType[*exec.ExitError](err); err != nil && !hasRun && os.Getenv("CI") == "" {
		t.Skipf("this needs user namespaces: %v", err)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
