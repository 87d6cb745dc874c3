package admit

import (
	"strings"

	"picket/internal/base/strictjson"
	"picket/internal/core/receipt"
	"picket/internal/core/scan"
)

const routeWire = "model request"

// RecordOnWire journals what was found in a model request, and marks the placeholders as issued.
func (s *Session) RecordOnWire(scanner *scan.Scanner, all []receipt.Found, outcome scan.Outcome) error {
	findings := make([]found, len(all))
	for i, f := range all {
		findings[i].Finding = &scan.Finding{Detector: f.Detector, Placeholder: f.Placeholder, Outcome: outcome}
	}
	_, err := s.recordFindings(scanner, Content{Route: routeWire}, findings)
	return err
}

// FoundByShape reports whether the detectors alone turn a call's result into the admitted text, also once it is
// quoted. Only then will the wire find all of it in what a script prints, since it knows nothing of the call.
// A known value never counts: a call may read a dotenv file only because the result is masked.
func (s *Session) FoundByShape(request *Call, original, admitted string) bool {
	scanner, err := s.Scanner()
	if err != nil || s.mayShowValues(scanner, request) {
		return false
	}
	scanned, err := scanner.Admit(scan.Input{Text: original})
	if err != nil || scanned.Redacted() != admitted {
		return false
	}
	quoted, err := strictjson.Marshal(original)
	if err != nil {
		return false
	}
	sent, _, err := scanner.Redact(string(quoted))
	if err != nil {
		return false
	}
	for _, f := range foundValues(scanned) {
		isOneWord := !strings.ContainsAny(f.value, " \t\r\n\"\\")
		if f.Known || !isOneWord || strings.Contains(sent, f.value) {
			return false
		}
	}
	return true
}

func (s *Session) mayShowValues(scanner *scan.Scanner, request *Call) bool {
	s.memory.Lock()
	defer s.memory.Unlock()
	set := s.sourcesOf(scanner, request)
	return set.dotenv || set.printsSecret
}
