package admit

import (
	"slices"

	"picket/internal/core/scan"
)

// WouldFind reports whether the output so far of a running command holds what [Session.Admit] would
// find in its result. It records nothing, and keeps none of the call's files, which may not be there yet.
func (s *Session) WouldFind(running *Call, output string) (bool, error) {
	scanner, err := s.Scanner()
	if err != nil {
		return false, err
	}
	_, actions := s.config.Analyze(*running)
	if slices.ContainsFunc(actions, printsSecret) {
		return true, nil
	}
	s.memory.Lock()
	var sources []*scan.Source
	if slices.ContainsFunc(actions, mayPrintDotenv) {
		sources = append(s.printedSources(), scan.NewPasswordSource(s.memory.passwords))
	}
	if s.expectDotenv(running.ID, actions) {
		var values *scan.Source
		values, err = s.memory.viewOf(running.ID).currentSource(scanner)
		sources = append(sources, values)
	}
	s.memory.Unlock()
	if err != nil {
		return false, err
	}
	_, findings := admitText(scanner, Text{Text: output}, sources)
	return len(findings) > 0, nil
}

// ForgetFiles has a call's files read again for its next text, since its command may still change them.
func (s *Session) ForgetFiles(callID string) {
	s.memory.Lock()
	defer s.memory.Unlock()
	s.memory.sources = slices.DeleteFunc(s.memory.sources, func(set *sourceSet) bool { return set.call == callID })
}
