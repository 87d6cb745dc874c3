package scan

import "strings"

// RedactFragment is [Scanner.Redact] for text that was taken from whole, such as
// the middle of a key file. It also hides what overlaps a finding in whole.
//
// That is exact for a fragment that stands in whole as it is. In any other (a
// diff, the output of grep, a read with a notice after it) it hides every 12 or
// more bytes of a finding, and each shorter line of one that ends a line.
func (s *Scanner) RedactFragment(whole, fragment string) (string, []Finding, error) {
	findings, err := s.Scan(whole)
	if err != nil {
		return "", nil, err
	}
	if len(findings) == 0 || fragment == "" || fragment == whole || isCount(fragment) {
		return s.Redact(fragment)
	}
	if strings.Contains(whole, fragment) {
		r := s.newSearch(fragment)
		r.matchOverlaps(whole, findings)
		return r.redact()
	}
	var long []needle
	short := map[string]*identity{}
	for _, f := range findings {
		value, by := whole[f.Start:f.End], identityOf(f)
		for line := range strings.Lines(value) {
			switch line = strings.TrimSpace(line); {
			case len(line) >= minNeedle:
				long = append(long, needle{line, by, anyPart})
			case line != "" && strings.Contains(value, "\n"):
				short[line] = by
			}
		}
	}
	r := s.withNeedles(long).newSearch(fragment)
	r.matchLineEnds(short)
	return r.redact()
}

// isCount is true of the output of wc or grep -c, which a finding holds only by chance.
func isCount(fragment string) bool {
	number := strings.TrimSpace(fragment)
	return len(number) <= 3 && count(number, isDigit) == len(number)
}

func identityOf(f Finding) *identity {
	by := &identity{id: f.Detector, deny: f.Outcome == Deny, rank: rankAssignment}
	if _, length := parseHashed(f.Placeholder); length == 0 {
		by.fixed = f.Placeholder
	}
	if f.Known {
		by.rank = rankKnown
	}
	return by
}

// matchOverlaps adds what the text has of findings, wherever it stands in whole.
func (r *search) matchOverlaps(whole string, findings []Finding) {
	for at := range occurrences(whole, r.text) {
		for len(findings) > 0 && findings[0].End <= at {
			findings = findings[1:]
		}
		for _, f := range findings {
			if f.Start >= at+len(r.text) {
				break
			}
			overlap := span{max(f.Start-at, 0), min(f.End-at, len(r.text))}
			// The line break that ends a fragment gives nothing away.
			overlap.end = max(overlap.start, skipBack(r.text, overlap.end, isBreak))
			if overlap.len() > 0 {
				r.matches = append(r.matches, match{overlap, identityOf(f), f.Known})
			}
		}
	}
}

// matchLineEnds adds each of the short texts that is the last word of a line.
func (r *search) matchLineEnds(short map[string]*identity) {
	text, start := r.view.text, 0
	for line := range strings.Lines(text) {
		end := start + len(strings.TrimRight(line, " \t\r\n"))
		for i := max(start, end-minNeedle); i < end; i++ {
			if by := short[text[i:end]]; by != nil && startsWord(text, i) {
				r.add(span{i, end}, by)
			}
		}
		start += len(line)
	}
}
