package scan

import "strings"

// A Source is a scanned text from which others may be cut, such as a key file
// whose middle is read. [Scanner.Admit] hides what they have of its findings.
//
// That is exact for a fragment that stands in the source as it is. In any other (a
// diff, the output of grep, a read with a notice after it) it hides every 12 or
// more bytes of a finding, and each shorter line of one that ends a line.
type Source struct {
	text     string
	matches  []match
	alphabet [256]bool            // the bytes of its findings, but for line breaks
	short    map[string]*identity // the lines of its findings that are too short for a window
	dotenv   *dotenvIndex         // in place of all the above
	known    []password           // likewise
}

// NewSource scans text once, however many fragments of it follow.
func (s *Scanner) NewSource(text string) (*Source, error) {
	scanned, matches, err := s.matchEitherWay(Input{Text: text})
	if err != nil {
		return nil, err
	}
	source := &Source{text: scanned, matches: matches, short: map[string]*identity{}}
	for _, m := range matches {
		value := m.of(scanned)
		for i := range len(value) {
			source.alphabet[value[i]] = true
		}
		if strings.Contains(value, "\n") {
			source.noteShortLines(value, m.identity)
		}
	}
	source.alphabet['\n'] = false
	return source, nil
}

// Rescan returns the source as another scanner sees it.
func (source *Source) Rescan(s *Scanner) (*Source, error) { return s.NewSource(source.text) }

// Clean reports whether the source has no findings.
func (source *Source) Clean() bool { return len(source.matches) == 0 }

func (source *Source) noteShortLines(value string, by *identity) {
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if line != "" && len(line) < windowSize {
			source.short[line] = by
		}
	}
}

// matchSources adds the parts that the text has of its sources' findings. The
// matches so far must be in order.
func (r *search) matchSources() {
	own := r.matches
	for _, source := range r.sources {
		if source.dotenv != nil {
			r.matchDotenv(source.dotenv)
		}
		if r.knownValues {
			r.matchPasswords(source.known, &knownValue)
		}
		if source.Clean() || r.text == "" || isCount(r.text) {
			continue
		}
		if !r.matchOverlaps(source) {
			r.matchWindows(source, own)
			r.matchLineEnds(source.short)
		}
	}
}

// isCount is true of the output of wc or grep -c, which a finding holds only by chance.
func isCount(fragment string) bool {
	number := strings.TrimSpace(fragment)
	return len(number) <= 3 && count(number, isDigit) == len(number)
}

// addPart records a part of a source's match, given by its span in the text.
func (r *search) addPart(part span, of match) {
	r.matches = append(r.matches, match{part, of.identity, of.known})
}

// matchOverlaps adds what the text has of findings, wherever it stands in the
// source. It reports whether it stands there at all.
func (r *search) matchOverlaps(source *Source) (contained bool) {
	ahead := source.matches
	for at := range occurrences(source.text, r.text) {
		contained = true
		for len(ahead) > 0 && ahead[0].end <= at {
			ahead = ahead[1:]
		}
		for _, m := range ahead {
			if m.start >= at+len(r.text) {
				break
			}
			overlap := span{max(m.start-at, 0), min(m.end-at, len(r.text))}
			// The line break that ends a fragment gives nothing away.
			overlap.end = max(overlap.start, skipBack(r.text, overlap.end, isBreak))
			if overlap.len() > 0 {
				r.addPart(overlap, m)
			}
		}
	}
	return contained
}

// matchLineEnds adds each of the short texts that is the last word of a line.
func (r *search) matchLineEnds(short map[string]*identity) {
	if len(short) == 0 {
		return
	}
	text := r.view.text
	start := 0
	for line := range strings.Lines(text) {
		end := start + len(strings.TrimRight(line, " \t\r\n"))
		for i := max(start, end-windowSize); i < end; i++ {
			if by := short[text[i:end]]; by != nil && startsWord(text, i) {
				r.add(span{i, end}, by)
			}
		}
		start += len(line)
	}
}
