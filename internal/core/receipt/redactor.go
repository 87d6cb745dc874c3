package receipt

import (
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/strictjson"
	"picket/internal/core/scan"
)

// A Redactor cleans the requests of an agent whose history keeps the originals, and so sends them on every
// turn. It scans a message once. The zero value is ready, and it is safe for concurrent use.
type Redactor struct {
	clean Inspector

	mu   sync.Mutex
	kept map[part][]edit // of the parts with findings, each from its own start
	size int
}

// maxKept bounds the edits that a [Redactor] holds, in bytes.
const maxKept = 8 << 20

// Conversation is the one that a request belongs to.
type Conversation struct {
	ID      string
	Scanner *scan.Scanner
	Ledger  *Ledger
	Digest  func(...[]byte) string // keyed, since the ledger is stored
}

// Redacted is a request as it may leave.
type Redacted struct {
	Body   []byte  // nil if it leaves unchanged
	Denied *Found  // if set, nothing may leave
	New    []Found // in strings that the conversation had not sent like this before
	// LedgerChanged says that the ledger must be stored before the request leaves.
	LedgerChanged bool
}

// Redact rewrites the strings that have findings. Signed reasoning stays, unless the text before it
// now differs from what the model saw. The error is [Uninspectable] or [Oversized].
func (r *Redactor) Redact(conversation Conversation, body []byte) (Redacted, error) {
	if len(body) > strictjson.MaxSize {
		return Redacted{}, Oversized
	}
	conversation.Ledger.prepare()
	h := &history{Conversation: conversation, redactor: r}
	w := r.clean.newWalk(conversation.Scanner)
	w.history = h
	seen, err := r.clean.members(w, body)
	if err != nil {
		return Redacted{}, Uninspectable
	}
	if h.denied != nil {
		return Redacted{Denied: h.denied}, nil
	}

	var redacted Redacted
	if fresh := h.noteSent(w.edits); fresh != nil {
		for _, e := range fresh {
			redacted.New = append(redacted.New, e.found...)
		}
		if _, err := withoutReasoning(body, seen.changedFrom(fresh), h.spoil); err != nil {
			return Redacted{}, Uninspectable
		}
	}
	redacted.LedgerChanged = h.changed
	if len(w.edits) == 0 {
		return redacted, nil
	}
	redacted.Body = w.edited(body)
	if len(h.Ledger.Spoilt) > 0 {
		redacted.Body, err = withoutReasoning(redacted.Body, 0, h.isSpoilt)
	}
	if err != nil {
		return Redacted{}, Uninspectable
	}
	return redacted, nil
}

// repeatEdits applies to the part at the walk's offset what was done to it before.
func (w *walk) repeatEdits(key part) bool {
	if w.history == nil {
		return false
	}
	r := w.history.redactor
	r.mu.Lock()
	defer r.mu.Unlock()
	edits, kept := r.kept[key]
	w.edits = append(w.edits, shifted(edits, w.offset)...)
	return kept
}

func (w *walk) keepEdits(key part, edits []edit) {
	if w.history == nil || w.history.denied != nil {
		return
	}
	const perEdit, perFinding = 256, 96
	size := 0
	for _, e := range edits {
		size += perEdit + len(e.text) + perFinding*len(e.found)
	}
	if size > maxKept {
		return
	}
	r := w.history.redactor
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.kept == nil || r.size+size > maxKept {
		r.kept = map[part][]edit{}
		r.size = 0
	}
	r.kept[key] = shifted(edits, -w.offset)
	r.size += size
}

func shifted(edits []edit, by int) []edit {
	moved := slices.Clone(edits)
	for i := range moved {
		moved[i].start += by
		moved[i].end += by
	}
	return moved
}

// signatureOf returns what identifies a block of signed reasoning, whatever becomes of its text.
func signatureOf(raw jsontext.Value) (signature []byte, signed bool) {
	var block struct {
		Signature        string `json:"signature"`
		Data             string `json:"data"`
		ThoughtSignature string `json:"thoughtSignature"`
	}
	if !isSignedReasoning(raw) || !readInto(raw, &block) {
		return nil, false
	}
	return []byte(block.Signature + block.Data + block.ThoughtSignature), true
}
