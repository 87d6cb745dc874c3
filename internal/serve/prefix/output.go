package prefix

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"picket/internal/base/disk"
	"picket/internal/base/strictjson"
	"picket/internal/confine/profile"
	"picket/internal/core/action"
	"picket/internal/serve/daemon"
)

// protectOutput keeps a command from the folder in which Claude Code collects outputs. Claude
// Code reads them from outside the sandbox, so a link in the place of one could show it a hidden file.
func (c *command) protectOutput(limits *profile.Profile) {
	path, _ := os.Readlink(c.outputPath()) // a pipe has no folder
	folder := filepath.Dir(path)
	if filepath.Base(folder) == "tasks" {
		whole := []action.Glob{{Base: folder, Rest: []string{"**"}}}
		shared := slices.Clip(limits.Limits) // with other commands
		limits.Limits = slices.Concat(shared, []profile.Limit{{Access: profile.ReadOnly, Paths: whole}})
	}
}

// openOutput returns where a confined command writes, and what to call once it has ended.
func (c *command) openOutput() (_ io.Writer, finish func()) {
	if c.NeedsMaskedOutput == nil || !c.NeedsMaskedOutput(c.call) || c.hasTerminal() {
		return c.output, func() {}
	}
	masked := &maskedOutput{to: c.output, holdsSecret: c.holdsSecret, mask: c.mask, after: runAfter}
	return masked, masked.finish
}

func (c *command) hasTerminal() bool { return term.IsTerminal(int(c.output.Fd())) }

func (c *command) holdsSecret(text string) bool {
	answer, err := c.ask(daemon.PrefixParams{Printed: new(strings.ToValidUTF8(text, " "))})
	return err == nil && answer.HoldsSecret
}

// mask returns the text itself if the daemon cannot be asked, or the socket cannot carry it.
func (c *command) mask(text string) string {
	if !utf8.ValidString(text) {
		return text
	}
	answer, err := c.ask(daemon.PrefixParams{Result: &text})
	if err != nil || answer.Output == nil {
		return text
	}
	return *answer.Output
}

func (c *command) outputPath() string { return fmt.Sprintf("/proc/self/fd/%d", c.output.Fd()) }

// admitOutput cleans the file from which Claude Code reads the output of a command that no hook sees.
// If that fails, the file is emptied.
func (c *command) admitOutput() error {
	info, err := c.output.Stat()
	if err != nil || !info.Mode().IsRegular() { // the stream of a monitor, whose call a hook has seen
		_, err := c.ask(daemon.PrefixParams{Output: new("")})
		return err
	}
	path := c.outputPath()
	text, err := disk.ReadRegular(path, strictjson.MaxSize)
	var answer daemon.PrefixAnswer
	if err == nil {
		answer, err = c.ask(daemon.PrefixParams{Output: &text})
	}
	switch {
	case err != nil:
		return errors.Join(fmt.Errorf("its output could not be scanned: %w", err), c.output.Truncate(0))
	case answer.Output != nil:
		return os.WriteFile(path, []byte(*answer.Output), 0o600)
	}
	return nil
}
