package run

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// terminal is the one that controls a caller. Only the caller may read it, so that job control holds.
type terminal interface {
	exists() bool
	// prompt returns the line that the person types, or nothing once the context has ended.
	prompt(ctx context.Context, text string) string
}

// ownTerminal controls this process.
type ownTerminal struct{}

func (ownTerminal) open() (*os.File, error) { return os.OpenFile("/dev/tty", os.O_RDWR, 0) }

func (t ownTerminal) exists() bool {
	file, err := t.open()
	file.Close()
	return err == nil
}

func (t ownTerminal) prompt(ctx context.Context, text string) string {
	file, err := t.open()
	if err != nil {
		return ""
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { _ = file.SetReadDeadline(time.Now()) })()
	fmt.Fprint(file, text)
	line, _ := bufio.NewReader(file).ReadString('\n')
	return strings.TrimSpace(line)
}

// terminalMode carries a full-screen command's mode over a stop, during which the shell sets its own.
// The command cannot do that itself, since it is stopped without a warning.
type terminalMode struct{ saved *term.State }

func (m *terminalMode) save() {
	if writesInForeground() {
		m.saved, _ = term.GetState(syscall.Stdout) // nil if the terminal has gone
	}
}

func (m *terminalMode) restore() (restored bool) {
	if m.saved == nil || !writesInForeground() {
		return false
	}
	err := term.Restore(syscall.Stdout, m.saved)
	m.saved = nil
	return err == nil
}

// writesInForeground is false before a pipe, where a pager may be in charge of the terminal.
func writesInForeground() bool {
	group, err := unix.IoctlGetInt(syscall.Stdout, unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}
