package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"picket/internal/base/bulk"
	"picket/internal/base/hint"
	"picket/internal/core/receipt"
	"picket/internal/policy"
)

const (
	// Within each stallTimeout a body must grow by minProgress, and by a part of what it holds.
	stallTimeout  = 10 * time.Second
	minProgress   = 16 << 10
	progressShare = 16
	uploadTimeout = 2 * time.Minute

	firstChunk   = 16 << 10
	largestChunk = 64 << 10
)

// An upload takes the place of a request's body. It counts the bytes that
// arrive, and cuts a body that stalls or whose token is revoked.
type upload struct {
	io.ReadCloser
	server   *server
	ctx      context.Context
	control  *http.ResponseController
	settings policy.Server
	holder   string
	declared int64
	// authorised, if set, is asked each second while the body arrives.
	authorised func() error
	// copies is how often the caller of Read keeps each byte.
	copies int64

	mu       sync.Mutex
	watch    *time.Timer // nil until the first read
	started  time.Time
	arrived  int64
	held     int64
	markTime time.Time // when it last had made progress
	markSize int64
	over     bool // all has arrived, or the request has ended
	refusal  error
}

// receive puts an upload in the place of the request's body. The caller must finish and release it.
func (s *server) receive(w http.ResponseWriter, r *http.Request, holder string, settings policy.Server) *upload {
	u := &upload{
		ReadCloser: r.Body,
		server:     s,
		ctx:        r.Context(),
		control:    http.NewResponseController(w),
		settings:   settings,
		holder:     holder,
		declared:   r.ContentLength,
	}
	r.Body = u
	return u
}

func (u *upload) Read(p []byte) (int, error) { return u.read(p, u.copies) }

func (u *upload) read(p []byte, copies int64) (int, error) {
	if err := u.begin(); err != nil {
		return 0, err
	}
	n, err := u.ReadCloser.Read(p)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.arrived += int64(n)
	u.hold(int64(n) * copies)
	if u.refusal != nil {
		return 0, u.refusal
	}
	if errors.Is(err, io.EOF) {
		u.over = true
	}
	return n, err
}

func (u *upload) hold(more int64) {
	if more == 0 || u.refusal != nil {
		return
	}
	u.refusal = u.server.memory.grow(u.holder, u.settings, more, u.held+more)
	if u.refusal == nil {
		u.held += more
	}
}

// begin starts the watch, which takes over from the deadline that every request starts with.
func (u *upload) begin() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.watch == nil {
		u.started = u.server.guard.Now()
		u.markTime = u.started
		u.watch = time.AfterFunc(recheckAfter, u.check)
		_ = u.control.SetReadDeadline(time.Time{}) // this server can
	}
	return u.refusal
}

func (u *upload) check() {
	if u.isOver() {
		return
	}
	var cause error
	if u.authorised != nil {
		cause = u.authorised()
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.over || u.refusal != nil {
		return
	}
	if cause == nil {
		cause = u.checkProgress()
	}
	if cause == nil {
		u.watch.Reset(recheckAfter)
		return
	}
	u.refusal = cause
	_ = u.control.SetReadDeadline(time.Now().Add(-time.Second)) // ends the read that is waiting
}

func (u *upload) isOver() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.over
}

func (u *upload) checkProgress() error {
	now := u.server.guard.Now()
	if u.arrived-u.markSize >= max(minProgress, u.markSize/progressShare) {
		u.markTime = now
		u.markSize = u.arrived
	}
	if now.Sub(u.markTime) < stallTimeout && now.Sub(u.started) < uploadTimeout {
		return nil
	}
	return hint.Errorf("%w", receipt.Uninspectable).With("The body came too slowly, and was cut off. Send it again.")
}

// ReadWhole allocates as the bytes arrive, whatever size was declared. Its error wraps a [receipt.Reason].
func (u *upload) ReadWhole() ([]byte, error) {
	chunks, err := u.readChunks()
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, receipt.Oversized
	}
	if refusal := u.refused(); refusal != nil {
		return nil, errors.Join(refusal, reasonOf(refusal))
	}
	if !errors.Is(err, io.EOF) {
		return nil, receipt.Uninspectable
	}
	if len(chunks) == 1 {
		return chunks[0], nil
	}
	done, err := u.server.memory.work(u.ctx, u.settings, u.arrived, 0)
	if err != nil {
		return nil, err
	}
	defer done()
	whole := bulk.Make(int(u.arrived))
	for i, chunk := range chunks {
		whole = append(whole, chunk...)
		chunks[i] = nil
	}
	return whole, nil
}

func (u *upload) readChunks() (chunks [][]byte, err error) {
	size := firstChunk
	if 0 <= u.declared && u.declared < firstChunk {
		size = int(u.declared) + 1 // room to see the end
	}
	for ; err == nil; size = min(2*size, largestChunk) {
		chunk := make([]byte, 0, size)
		for len(chunk) < size && err == nil {
			var n int
			n, err = u.read(chunk[len(chunk):size], 1)
			chunk = chunk[:len(chunk)+n]
		}
		chunks = append(chunks, chunk)
	}
	return chunks, err
}

func (u *upload) refused() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.refusal
}

// release gives the body's memory back. It may be called more than once, and from any goroutine.
func (u *upload) release() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.held > 0 {
		u.server.memory.drop(u.holder, u.held)
		u.held = 0
	}
}

// finish ends the watch. It must be called before the handler returns.
func (u *upload) finish() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.watch == nil {
		return
	}
	u.watch.Stop()
	if !u.over {
		// Package http would wait for the rest of the body before it answers.
		_ = u.control.SetReadDeadline(time.Now()) // this server can
	}
	u.over = true
}

// writePatiently gives up on a client that does not read its answer, and so frees the memory.
func writePatiently(w http.ResponseWriter, reply []byte) {
	control := http.NewResponseController(w)
	for part := range slices.Chunk(reply, max(minProgress, len(reply)/progressShare)) {
		_ = control.SetWriteDeadline(time.Now().Add(stallTimeout)) // this server can
		if _, err := w.Write(part); err != nil {
			return
		}
	}
}
