package guard_test

import (
	"testing"
	"time"

	"picket/internal/core/receipt"
	"picket/internal/guard"
)

const (
	day  = 24 * time.Hour
	year = 365 * day
)

func TestClockThatJumpsAndIsPutRightLosesNothing(t *testing.T) {
	for jump, replay := range map[time.Duration]receipt.Reason{year: receipt.Replayed, 2 * day: receipt.Replayed, -year: receipt.SignatureInvalid} {
		t.Run(jump.String(), func(t *testing.T) {
			r := newRig(t, deployPolicy)
			setClock := func(to time.Time) {
				r.clock = to
				r.restart()
				r.must(r.Prune())
			}
			right := r.clock
			setClock(right)
			r.approve(r.session("s"), callOf("deploy"), guard.ForSession)
			spent, unspent := r.sign(cleanBody, false).Receipt, r.sign(cleanBody, false).Receipt
			r.wantVerified(r.presented(spent, cleanBody), nil)

			setClock(right.Add(jump))
			if r.Verify(r.presented(unspent, cleanBody)) == nil {
				t.Error("a receipt is good at the wrong time")
			}
			r.wantVerified(r.presented(r.sign(cleanBody, false).Receipt, cleanBody), nil)

			setClock(right)
			r.wantVerified(r.presented(spent, cleanBody), replay)
			r.wantVerified(r.presented(r.sign(cleanBody, false).Receipt, cleanBody), nil)
			r.expect(r.session("s"), callOf("deploy"), guard.Run)
			if first := r.journal()[0].Seq; first != 1 {
				t.Errorf("the journal starts at entry %d", first)
			}
		})
	}
}

func TestRetentionCatchesUpAfterALongAbsence(t *testing.T) {
	r := newRig(t, "")
	r.must(r.Prune())
	r.session("s")
	for _, wait := range []time.Duration{year, 3 * day} {
		r.clock = r.clock.Add(wait)
		r.must(r.Prune())
	}
	if kept := r.journal(); len(kept) != 0 {
		t.Errorf("got %v, want entries past the retention gone", kept)
	}
}
