package receipt

import (
	"bytes"
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/bulk"
	"picket/internal/base/strictjson"
	"picket/internal/core/scan"
)

const (
	// maxLayers bounds JSON in a string in JSON, and with it the work per byte.
	// Deeper layers are scanned as text.
	maxLayers = 8
	withheld  = "[Picket withheld this text.]"
	tooDense  = "scan-budget" // stands for a detector where the scan gave up
)

// A walk scans one JSON text, and notes the edits that would make it clean.
type walk struct {
	scanner   *scan.Scanner
	allowance *allowance // shared with the walks of inner layers
	layer     int
	// escapedOnly is set when the JSON has been scanned as text, which has seen
	// all but the strings with escapes.
	escapedOnly   bool
	offset, depth int // of the value being read, in the whole text

	history *history // nil but in a [Redactor]

	found []Found
	edits []edit
}

type edit struct {
	start, end int
	text       string
	found      []Found
}

// reread reads JSON in which duplicate keys are either ruled out or harmless,
// since a walk scans both.
func reread(raw []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowInvalidUTF8(true),
		jsontext.AllowDuplicateNames(true))
}

// each calls read until the list or object that comes next has ended.
func each(decoder *jsontext.Decoder, read func() error) error {
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() != ']' && decoder.PeekKind() != '}' {
		err = read()
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return err
}

// value reads the next value, which stands at path under the key name.
func (w *walk) value(decoder *jsontext.Decoder, path, name string) error {
	kind := decoder.PeekKind()
	if kind != '[' && kind != '{' {
		_, err := w.scalar(decoder, path, name)
		return err
	}
	if w.depth+decoder.StackDepth() >= strictjson.MaxDepth {
		return Uninspectable
	}
	return each(decoder, func() error {
		if kind == '[' {
			return w.value(decoder, path, name)
		}
		key, err := w.name(decoder)
		if err != nil {
			return err
		}
		return w.value(decoder, follow(path, key), key)
	})
}

func (w *walk) name(decoder *jsontext.Decoder) (string, error) {
	return w.scalar(decoder, elsewhere, "")
}

// scalar scans the next token, and returns its text.
func (w *walk) scalar(decoder *jsontext.Decoder, path, name string) (string, error) {
	raw, err := decoder.ReadValue()
	if err != nil {
		return "", err
	}
	var text string
	switch kind := raw.Kind(); {
	case w.escapedOnly && bytes.IndexByte(raw, '\\') < 0:
		return "", nil
	case kind == '"':
		// It complains only of half a surrogate pair.
		decoded, _ := jsontext.AppendUnquote(bulk.Make(len(raw)), raw)
		text = bulk.String(decoded)
	case kind == '0':
		text = string(raw)
		name = ""
	default:
		return "", nil
	}
	before := len(w.found)
	clean := w.text(text, path, name)
	if w.allowance.refusal != nil {
		return "", w.allowance.refusal
	}
	if clean != text {
		end := w.offset + int(decoder.InputOffset())
		w.edits = append(w.edits, edit{end - len(raw), end, clean, w.found[before:]})
	}
	return text, nil
}

// text returns what may be sent in place of a string.
func (w *walk) text(text, path, name string) string {
	if isOpaque(path, text) {
		return text
	}
	if w.history != nil && w.layer == 0 {
		w.history.isModels = isWrittenByModel(path)
	}
	// Arguments were admitted value by value, and are read so here: as one text,
	// their escapes would join what stands on different lines.
	if isArguments(path) {
		if clean, isJSON := w.inside(text, false); isJSON {
			return clean
		}
	}
	// A cache key only sounds like a secret.
	if path == cacheKey || w.escapedOnly {
		name = ""
	}
	admitted, err := w.scanner.Admit(scan.Input{Text: text, Name: name, MaxFindings: w.allowance.Findings})
	w.allowance.addFindings(len(admitted.Findings))
	if errors.Is(err, scan.ErrManyFindings) {
		w.allowance.addFindings(w.allowance.Findings + 1)
	}
	if err != nil {
		w.found = append(w.found, Found{tooDense, withheld})
		return withheld
	}
	w.history.reconcile(text, &admitted)
	for _, finding := range admitted.Findings {
		w.found = append(w.found, Found{finding.Detector, finding.Placeholder})
	}
	if _, denied := scan.Denied(admitted.Findings); denied {
		return withheld
	}
	text = admitted.Redacted()
	if strings.Contains(text, `\`) {
		text, _ = w.inside(text, true)
	}
	return text
}

// inside walks text if it is JSON.
func (w *walk) inside(text string, escapedOnly bool) (clean string, isJSON bool) {
	start := strings.TrimLeft(text, " \t\r\n")
	if w.layer == maxLayers || start == "" || !strings.ContainsAny(start[:1], `{["`) {
		return text, false
	}
	w.allowance.addNested(len(text))
	defer w.allowance.addNested(-len(text))
	if w.allowance.refusal != nil {
		return text, false
	}
	data := jsontext.Value(text)
	inner := &walk{scanner: w.scanner, allowance: w.allowance, layer: w.layer + 1, escapedOnly: escapedOnly}
	inner.history = w.history
	if !data.IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) {
		return text, false
	}
	if err := inner.value(reread(data), elsewhere, ""); err != nil {
		return text, false
	}
	if len(inner.edits) == 0 {
		return text, true
	}
	w.found = append(w.found, inner.found...)
	return string(inner.edited(data)), true
}

func (w *walk) edited(data []byte) []byte {
	out := make([]byte, 0, len(data))
	done := 0
	for _, e := range w.edits {
		out, _ = jsontext.AppendQuote(append(out, data[done:e.start]...), e.text) // it mends what it complains of
		done = e.end
	}
	return append(out, data[done:]...)
}
