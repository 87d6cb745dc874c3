package scan

import (
	"cmp"
	"slices"
)

// The budget counts bytes that are read again after the pass that finds keywords.
const (
	baseBudget    = 4 << 20
	budgetPerByte = 16
)

// A search is one scan of one text.
//
// Detectors never see placeholders: they see a [view] in which each is one mask
// byte. What they find is masked too, and the search goes on until a round finds
// nothing. Around each finding, the last view is the one that a scan of the redacted
// text would start from, which is why redacted text has no findings.
type search struct {
	*Scanner
	text    string
	budget  int
	view    view
	walked  walked
	resume  []int     // by built-in detector, in the view
	matches []match   // of this round, in the text
	allowed []span    // likewise, those that an allow-list names
	sources []*Source // searched in the first round

	maxMatches int // of one round; zero for any number

	// For a stream, unbreakable collects the spans that must be scanned in one piece.
	streaming   bool
	unbreakable []span
}

type match struct {
	span
	*identity
	known bool
}

func (s *Scanner) newSearch(text string) *search {
	r := &search{
		Scanner: s,
		text:    text,
		budget:  baseBudget + budgetPerByte*len(text),
		view:    newView(text, s.ownPlaceholders(text)),
		resume:  make([]int, len(s.builtin)),
	}
	if s.wholeDotenv {
		r.sources = []*Source{NewDotenvSource([]string{text}, nil)}
	}
	return r
}

// add records a match, given by its span in the view.
func (r *search) add(value span, by *identity) {
	if r.flooded() {
		return
	}
	if r.allows(value.of(r.view.text)) {
		r.allowed = append(r.allowed, span{r.view.original(value.start), r.view.original(value.end)})
		return
	}
	for piece := range r.view.unmasked(value) {
		r.matches = append(r.matches, match{piece, by, by.rank == rankKnown})
	}
}

func (r *search) flooded() bool { return r.maxMatches > 0 && len(r.matches) > r.maxMatches }

// run returns all matches, in order and without overlap.
func (r *search) run() ([]match, error) {
	var found []match
	// Masking cannot make a known value appear, so one round is enough for them.
	for _, known := range r.known {
		r.matchNeedles(known)
	}
	holes := r.view.holes
	for changed := []span{{0, len(r.view.text)}}; ; {
		clear(r.resume)
		r.walked = walked{}
		for _, lines := range changed {
			r.matchBuiltin(lines)
		}
		for _, c := range r.custom {
			r.matchCustom(c, changed)
		}
		if r.privateKeys {
			r.matchPrivateKeys()
		}
		if r.flooded() {
			return nil, ErrManyFindings
		}
		if len(r.sources) > 0 {
			sortMatches(r.matches)
			r.matchSources()
			r.sources = nil
		}
		r.budget -= len(r.text)
		if r.budget < 0 {
			return nil, ErrBudget
		}
		r.dropAllowed()
		if len(r.matches) == 0 {
			sortMatches(found)
			return found, nil
		}
		fresh := merge(r.matches)
		r.matches = nil
		found = append(fresh, found...)
		holes = withHoles(holes, fresh)
		r.mask(holes, fresh)
		changed = r.view.linesOf(fresh)
	}
}

// mask makes the view for the round after the one that found fresh.
func (r *search) mask(holes []span, fresh []match) {
	// A stream needs the end of the text, and a user's pattern can reach anywhere.
	if !r.streaming && len(r.custom) == 0 {
		holes = withoutFarLines(r.text, holes, fresh)
	}
	r.view = view{} // so that a huge text is not held once more
	r.view = newView(r.text, holes)
}

func sortMatches(matches []match) {
	byStart := func(a, b match) int { return a.start - b.start }
	if !slices.IsSortedFunc(matches, byStart) {
		slices.SortStableFunc(matches, byStart)
	}
}

// dropAllowed puts the matches in order and drops those inside an allowed value,
// such as the JWT in a GitHub token. A known value is allowed only by itself.
func (r *search) dropAllowed() {
	sortMatches(r.matches)
	slices.SortFunc(r.allowed, func(a, b span) int { return a.start - b.start })
	kept := r.matches[:0]
	reach := 0
	for _, m := range r.matches {
		for len(r.allowed) > 0 && r.allowed[0].start <= m.start {
			reach = max(reach, r.allowed[0].end)
			r.allowed = r.allowed[1:]
		}
		if m.known || m.end > reach {
			kept = append(kept, m)
		}
	}
	r.matches = kept
	r.allowed = nil
}

// merge joins sorted matches that overlap, in place. The detector of a joined match is
// one that denies, else the one that matched most, else the best ranked.
func merge(matches []match) []match {
	merged := matches[:0]
	for i := 0; i < len(matches); {
		joined := matches[i]
		best := joined
		for i++; i < len(matches) && matches[i].start < joined.end; i++ {
			m := matches[i]
			joined.end = max(joined.end, m.end)
			joined.known = joined.known || m.known
			if m.outranks(best) {
				best = m
			}
		}
		joined.identity = best.identity
		merged = append(merged, joined)
	}
	return merged
}

func (m match) outranks(other match) bool {
	if m.deny != other.deny {
		return m.deny
	}
	return cmp.Or(other.len()-m.len(), int(m.rank-other.rank)) < 0
}

func (r *search) findings() ([]Finding, error) {
	matches, err := r.run()
	return r.findingsOf(r.text, matches), err
}

func (d *detectors) findingsOf(text string, matches []match) []Finding {
	if len(matches) == 0 {
		return nil
	}
	hash := d.newHasher()
	findings := make([]Finding, len(matches))
	for i, m := range matches {
		f := Finding{Start: m.start, End: m.end, Detector: m.id, Outcome: Redact, Placeholder: m.fixed, Known: m.known}
		if m.deny {
			f.Outcome = Deny
		}
		if m.fixed == "" {
			f.Placeholder = hash.placeholder(m.id, m.of(text))
		}
		findings[i] = f
	}
	return findings
}

func (r *search) redact() (string, []Finding, error) {
	findings, err := r.findings()
	if err != nil {
		return "", nil, err
	}
	return Admitted{r.text, findings}.Redacted(), findings, nil
}
