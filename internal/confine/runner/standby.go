package runner

import (
	"os"
	"syscall"

	"picket/internal/confine/plan"
)

// sweepVariable holds the folder of indexes, in a process that is only to sweep for a dead runner.
const sweepVariable = "PICKET_KEEPER_SWEEP"

// standbyScript waits for the end of its input. If a sweep is then pending, it starts the program that is its file 3.
const standbyScript = `read -r _; for file in "$PENDING"/*; do test -e "$file" && exec /proc/self/fd/3 "$@"; done`

// startStandby leaves a shell waiting, which sweeps if this process is killed. A shell
// costs far less than this program, and does not fall with all that bears its name.
//
// Without one, the daemon or the next command sweeps, so a failure stops nothing.
func (r *runner) startStandby(indexDir string) {
	if r.standby != nil {
		return
	}
	program, err := os.Open(ownProgram)
	if err != nil {
		return
	}
	defer program.Close()
	nothing, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return
	}
	defer nothing.Close()
	input, lifeline, err := os.Pipe()
	if err != nil {
		return
	}
	defer input.Close()
	r.standby = lifeline
	argv := []string{"sh", "-c", standbyScript, "sh", "keeper", string(r.backend.Traits().Name)}
	_, _ = syscall.ForkExec("/bin/sh", argv, &syscall.ProcAttr{
		Dir:   "/",
		Env:   []string{sweepVariable + "=" + indexDir, "PENDING=" + plan.PendingFolder(indexDir)},
		Files: []uintptr{input.Fd(), nothing.Fd(), nothing.Fd(), program.Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
}
