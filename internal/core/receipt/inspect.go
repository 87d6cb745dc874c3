package receipt

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"sync"
	"unicode/utf8"
	"weak"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/strictjson"
	"picket/internal/core/scan"
)

// Found is a finding in a request. It does not hold the value.
type Found struct {
	Detector    string `json:"detector"`
	Placeholder string `json:"placeholder"`
}

// An Inspector remembers which messages were clean, so that a conversation that
// has grown costs one hash, and a parse and a scan of what is new. The zero value
// is ready, and it is safe for concurrent use.
type Inspector struct {
	Limits Limits

	mu            sync.Mutex
	recent, older map[part]struct{}
	starts        map[string]start // by session
}

// A part is a member of the body, or one element of a member that is a list.
type part struct {
	scanner weak.Pointer[scan.Scanner]
	path    string
	sum     [sha256.Size]byte
}

// generation bounds the memory of an inspector to some 16 MB.
const generation = 1 << 16

// Inspect parses body strictly and scans every key, string and number in it,
// but for signatures and media. With findings it also returns the body redacted:
// the strings that hold one differ, and the signed reasoning that this spoils is
// left out. The error wraps [Uninspectable] or [Oversized].
// The session bears only on speed.
func (i *Inspector) Inspect(
	scanner *scan.Scanner, session string, body []byte,
) (found []Found, redacted []byte, err error) {
	if len(body) > strictjson.MaxSize {
		return nil, nil, Oversized
	}
	if i.inspectRest(scanner, session, body) {
		return nil, nil, nil
	}
	w := i.newWalk(scanner)
	seen, err := i.members(w, body)
	if w.allowance.refusal != nil {
		return nil, nil, w.allowance.refusal
	}
	if err != nil {
		return nil, nil, Uninspectable
	}
	if len(w.edits) == 0 {
		i.noteStart(scanner, session, body, seen)
		return nil, nil, nil
	}
	redacted, err = withoutReasoning(w.edited(body), seen.changedFrom(w.edits), isSignedReasoning)
	if err != nil {
		return nil, nil, Uninspectable
	}
	return w.found, redacted, nil
}

func (i *Inspector) newWalk(scanner *scan.Scanner) *walk {
	return &walk{scanner: scanner, allowance: &allowance{Limits: i.Limits}}
}

func (i *Inspector) members(w *walk, body []byte) (seen outline, err error) {
	// Half a surrogate pair is let through: a JavaScript history can hold one for good.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowInvalidUTF8(true))
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' || !utf8.Valid(body) {
		return seen, Uninspectable
	}
	scanner := weak.Make(w.scanner)
	inspectPart := func(path, member string) error {
		raw, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		key := part{scanner, w.history.scope() + path, sha256.Sum256(raw)}
		w.offset = int(decoder.InputOffset()) - len(raw)
		if i.knows(key) || w.repeatEdits(key) {
			return nil
		}
		before := len(w.edits)
		w.depth = decoder.StackDepth()
		if err := w.value(reread(raw), path, member); err != nil {
			return err
		}
		switch {
		case path == elsewhere:
		case len(w.edits) == before:
			i.remember(key)
		default:
			w.keepEdits(key, w.edits[before:])
		}
		return nil
	}
	for decoder.PeekKind() != '}' {
		w.offset = 0
		member, err := w.name(decoder)
		if err != nil {
			return seen, err
		}
		outlining := seen.ends == nil
		if outlining {
			seen.names = append(seen.names, member)
		}
		path := follow("", member)
		if decoder.PeekKind() == '[' {
			err = each(decoder, func() error {
				err := inspectPart(path, member)
				if outlining && isConversation(member) {
					seen.ends = append(seen.ends, int(decoder.InputOffset()))
				}
				return err
			})
		} else {
			err = inspectPart(path, member)
		}
		if err != nil {
			return seen, err
		}
	}
	if _, err := decoder.ReadToken(); err != nil {
		return seen, err
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return seen, Uninspectable
	}
	return seen, nil
}

func (i *Inspector) knows(key part) bool {
	i.mu.Lock()
	_, recent := i.recent[key]
	_, older := i.older[key]
	i.mu.Unlock()
	if older && !recent {
		i.remember(key)
	}
	return recent || older
}

func (i *Inspector) remember(key part) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.recent == nil || len(i.recent) == generation {
		i.older = i.recent
		i.recent = map[part]struct{}{}
	}
	i.recent[key] = struct{}{}
}
