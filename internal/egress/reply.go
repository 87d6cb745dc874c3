package egress

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"

	"picket/internal/core/receipt"
	"picket/internal/core/scan"
)

// minEcho is the shortest key that is hidden in an error. Local servers take any word.
const minEcho = 8

// vet refuses a redirect, and hides the key where the provider repeats it.
func vet(reply *http.Response, key string) error {
	if reply.StatusCode/100 == 3 || reply.StatusCode == http.StatusSwitchingProtocols {
		return receipt.UpstreamRedirect
	}
	reply.Header.Del("Set-Cookie")
	// A model may well write a key that is plain words, and its reply must stay whole.
	succeeded := reply.StatusCode < http.StatusBadRequest
	if len(key) < minEcho || (succeeded && isPlainWords(key)) {
		return nil
	}
	for name, values := range reply.Header {
		if slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, key) }) {
			delete(reply.Header, name)
		}
	}
	reply.Body = &masked{ReadCloser: reply.Body, key: []byte(key)}
	return nil
}

func isPlainWords(key string) bool {
	return len(scan.KnownValues(map[string]string{"API_KEY": key})) == 0
}

// masked writes stars over a key. It holds back only an end that could be the
// start of the key, which a whole event never has. It needs reads longer than the key.
type masked struct {
	io.ReadCloser
	key, held []byte
}

func (m *masked) Read(p []byte) (int, error) {
	if len(p) <= len(m.key) {
		return 0, io.ErrShortBuffer
	}
	start := copy(p, m.held)
	n, err := m.ReadCloser.Read(p[start:])
	data := p[:start+n]
	for at := bytes.Index(data, m.key); at >= 0; at = bytes.Index(data, m.key) {
		copy(data[at:], bytes.Repeat([]byte("*"), len(m.key)))
		data = data[at+len(m.key):]
	}
	keep := 0
	if err == nil {
		for keep = min(len(data), len(m.key)-1); !bytes.HasSuffix(data, m.key[:keep]); {
			keep--
		}
	}
	m.held = append(m.held[:0], data[len(data)-keep:]...)
	return start + n - keep, err
}
