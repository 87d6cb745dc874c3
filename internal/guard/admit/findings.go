package admit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"picket/internal/base/display"
	"picket/internal/core/receipt"
	"picket/internal/core/scan"
	"picket/internal/guard/state"
	"picket/internal/store"
)

const (
	maxRemembered     = 10_000
	maxListedFindings = 50
	statesPerCommit   = 500 // so that many findings do not hold up other sessions
)

// markOf marks a placeholder as issued, for ever.
func markOf(placeholder, foundBy string) store.State {
	return state.Placeholders.Put(placeholder, foundBy, time.Time{})
}

func (s *Session) issued(placeholder string) (bool, error) {
	_, stored, err := state.Placeholders.Get(s.config.Store, placeholder)
	if stored || err != nil {
		return stored, err
	}
	return s.inFlood(placeholder)
}

// MarkIssued covers the placeholders that the model sees though history does not
// hold them, so that none is written to a file as it is.
func (s *Session) MarkIssued(all []receipt.Found) error {
	var states []store.State
	for _, f := range all {
		states = append(states, markOf(f.Placeholder, s.config.ID))
	}
	return s.config.Record(store.Change{States: states})
}

// recordFindings returns the model's own values if they have changed.
func (s *Session) recordFindings(scanner *scan.Scanner, content Content, all []found) (map[string]string, error) {
	if len(all) == 0 {
		return nil, nil
	}
	entry := store.Entry{Kind: store.KindAdmission, Outcome: string(scan.Redact)}
	call := cmp.Or(content.Call, content.About)
	if call != nil {
		entry.Call = Name(scanner, call.ID)
		entry.Tool = Name(scanner, call.Tool.Name)
		entry.Source = s.originOf(scanner, call)
	}
	m := &s.memory
	m.Lock()
	defer m.Unlock()
	if len(m.recorded) > maxRemembered || m.recorded == nil {
		m.recorded = map[string]bool{}
		m.elsewhere = map[string]bool{}
	}
	before := maps.Clone(m.written)
	m.forgetAmbiguous(all)
	if err := s.storeFindings(content.Route, entry, all); err != nil {
		return nil, err
	}
	if maps.Equal(before, m.written) {
		return nil, nil
	}
	return maps.Clone(m.written), nil
}

// forgetAmbiguous drops each fixed placeholder that now stands for several values.
func (m *memory) forgetAmbiguous(all []found) {
	for _, f := range all {
		value, held := m.written[f.Placeholder]
		if held && value != f.value {
			delete(m.written, f.Placeholder)
			m.elsewhere[f.Placeholder] = true
		}
	}
}

// storeFindings marks the placeholders as issued, and then completes and records the entry.
func (s *Session) storeFindings(route string, entry store.Entry, all []found) (err error) {
	count := 0
	if len(all) > floodSize && route != routeReply {
		for _, f := range all[:floodSize] {
			entry.Findings = withListed(entry.Findings, f)
		}
		count, all, err = s.recordFlood(all)
		if err != nil {
			return err
		}
	}
	fresh := map[string]bool{}
	var states []store.State
	for _, f := range all {
		key := route + "\x00" + entry.Call + "\x00" + f.Placeholder
		if s.memory.recorded[key] || fresh[key] {
			continue
		}
		fresh[key] = true
		if f.Outcome == scan.Deny {
			entry.Outcome = string(scan.Deny)
		}
		entry.Findings = withListed(entry.Findings, f)
		marks, err := s.remember(f, route == routeReply)
		if err != nil {
			return err
		}
		states = append(states, marks...)
	}

	for batch := range slices.Chunk(states, statesPerCommit) {
		if err := s.config.Record(store.Change{States: batch}); err != nil {
			return err
		}
	}
	count += len(fresh)
	if count > 0 {
		entry.Summary = summary(route, count, entry)
		entry.MoreFindings = max(count-len(entry.Findings), 0)
		if err := s.config.Record(store.Change{Entries: []store.Entry{entry}}); err != nil {
			return err
		}
	}
	maps.Copy(s.memory.recorded, fresh)
	return nil
}

func (f found) listed() store.Finding {
	return store.Finding{Detector: f.Detector, Placeholder: f.Placeholder}
}

// withListed adds a finding to those that an entry lists, if it is new and there is room.
func withListed(listed []store.Finding, f found) []store.Finding {
	next := f.listed()
	if len(listed) == maxListedFindings || slices.Contains(listed, next) {
		return listed
	}
	return append(listed, next)
}

// remember notes where a finding came from, and returns the state to store.
func (s *Session) remember(f found, byModel bool) ([]store.State, error) {
	m := &s.memory
	if f.Placeholder == "" {
		return nil, nil
	}
	if !byModel {
		m.elsewhere[f.Placeholder] = true
		return []store.State{markOf(f.Placeholder, s.config.ID)}, nil
	}
	foundBy, stored, err := state.Placeholders.Get(s.config.Store, f.Placeholder)
	if err != nil {
		return nil, err
	}
	inFlood, err := s.inFlood(f.Placeholder)
	if err != nil {
		return nil, err
	}
	foundElsewhere := m.elsewhere[f.Placeholder] || foundBy == s.config.ID || inFlood
	if !f.Known && !foundElsewhere && len(m.written) < maxRemembered {
		m.written[f.Placeholder] = strings.Clone(f.value) // or it would keep the whole reply in memory
	}
	if stored {
		return nil, nil
	}
	return []store.State{markOf(f.Placeholder, "")}, nil
}

func summary(route string, count int, entry store.Entry) string {
	var detectors []string
	for _, f := range entry.Findings {
		detectors = append(detectors, f.Detector)
	}
	slices.Sort(detectors)
	verb := "redacted"
	if entry.Outcome == string(scan.Deny) {
		verb = "denied"
	}
	names := strings.Join(slices.Compact(detectors), ", ")
	return fmt.Sprintf("%s: %s %s (%s)", display.Clip(route, 40, 1), verb, display.Count(count, "finding"), names)
}
