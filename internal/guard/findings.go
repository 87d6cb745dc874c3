package guard

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"picket/internal/base/display"
	"picket/internal/core/receipt"
	"picket/internal/core/scan"
	"picket/internal/guard/state"
	"picket/internal/store"
)

// memory is what a session remembers of its findings. None of it is stored.
type memory struct {
	sync.Mutex
	written   map[string]string // by placeholder, the values that the model wrote itself
	elsewhere map[string]bool   // placeholders that came by any other route
	recorded  map[string]bool   // so that a stream and its final text make one entry
	sources   []*sourceSet      // of the latest calls
}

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
	_, stored, err := state.Placeholders.Get(s.guard.Store, placeholder)
	if stored || err != nil {
		return stored, err
	}
	return s.guard.inFlood(placeholder)
}

// markIssued covers the placeholders that the model sees though history does not
// hold them, so that none is written to a file as it is.
func (s *Session) markIssued(all []receipt.Found) error {
	var states []store.State
	for _, f := range all {
		states = append(states, markOf(f.Placeholder, s.id))
	}
	return s.Record(store.Change{States: states})
}

// recordFindings returns the model's own values if they have changed.
func (s *Session) recordFindings(scanner *scan.Scanner, content Content, all []found) (written map[string]string, err error) {
	if len(all) == 0 {
		return nil, nil
	}
	m := &s.memory
	m.Lock()
	defer m.Unlock()
	if len(m.recorded) > maxRemembered || m.recorded == nil {
		m.recorded, m.elsewhere = map[string]bool{}, map[string]bool{}
	}
	entry := store.Entry{Kind: store.KindAdmission, Outcome: string(scan.Redact)}
	if content.Call != nil {
		entry.Call, entry.Tool = journalName(scanner, content.Call.ID), journalName(scanner, content.Call.Tool.Name)
	}
	before, fresh := maps.Clone(m.written), map[string]bool{}
	for _, f := range all {
		if value, held := m.written[f.Placeholder]; held && value != f.value {
			// A fixed placeholder now stands for several values.
			delete(m.written, f.Placeholder)
			m.elsewhere[f.Placeholder] = true
		}
	}
	count := 0
	if len(all) > floodSize && content.Route != routeReply {
		for _, f := range all[:floodSize] {
			entry.Findings = withListed(entry.Findings, f)
		}
		count, all, err = s.guard.recordFlood(all)
		if err != nil {
			return nil, err
		}
	}
	var states []store.State
	for _, f := range all {
		key := content.Route + "\x00" + entry.Call + "\x00" + f.Placeholder
		if m.recorded[key] || fresh[key] {
			continue
		}
		fresh[key] = true
		if f.Outcome == scan.Deny {
			entry.Outcome = string(scan.Deny)
		}
		entry.Findings = withListed(entry.Findings, f)
		marks, err := s.remember(f, content.Route == routeReply)
		if err != nil {
			return nil, err
		}
		states = append(states, marks...)
	}

	for batch := range slices.Chunk(states, statesPerCommit) {
		if err := s.Record(store.Change{States: batch}); err != nil {
			return nil, err
		}
	}
	count += len(fresh)
	if count > 0 {
		entry.Summary = summarise(content.Route, count, entry)
		if err := s.Record(store.Change{Entries: []store.Entry{entry}}); err != nil {
			return nil, err
		}
	}
	maps.Copy(m.recorded, fresh)
	if maps.Equal(before, m.written) {
		return nil, nil
	}
	return maps.Clone(m.written), nil
}

// withListed adds a finding to those that an entry lists, if it is new and there is room.
func withListed(listed []store.Finding, f found) []store.Finding {
	next := store.Finding{Detector: f.Detector, Placeholder: f.Placeholder}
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
		return []store.State{markOf(f.Placeholder, s.id)}, nil
	}
	foundBy, stored, err := state.Placeholders.Get(s.guard.Store, f.Placeholder)
	if err != nil {
		return nil, err
	}
	inFlood, err := s.guard.inFlood(f.Placeholder)
	if err != nil {
		return nil, err
	}
	foundElsewhere := m.elsewhere[f.Placeholder] || foundBy == s.id || inFlood
	if !f.Known && !foundElsewhere && len(m.written) < maxRemembered {
		m.written[f.Placeholder] = strings.Clone(f.value) // or it would keep the whole reply in memory
	}
	if stored {
		return nil, nil
	}
	return []store.State{markOf(f.Placeholder, "")}, nil
}

func summarise(route string, count int, entry store.Entry) string {
	var detectors []string
	for _, f := range entry.Findings {
		detectors = append(detectors, f.Detector)
	}
	slices.Sort(detectors)
	verb := "redacted"
	if entry.Outcome == string(scan.Deny) {
		verb = "denied"
	}
	return fmt.Sprintf("%s: %s %s (%s)", display.Clip(route, 40, 1), verb, display.Count(count, "finding"), strings.Join(slices.Compact(detectors), ", "))
}

// journalName admits a name that the model may have made up.
func journalName(scanner *scan.Scanner, name string) string {
	name, _, err := scanner.Redact(name)
	if err != nil {
		return notice("it could not be scanned")
	}
	return display.Clip(name, MaxIDLength, 1)
}
