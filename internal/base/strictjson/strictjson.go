// Package strictjson reads the JSON that other processes send. It bounds size
// and nesting, and refuses duplicate keys. Start with [Lines] and [Unmarshal].
package strictjson

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/hint"
)

// The limits on one event.
const (
	MaxSize  = 64 << 20
	MaxDepth = 200
)

// Unmarshal decodes one value. Half a surrogate pair, which JavaScript strings
// can hold, becomes U+FFFD, as it does when Node hands it to a file or a shell.
func Unmarshal(data []byte, target any) error {
	if tooDeep(data) {
		return hint.Errorf("JSON is nested deeper than the limit of %d", MaxDepth).With("send flatter data")
	}
	return json.Unmarshal(data, target, jsontext.AllowInvalidUTF8(true))
}

// Marshal encodes one value, with map keys in order.
func Marshal(value any) ([]byte, error) {
	return json.Marshal(value, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
}

func tooDeep(data []byte) bool {
	if bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("[")) <= MaxDepth {
		return false
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for decoder.StackDepth() <= MaxDepth {
		if _, err := decoder.ReadToken(); err != nil {
			return false // the end, or an error that decoding reports better
		}
	}
	return true
}

// Lines reads one line at a time, holding memory only for the current one.
type Lines struct{ reader *bufio.Reader }

// NewLines reads from r.
func NewLines(r io.Reader) *Lines { return &Lines{bufio.NewReaderSize(r, 16<<10)} }

// Next returns the next line, which the caller owns, or [io.EOF]. After any
// other error the reader has lost its place.
func (l *Lines) Next() ([]byte, error) {
	var pieces [][]byte // joined once, since a slice that grows leaves several times its size behind
	for size := 0; ; {
		piece, err := l.reader.ReadSlice('\n')
		if size += len(piece); size > MaxSize+1 {
			return nil, hint.Errorf("a line is larger than the limit of 64 MiB for one event").With("send less at once")
		}
		switch {
		case err == nil, errors.Is(err, io.EOF) && size > 0:
			return bytes.Join(append(pieces, piece), nil), nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return nil, err
		}
		pieces = append(pieces, bytes.Clone(piece))
	}
}
