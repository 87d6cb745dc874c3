package agenttest

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A Launch is a command line that starts Pi, before the arguments for a mode.
type Launch []string

// Guarded starts Pi through `picket pi`.
func Guarded(args ...string) Launch { return slices.Concat(Launch{"picket", "pi"}, args) }

// Plain starts Pi itself, which is unguarded unless Picket has been installed.
func Plain(args ...string) Launch { return slices.Concat(Launch{"pi"}, args) }

// An Outcome is what a finished command left.
type Outcome struct {
	Stdout, Stderr string
	Status         int // -1 if a signal ended it
}

func (o Outcome) String() string {
	return fmt.Sprintf("exit status %d\nstdout:\n%s\nstderr:\n%s", o.Status, o.Stdout, o.Stderr)
}

// Command prepares a command in the project, with the world's environment and
// PATH. Its process group is killed when ctx ends. The test fails if the command
// sends the model a request that a real provider would refuse.
func (w *World) Command(ctx context.Context, argv ...string) *exec.Cmd {
	w.t.Cleanup(func() { w.must(w.Model.TakeFaults()) })
	program := argv[0]
	if own := filepath.Join(w.Bin, program); w.Exists(own) {
		program = own
	}
	cmd := exec.CommandContext(ctx, program, argv[1:]...)
	cmd.Dir = w.Project
	for name, value := range w.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if w.asNobody {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	// A child that keeps the command's streams open is a fault, not a reason to hang.
	cmd.WaitDelay = 20 * time.Second
	return cmd
}

// Run runs a command to its end.
func (w *World) Run(argv ...string) Outcome {
	w.t.Helper()
	return w.Pipe("", argv...)
}

// Pipe runs a command to its end, with the given standard input.
func (w *World) Pipe(input string, argv ...string) Outcome {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := w.Command(ctx, argv...)
	cmd.Stdin = strings.NewReader(input)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := cmd.Run()
	outcome := Outcome{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && (!exited || ctx.Err() != nil) {
		w.t.Fatalf("%q: %v\n%v", argv, errors.Join(err, ctx.Err()), outcome)
	}
	return outcome
}

// MustRun runs a command that must succeed, and returns its standard output.
func (w *World) MustRun(argv ...string) string {
	w.t.Helper()
	outcome := w.Run(argv...)
	if outcome.Status != 0 {
		w.t.Fatalf("%q: %v", argv, outcome)
	}
	return outcome.Stdout
}

// Print runs one prompt in print mode.
func (w *World) Print(launch Launch, prompt string) Outcome {
	w.t.Helper()
	return w.Run(slices.Concat(launch, []string{"--print", prompt})...)
}

// JSON runs one prompt in json mode, which must succeed, and returns the events.
func (w *World) JSON(launch Launch, prompt string) []Event {
	w.t.Helper()
	var events []Event
	for line := range strings.Lines(w.MustRun(slices.Concat(launch, []string{"--mode", "json", prompt})...)) {
		event, err := parseEvent(line)
		w.must(err)
		events = append(events, event)
	}
	return events
}
