package flow

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxArgumentBytes = 256 << 10
	maxArgumentDepth = 32
	maxArgumentNodes = 4096
	maxSafeInteger   = 1<<53 - 1
)

// object is a JSON object in RFC 8785 form, and its values.
type object struct {
	canonical jsontext.Value
	values    map[string]any
}

func parseObject(raw jsontext.Value) (object, error) {
	if len(raw) > maxArgumentBytes {
		return object{}, errors.New("the arguments are larger than the limit of 256 KiB")
	}
	if err := checkLimits(raw); err != nil {
		return object{}, err
	}
	if raw.Kind() != '{' {
		return object{}, errNotAnObject
	}
	parsed := object{canonical: raw.Clone()}
	if err := parsed.canonical.Canonicalize(); err != nil {
		return object{}, errNotAnObject
	}
	if err := json.Unmarshal(raw, &parsed.values); err != nil {
		return object{}, errNotAnObject
	}
	return parsed, nil
}

var errNotAnObject = errors.New("the arguments must be one JSON object with no repeated key")

func checkLimits(raw jsontext.Value) error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw))
	nodes := 0
	for {
		container, position := decoder.StackIndex(decoder.StackDepth())
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return errNotAnObject
		}
		isName := container == '{' && position%2 == 0
		if !isName && token.Kind() != ']' {
			nodes++
		}
		switch {
		case nodes > maxArgumentNodes:
			return fmt.Errorf("the arguments hold more than the limit of %d values", maxArgumentNodes)
		case decoder.StackDepth() > maxArgumentDepth:
			return fmt.Errorf("the arguments nest deeper than the limit of %d", maxArgumentDepth)
		case token.Kind() == '0' && !safeNumber(token.String()):
			// The canonical form would round it, and two calls would become one.
			return errors.New("a number in the arguments is beyond ±(2^53−1)")
		}
	}
}

func safeNumber(literal string) bool {
	number, err := strconv.ParseFloat(literal, 64)
	return err == nil && math.Abs(number) <= maxSafeInteger
}

// digest identifies its parts without keeping them.
func digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}
