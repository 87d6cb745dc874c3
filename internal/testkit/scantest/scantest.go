// Package scantest makes random credentials for tests, so that the repository
// holds none. Start with [Token].
//
// The templates are written from the formats, apart from the detectors' patterns,
// so that each checks the other. Nothing made here was issued by anyone.
package scantest

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A Sample is text in which a detector finds exactly Value.
type Sample struct{ Text, Value string }

// Token returns a new value that the detector finds without any context. It
// panics if there is no such detector.
func Token(id string) string {
	s := New(rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())), id)
	if s.Text != s.Value {
		panic("scantest: " + id + " needs context; use New")
	}
	return s.Value
}

// IDs returns the sorted ids of the detectors that [New] has samples for.
func IDs() []string { return slices.Sorted(maps.Keys(templates())) }

// New returns a sample for a built-in detector. It panics if there is none.
func New(r *rand.Rand, id string) Sample {
	choices := templates()[id]
	if len(choices) == 0 {
		panic("scantest: no detector " + id)
	}
	text := field().ReplaceAllStringFunc(choices[r.IntN(len(choices))], func(f string) string {
		parts := field().FindStringSubmatch(f)
		n, _ := strconv.Atoi(parts[2])
		return fill(r, parts[1], n)
	})
	before, rest, marked := strings.Cut(text, "«")
	if !marked {
		return Sample{text, text}
	}
	value, after, _ := strings.Cut(rest, "»")
	return Sample{before + value + after, value}
}

// PrivateKey returns a PEM block of random bytes, without a final line break.
// Kind is such as "RSA ", or empty.
func PrivateKey(r *rand.Rand, kind string, size int) string {
	body := make([]byte, size)
	for i := range body {
		body[i] = byte(r.Uint32())
	}
	lines := []string{"-----BEGIN " + kind + "PRIVATE KEY-----"}
	for line := range slices.Chunk([]byte(base64.StdEncoding.EncodeToString(body)), 64) {
		lines = append(lines, string(line))
	}
	return strings.Join(append(lines, "-----END "+kind+"PRIVATE KEY-----"), "\n")
}

var field = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<([a-zA-Z]+):?([0-9]*)>`) })

const (
	digits = "0123456789"
	lower  = "abcdefghijklmnopqrstuvwxyz"
	upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

func fill(r *rand.Rand, kind string, n int) string {
	var alphabet string
	switch kind {
	case "d":
		alphabet = digits
	case "n":
		alphabet = "2345"
	case "h":
		alphabet = digits + "abcdef"
	case "l":
		alphabet = digits + lower
	case "U":
		alphabet = "234567" + upper
	case "a":
		alphabet = digits + lower + upper
	case "u":
		alphabet = digits + lower + upper + "-_"
	case "b":
		alphabet = digits + lower + upper + "+/"
	case "uuid":
		h := fill(r, "h", 32)
		return strings.Join([]string{h[:8], h[8:12], h[12:16], h[16:20], h[20:]}, "-")
	case "jwt":
		encode := base64.RawURLEncoding.EncodeToString
		header := encode([]byte(`{"alg":"HS256","typ":"JWT"}`))
		claims := encode([]byte(`{"sub":"` + fill(r, "a", 12) + `"}`))
		return header + "." + claims + "." + fill(r, "u", 43)
	case "login":
		return base64.StdEncoding.EncodeToString([]byte("deploy:" + fill(r, "a", n)))
	case "pem":
		return PrivateKey(r, []string{"", "RSA ", "EC ", "OPENSSH "}[r.IntN(4)], n)
	case "encodedpem":
		return base64.StdEncoding.EncodeToString([]byte(fill(r, "pem", n)))
	case "card":
		return withLuhnDigit("4" + fill(r, "d", 14))
	case "iban":
		account := fill(r, "d", 18)
		number, _ := new(big.Int).SetString(account+"131400", 10) // D is 13 and E is 14
		return fmt.Sprintf("DE%02d%s", 98-number.Mod(number, big.NewInt(97)).Int64(), account)
	}
	text := make([]byte, n)
	for i := range text {
		text[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(text)
}

func withLuhnDigit(number string) string {
	doubled := [...]int{0, 2, 4, 6, 8, 1, 3, 5, 7, 9}
	sum := 0
	for i, c := range number {
		if (len(number)-i)%2 == 1 {
			sum += doubled[c-'0']
		} else {
			sum += int(c - '0')
		}
	}
	return number + strconv.Itoa((10-sum%10)%10)
}
