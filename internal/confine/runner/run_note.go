package runner

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"picket/internal/confine/handoff"
	"picket/internal/confine/plan"
)

// errorTap passes a foreground command's errors on, and keeps their end to explain a failure by.
type errorTap struct {
	*relay
	input  *os.File // what the command writes to
	passed chan struct{}
}

// tapErrors replaces standard error among the files, and standard output if it leads to the same place.
// It leaves a terminal or another device alone, since a command behaves differently without one, and returns nil.
func tapErrors(files []*os.File) *errorTap {
	errorsInfo, err := files[syscall.Stderr].Stat()
	if err != nil || errorsInfo.Mode()&os.ModeDevice != 0 {
		return nil
	}
	// A broken pipe at the number 2 would end this process, before it has swept.
	number, err := unix.FcntlInt(uintptr(syscall.Stderr), unix.F_DUPFD_CLOEXEC, 10)
	if err != nil {
		return nil
	}
	output := os.NewFile(uintptr(number), "errors")
	pipe, input, err := os.Pipe()
	if err != nil {
		output.Close()
		return nil
	}
	outputInfo, err := files[syscall.Stdout].Stat()
	if err == nil && os.SameFile(outputInfo, errorsInfo) {
		files[syscall.Stdout] = input // so that the two keep their order
	}
	files[syscall.Stderr] = input

	tap := &errorTap{relay: newRelay(pipe), input: input, passed: make(chan struct{})}
	go func() {
		defer close(tap.passed)
		tap.passOn(func(data []byte) {
			if _, err := output.Write(data); err != nil {
				pipe.Close() // the command then meets the broken pipe itself
			}
		})
	}()
	return tap
}

// drain returns the end of the errors, once all have been passed on.
func (t *errorTap) drain() []byte {
	if t == nil {
		return nil
	}
	t.input.Close()
	t.commandEnded(0)
	<-t.passed
	return t.tail
}

// explain waits for the command's last errors, and tells the person if the sandbox may be why the command failed.
func (f *foreground) explain(p *plan.Plan, exitCode int) {
	failed := exitCode != 0 && exitCode < handoff.Signalled
	tail := f.errors.drain()
	note := ""
	switch {
	case f.errors != nil && failed:
		note = p.ExplainToPerson(tail)
		f.judges.report(p.Failure(exitCode, tail))
	case failed && term.IsTerminal(syscall.Stderr):
		note = p.DescribeLimits()
		f.judges.report(p.UnseenFailure())
	}
	if note != "" {
		f.tell(note)
	}
}
