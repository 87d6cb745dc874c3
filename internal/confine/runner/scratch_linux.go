package runner

import (
	"os"

	"picket/internal/base/hint"
	"picket/internal/confine/profile"
)

// scratch is a temp folder that is made at its first use.
type scratch struct{ path string }

// plan gives the command the scratch folder where it has no other temp folder
// that it can count on.
func (s *scratch) plan(c *Command, x *index, backend profile.Backend) (_ *plan, err error) {
	if len(c.Profile.Writable) > 0 && backend == profile.Bubblewrap {
		return newPlan(c, x, "")
	}
	if s.path == "" {
		if s.path, err = os.MkdirTemp("", "picket-scratch-"); err != nil {
			return nil, hint.Errorf("cannot make a scratch folder: %w", err).With("set TMPDIR to a folder that you can write")
		}
	}
	return newPlan(c, x, s.path)
}

func (s *scratch) remove() { _ = os.RemoveAll(s.path) }
