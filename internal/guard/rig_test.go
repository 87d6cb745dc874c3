package guard_test

import (
	"testing"

	"picket/internal/testkit/guardtest"
)

type rig struct{ *guardtest.Rig }

func newRig(t *testing.T, policy string) *rig { return &rig{guardtest.New(t, policy)} }
