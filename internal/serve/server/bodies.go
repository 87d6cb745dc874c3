package server

import (
	"io"
	"net/http"
	"sync"

	"picket/internal/core/receipt"
	"picket/internal/policy"
)

// bodies counts the bytes of the request bodies that are in memory. A request
// that does not fit is refused, since one that waited would stall the others on
// its HTTP/2 connection.
type bodies struct {
	mu       sync.Mutex
	total    int64
	byHolder map[string]int64
}

// heldBody counts against the limit what it reads, until it is released.
type heldBody struct {
	io.ReadCloser
	all        *bodies
	holder     string
	settings   policy.Server
	read, held int64
	refusal    error
}

// hold takes the place of the request's body.
func (b *bodies) hold(r *http.Request, holder string, settings policy.Server) *heldBody {
	body := &heldBody{ReadCloser: r.Body, all: b, holder: holder, settings: settings}
	r.Body = body
	return body
}

func (h *heldBody) Read(p []byte) (int, error) {
	n, err := h.ReadCloser.Read(p)
	h.read += int64(n)
	if refusal := h.reserve(h.read); refusal != nil {
		return 0, refusal
	}
	return n, err
}

// reserve makes room for size bytes in all. One holder cannot take all of it.
func (h *heldBody) reserve(size int64) error {
	h.all.mu.Lock()
	defer h.all.mu.Unlock()
	more := size - h.held
	share := max(h.settings.MaxHeld/2, h.settings.MaxRequest)
	switch {
	case more <= 0 || h.refusal != nil:
	case h.all.total+more > h.settings.MaxHeld || h.all.byHolder[h.holder]+more > share:
		h.refusal = receipt.ServerBusy
	default:
		h.add(more)
	}
	return h.refusal
}

// release may be called more than once, and from any goroutine.
func (h *heldBody) release() {
	h.all.mu.Lock()
	defer h.all.mu.Unlock()
	h.add(-h.held)
}

func (h *heldBody) add(bytes int64) {
	h.held += bytes
	h.all.total += bytes
	h.all.byHolder[h.holder] += bytes
	if h.all.byHolder[h.holder] == 0 {
		delete(h.all.byHolder, h.holder)
	}
}

func (b *bodies) bytes() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.total
}
