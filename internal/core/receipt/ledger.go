package receipt

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/core/scan"
)

// Ledger is what was done to one conversation's requests, so that it is done again after a restart, and after
// a value has ceased to be known. It goes by keyed digests, and holds none of the text. It is a stored format.
type Ledger struct {
	Hidden map[string][]Span `json:"hidden,omitempty"` // by the original string
	Sent   map[string]bool   `json:"sent,omitempty"`   // the redacted strings
	Spoilt map[string]bool   `json:"spoilt,omitempty"` // the signatures that are left out
}

// Span is a hidden part of a string.
type Span struct {
	Start int `json:"start"`
	End   int `json:"end"`
	Found `json:",inline"`
}

// Past these limits the scanner alone decides, as it did the first time.
const (
	maxLedgerSpans = 10_000
	maxLedgerSent  = 10_000
)

func (l *Ledger) prepare() {
	// Starting again is safe: every redaction then counts as new.
	if l.Sent == nil || len(l.Sent) > maxLedgerSent {
		l.Sent = map[string]bool{}
	}
	if l.Hidden == nil {
		l.Hidden = map[string][]Span{}
	}
	if l.Spoilt == nil {
		l.Spoilt = map[string]bool{}
	}
}

// A history is a conversation while one of its requests is walked.
type history struct {
	Conversation
	redactor *Redactor
	spans    int  // in the ledger, once counted
	isModels bool // the string at hand
	changed  bool
	denied   *Found
}

// scope keeps a part that is clean in one conversation from counting as clean in another.
func (h *history) scope() string {
	if h == nil {
		return ""
	}
	return h.ID
}

// reconcile adds to a text's findings what was hidden of it before, and notes them for later.
func (h *history) reconcile(text string, admitted *scan.Admitted) {
	if h == nil {
		return
	}
	// The provider has what its model wrote, and the model may need a password of its own making again.
	if h.isModels {
		admitted.Findings = slices.DeleteFunc(admitted.Findings, func(f scan.Finding) bool { return !f.Known })
	}
	if len(admitted.Findings) == 0 {
		admitted.Scanned = text
	}
	if denial, denied := scan.Denied(admitted.Findings); denied {
		h.denied = &Found{denial.Detector, denial.Placeholder}
		return
	}
	hasNothing := len(admitted.Findings) == 0 && len(h.Ledger.Hidden) == 0
	if hasNothing || admitted.Scanned != text { // the findings then lie in a text without its colour codes
		return
	}
	digest := h.Digest([]byte("text"), []byte(text))
	before := h.Ledger.Hidden[digest]
	spans := slices.Clone(before)
	for _, f := range admitted.Findings {
		spans = append(spans, Span{f.Start, f.End, Found{f.Detector, f.Placeholder}})
	}
	spans = withoutOverlaps(spans)
	admitted.Findings = nil
	for _, span := range spans {
		finding := scan.Finding{Start: span.Start, End: span.End, Detector: span.Detector, Outcome: scan.Redact}
		finding.Placeholder = span.Placeholder
		admitted.Findings = append(admitted.Findings, finding)
	}
	if !slices.Equal(before, spans) && h.hasRoomFor(len(spans)) {
		h.Ledger.Hidden[digest] = spans
		h.changed = true
	}
}

func (h *history) hasRoomFor(count int) bool {
	if h.spans == 0 {
		for _, spans := range h.Ledger.Hidden {
			h.spans += len(spans)
		}
	}
	if h.spans+count > maxLedgerSpans {
		return false
	}
	h.spans += count
	return true
}

// withoutOverlaps covers all that the spans cover. Of two that are alike, the first stays.
func withoutOverlaps(spans []Span) (kept []Span) {
	slices.SortStableFunc(spans, func(a, b Span) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	covered := 0
	for _, span := range spans {
		if span.End > covered {
			span.Start = max(span.Start, covered)
			covered = span.End
			kept = append(kept, span)
		}
	}
	return kept
}

// noteSent returns the edits whose outcome the model has not seen.
func (h *history) noteSent(edits []edit) (fresh []edit) {
	for _, e := range edits {
		digest := h.Digest([]byte("sent"), []byte(e.text))
		if !h.Ledger.Sent[digest] {
			h.Ledger.Sent[digest] = true
			h.changed = true
			fresh = append(fresh, e)
		}
	}
	return fresh
}

// spoil notes that a block, if it is signed, was made after another text than is now sent. It drops nothing.
func (h *history) spoil(block jsontext.Value) bool {
	if signature, signed := signatureOf(block); signed {
		h.Ledger.Spoilt[h.Digest([]byte("signature"), signature)] = true
	}
	return false
}

func (h *history) isSpoilt(block jsontext.Value) bool {
	signature, signed := signatureOf(block)
	return signed && h.Ledger.Spoilt[h.Digest([]byte("signature"), signature)]
}
