package guard

import (
	"math"
	"slices"
	"strings"

	"picket/internal/core/label"
	"picket/internal/guard/state"
	"picket/internal/guard/status"
	"picket/internal/store"
)

// Summary describes the session for a person, on one screen.
func (s *Session) Summary() (_ string, err error) {
	current := s.Policy()
	now, err := s.Label()
	if err != nil {
		return "", err
	}
	brief := briefOn(current)
	for _, plugin := range s.plugins {
		plugin.Brief(&brief)
	}
	summary := status.Summary{
		Policy:   current,
		Known:    s.known,
		Warnings: brief.Warnings,
		Parts:    []string{s.placer.Summary(s.situation(current, now)), s.undoSummary()},
	}
	if brief.Appa {
		summary.Parts = append(summary.Parts, "OpenAPPA: on; /appa shows its state")
	}
	if summary.Read, err = s.describeRead(now); err != nil {
		return "", err
	}
	if summary.Approvals, err = s.approvals(); err != nil {
		return "", err
	}
	if summary.Stops, err = s.recentStops(); err != nil {
		return "", err
	}
	return summary.String(), nil
}

func (s *Session) undoSummary() string {
	checkpoints, _ := s.joinCheckpoints(s.Policy())
	if checkpoints == nil {
		return "Undo: " + UndoOff
	}
	saved := checkpoints.Status()
	if saved.Lacking {
		return "Undo: on, but some files are not saved; /picket all names them"
	}
	return "Undo: " + saved.Saved
}

// describeRead says what the session has read, where that came from, and what follows.
func (s *Session) describeRead(now label.Label) ([]string, error) {
	if now.Plain() == "" {
		return nil, nil
	}
	origins, err := s.describeOrigins()
	if err != nil {
		return nil, err
	}
	lines := append([]string{"This session " + now.Plain() + "."}, origins...)
	if asking := ruledOut(s.Policy(), now); len(asking) > 0 {
		lines = append(lines, "  Rules that now ask: "+listSome(asking))
	}
	return lines, nil
}

// describeOrigins names the first call that brought in each kind of content.
func (s *Session) describeOrigins() (lines []string, err error) {
	stored, _, err := state.Labels.Get(s.guard.Store, s.id)
	var seen []string
	for _, step := range stored.Lowered {
		kinds := label.ContentsOf(step.To)
		added := slices.DeleteFunc(slices.Clone(kinds), func(kind string) bool { return slices.Contains(seen, kind) })
		seen = kinds
		if len(added) > 0 {
			call := strings.Replace(callOf(step), " "+s.project+"/", " ", 1)
			lines = append(lines, "  The "+strings.Join(added, " and ")+" came from "+call)
		}
	}
	return lines, err
}

// recentStops looks through the end of the journal only, however long that is.
func (s *Session) recentStops() (stops []store.Entry, err error) {
	const most, depth = 3, 2000
	seen := 0
	err = s.guard.Store.Before(math.MaxInt64, func(entry store.Entry) bool {
		seen++
		isStop := entry.Kind == store.KindCall && entry.Outcome == string(Block)
		if isStop && entry.Session == s.id {
			stops = append(stops, entry)
		}
		return len(stops) < most && seen < depth
	})
	return stops, err
}
