package daemon

import (
	"context"
	"errors"
	"time"

	"picket/internal/guard/status"
	"picket/internal/policy"
)

// followPolicy has edits to the user's file journalled while no session is there
// to meet them, and warns once of each fault that the last good version bridges.
func (s *server) followPolicy(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for warned := ""; ; {
		file, _ := s.guard.FollowUserPolicy() // a store that fails refuses each request, with the cause
		if s.Warn != nil && file.State == policy.Stale && file.Problem != warned {
			s.Warn(errors.New(status.DescribeFault(file)))
		}
		warned = file.Problem
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}
