package daemon

import (
	"context"
	"errors"
	"fmt"

	"picket/internal/confine/plan"
)

// sweepForDeadRunners sets aside what a confined command planted, as soon as its
// runner has died without doing so. Failing that, the next confined command does.
func (s *server) sweepForDeadRunners(ctx context.Context) {
	warn := s.Warn
	if warn == nil {
		warn = func(error) {}
	}
	err := plan.WatchAbandoned(ctx, s.Dirs.SandboxIndexes(), func(note string) { warn(errors.New(note)) })
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		warn(fmt.Errorf("cannot watch for sandboxes that are killed: %w", err))
	}
}
