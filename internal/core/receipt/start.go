package receipt

import (
	"crypto/sha256"
	"slices"
	"weak"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/core/scan"
)

const (
	// unsettled is how many of the last messages may differ in the next request,
	// as a client moves its cache marks.
	unsettled = 2
	maxStarts = 1 << 12
	maxStub   = 1 << 10
)

// A start is the beginning of a session's last clean body, up to the end of a
// message. A body that begins with the same bytes is parsed only from there.
type start struct {
	scanner weak.Pointer[scan.Scanner]
	length  int
	sum     [sha256.Size]byte
	// stub stands in for those bytes. It has their member names, so that one
	// which comes again is still refused, and leaves the list of messages open.
	stub []byte
}

// An outline is what a parse saw of a body, up to the end of its messages.
type outline struct {
	names []string
	ends  []int // of the messages
}

func isConversation(member string) bool {
	return member == "messages" || member == "input" || member == "contents"
}

// changedFrom returns the offset from which the edits change what the model reads.
func (o outline) changedFrom(edits []edit) int {
	if n := len(o.ends); n > 0 && edits[len(edits)-1].start >= o.ends[n-1] {
		return 0 // the system prompt and the tools come first for the model, wherever they stand in the body
	}
	return edits[0].start
}

func (o outline) stub() []byte {
	stub := []byte("{")
	for i, name := range o.names {
		stub, _ = jsontext.AppendQuote(stub, name) // a decoded name is valid
		if i < len(o.names)-1 {
			stub = append(stub, ":null,"...)
		}
	}
	return append(stub, ":[null"...)
}

// inspectRest reports whether body is the session's start and a clean rest. It
// says nothing else: a finding or a fault is left to the inspection of the whole.
func (i *Inspector) inspectRest(scanner *scan.Scanner, session string, body []byte) bool {
	i.mu.Lock()
	last := i.starts[session]
	i.mu.Unlock()
	if last.scanner != weak.Make(scanner) || last.length > len(body) {
		return false
	}
	hash := sha256.New()
	hash.Write(body[:last.length])
	if [sha256.Size]byte(hash.Sum(nil)) != last.sum {
		return false
	}
	w := i.newWalk(scanner)
	seen, err := i.members(w, slices.Concat(last.stub, body[last.length:]))
	if err != nil || len(w.edits) > 0 {
		return false
	}
	if end, ok := seen.settled(); ok {
		length := end - len(last.stub) + last.length
		hash.Write(body[last.length:length])
		i.keep(session, start{last.scanner, length, [sha256.Size]byte(hash.Sum(nil)), last.stub})
	}
	return true
}

// settled returns the end of the last message that the next request will repeat.
func (o outline) settled() (end int, ok bool) {
	if len(o.ends) <= unsettled {
		return 0, false
	}
	return o.ends[len(o.ends)-1-unsettled], true
}

// noteStart is given a whole body that was clean.
func (i *Inspector) noteStart(scanner *scan.Scanner, session string, body []byte, seen outline) {
	if end, ok := seen.settled(); ok {
		if stub := seen.stub(); len(stub) <= maxStub {
			i.keep(session, start{weak.Make(scanner), end, sha256.Sum256(body[:end]), stub})
		}
	}
}

func (i *Inspector) keep(session string, next start) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.starts == nil || len(i.starts) == maxStarts {
		i.starts = map[string]start{}
	}
	i.starts[session] = next
}
