package server

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/hint"
	"picket/internal/core/receipt"
)

// A parser takes far more memory for a tiny value or a key than the body does, so these are bounded apart.
const (
	maxValues = 500_000
	// maxKeyBytes is for the keys of an object and of those around it, which are kept to find a duplicate.
	maxKeyBytes = 1 << 20
)

// checkShape takes no memory that grows with the body. It leaves faults of syntax to the parser.
func checkShape(body []byte) error {
	if len(body) <= min(2*maxValues, maxKeyBytes) {
		return nil // too short for either limit
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(bytes.TrimPrefix(body, byteOrderMark)),
		jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	var values, keyBytes int
	var outerKeyBytes []int // as each open object began
	for values <= maxValues && keyBytes <= maxKeyBytes {
		within, read := decoder.StackIndex(decoder.StackDepth())
		kind, size := skipToken(decoder)
		switch {
		case kind == 0:
			return nil
		case kind == ']':
		case kind == '}':
			last := len(outerKeyBytes) - 1
			keyBytes = outerKeyBytes[last]
			outerKeyBytes = outerKeyBytes[:last]
		case within == '{' && read%2 == 0:
			keyBytes += size
		case kind == '{':
			outerKeyBytes = append(outerKeyBytes, keyBytes)
			values++
		default:
			values++
		}
	}
	refusal := hint.Errorf("%w", receipt.Oversized)
	if values > maxValues {
		return refusal.With("The body has more than %d JSON values.", maxValues)
	}
	return refusal.With("An object in the body has more than %d MiB of keys.", maxKeyBytes>>20)
}

// skipToken returns the kind 0 at the end or at a fault, and a size only for a string.
func skipToken(decoder *jsontext.Decoder) (kind jsontext.Kind, size int) {
	if decoder.PeekKind() == '"' {
		quoted, _ := decoder.ReadValue() // nil at a fault
		return quoted.Kind(), len(quoted)
	}
	token, _ := decoder.ReadToken() // likewise zero
	return token.Kind(), 0
}
