package prefix

import (
	"errors"
	"fmt"
	"os"

	"picket/internal/base/disk"
	"picket/internal/base/strictjson"
	"picket/internal/serve/daemon"
)

// admitOutput cleans the file from which Claude Code reads the output of a command that no hook sees.
// If that fails, the file is emptied.
func (c *command) admitOutput() error {
	info, err := c.output.Stat()
	if err != nil || !info.Mode().IsRegular() { // the stream of a monitor, whose call a hook has seen
		_, err := c.ask(daemon.PrefixParams{Output: new("")})
		return err
	}
	path := fmt.Sprintf("/proc/self/fd/%d", c.output.Fd())
	text, err := disk.ReadRegular(path, strictjson.MaxSize)
	var answer daemon.PrefixAnswer
	if err == nil {
		answer, err = c.ask(daemon.PrefixParams{Output: &text})
	}
	switch {
	case err != nil:
		return errors.Join(fmt.Errorf("its output could not be admitted: %w", err), c.output.Truncate(0))
	case answer.Output != nil:
		return os.WriteFile(path, []byte(*answer.Output), 0o600)
	}
	return nil
}
