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

	"picket/internal/base/bulk"
	"picket/internal/base/hint"
)

// The limits on one event.
const (
	MaxSize  = 64 << 20
	MaxDepth = 200
)

// Unmarshal decodes one value. Half a surrogate pair, which JavaScript strings
// can hold, becomes U+FFFD, as it does when Node hands it to a file or a shell.
func Unmarshal(data []byte, target any, options ...json.Options) error {
	if tooDeep(data) {
		return hint.Errorf("JSON is nested deeper than the limit of %d", MaxDepth).With("send flatter data")
	}
	if len(data) > bulk.Huge {
		options = append(options, json.WithUnmarshalers(json.UnmarshalFromFunc(unmarshalString)))
	}
	if len(options) == 0 {
		return json.Unmarshal(data, target, lenient)
	}
	return json.Unmarshal(data, target, append(options, lenient)...)
}

var lenient = jsontext.AllowInvalidUTF8(true)

// unmarshalString makes one copy of a string, where package json makes two.
func unmarshalString(decoder *jsontext.Decoder, target *string) error {
	if decoder.PeekKind() != '"' {
		return errors.ErrUnsupported
	}
	quoted, err := decoder.ReadValue()
	if err != nil {
		return err
	}
	// The decoder has checked the syntax, so an error only reports a U+FFFD that was put in.
	text, _ := jsontext.AppendUnquote(bulk.Make(len(quoted)), quoted)
	*target = bulk.String(text)
	return nil
}

// Marshal encodes one value, with map keys in order.
func Marshal(value any) ([]byte, error) {
	return json.Marshal(value, lenient, json.Deterministic(true))
}

// MarshalLine is [Marshal] with a line feed after it, for a value that may take about size bytes.
func MarshalLine(value any, size int) ([]byte, error) {
	if size <= bulk.Huge {
		line, err := Marshal(value)
		return append(line, '\n'), err
	}
	// The encoder copies its buffer unless a quarter of it stays free.
	line := bytes.NewBuffer(bulk.Make(size + size/2))
	err := json.MarshalWrite(line, value, lenient, json.Deterministic(true))
	return append(line.Bytes(), '\n'), err
}

func tooDeep(data []byte) bool {
	if bytes.Count(data, []byte("{"))+bytes.Count(data, []byte("[")) <= MaxDepth {
		return false
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data),
		jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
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
		size += len(piece)
		if size > MaxSize+1 {
			return nil, hint.Errorf("a line is larger than the limit of 64 MiB for one event").With("send less at once")
		}
		switch {
		case err == nil, errors.Is(err, io.EOF) && size > 0:
			return join(append(pieces, piece), size), nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return nil, err
		}
		pieces = append(pieces, bytes.Clone(piece))
	}
}

func join(pieces [][]byte, size int) []byte {
	defer bulk.Shed(size)
	line := bulk.Make(size)
	for _, piece := range pieces {
		line = append(line, piece...)
	}
	clear(pieces)
	return line
}
