package run

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
	"time"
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
