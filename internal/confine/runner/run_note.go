package runner

import (
	"os"
	"slices"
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

// tapErrors returns the files with standard error replaced, and standard output if it leads to the same place.
// It leaves a terminal or another device alone, since a command behaves differently without one, and makes no tap.
func tapErrors(callers []*os.File) ([]*os.File, *errorTap) {
	errorsInfo, err := callers[syscall.Stderr].Stat()
	if err != nil || errorsInfo.Mode()&os.ModeDevice != 0 {
		return callers, nil
	}
	// A broken pipe at the number 2 would end this process, before it has swept.
	number, err := unix.FcntlInt(callers[syscall.Stderr].Fd(), unix.F_DUPFD_CLOEXEC, 10)
	if err != nil {
		return callers, nil
	}
	output := os.NewFile(uintptr(number), "errors")
	pipe, input, err := os.Pipe()
	if err != nil {
		output.Close()
		return callers, nil
	}
	files := slices.Clone(callers)
	outputInfo, err := files[syscall.Stdout].Stat()
	if err == nil && os.SameFile(outputInfo, errorsInfo) {
		files[syscall.Stdout] = input // so that the two keep their order
	}
	files[syscall.Stderr] = input

	tap := &errorTap{relay: newRelay(pipe), input: input, passed: make(chan struct{})}
	go func() {
		defer close(tap.passed)
		defer output.Close()
		tap.passOn(func(data []byte) {
			if _, err := output.Write(data); err != nil {
				pipe.Close() // the command then meets the broken pipe itself
			}
		})
	}()
	return files, tap
}

func (t *errorTap) close() {
	if t != nil {
		t.drain()
		t.pipe.Close()
	}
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
	failed := exitCode != 0 && exitCode <= handoff.Signalled // git fails with that very status
	tail := f.errors.drain()
	note := ""
	switch {
	case f.errors != nil && failed:
		note = p.ExplainToPerson(tail)
		f.judges.report(p.Failure(exitCode, tail))
	case failed && term.IsTerminal(int(f.Files[syscall.Stderr].Fd())):
		note = p.DescribeLimits()
		f.judges.report(p.UnseenFailure())
	}
	if note != "" {
		f.Tell(note)
	}
}
