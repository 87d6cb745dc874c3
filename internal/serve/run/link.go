package run

import (
	"io"
	"strings"

	"picket/internal/confine/handoff/shim"
)

// After the request, a caller and its host exchange frames of these kinds. A command starts only after
// both accepted and ready. So a caller that has not said ready can go elsewhere, and nothing runs twice.
const (
	// From the host.
	accepted  = 'a'
	prompted  = 'p' // with the text
	withdrawn = 'w' // the prompt needs no answer any more, but still gets one
	ended     = 'e' // with the status, an error and its repair

	// From the caller.
	ready     = 'r' // with whether it has a terminal
	signalled = 's' // with the signal's number
	answered  = 'n' // with the line
)

// link may be written from several goroutines.
type link struct{ conn io.ReadWriteCloser }

func (l link) send(kind byte, fields ...string) error {
	_, err := l.conn.Write(shim.Frame(kind, fields...))
	return err
}

type frame struct {
	kind   byte
	fields []string
}

func (l link) receive() (frame, error) {
	header := make([]byte, shim.HeaderSize)
	if _, err := io.ReadFull(l.conn, header); err != nil {
		return frame{}, err
	}
	kind, size := shim.ParseHeader(header)
	body := make([]byte, min(size, shim.MaxFrame))
	_, err := io.ReadFull(l.conn, body)
	return frame{kind, strings.Split(string(body), "\x00")}, err
}

// field is empty if the frame lacks it.
func (f frame) field(i int) string {
	if i < len(f.fields) {
		return f.fields[i]
	}
	return ""
}
