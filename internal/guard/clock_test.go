package guard_test

import (
	"testing"
	"time"
)

func TestRetentionCatchesUpAfterALongAbsence(t *testing.T) {
	r := newRig(t, "")
	r.Must(r.Retention.Prune())
	const day = 24 * time.Hour
	r.Session("s")
	for _, wait := range []time.Duration{365 * day, 3 * day} {
		r.Clock = r.Clock.Add(wait)
		r.Must(r.Retention.Prune())
	}
	if kept := r.Journal(); len(kept) != 0 {
		t.Errorf("got %v, want entries past the retention gone", kept)
	}
}
