// Package receipt makes and checks receipts: signed statements that one exact
// model request passed the policy. A signer calls [Inspector.Inspect] and [Sign];
// a verifier, which needs only public keys, calls [Open], [Claims.Covers] and
// [Claims.CoversBody], and must then spend the receipt's id. The package does no
// I/O and has no clock. docs/developers/receipts.md describes the format.
package receipt

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// Header carries the receipt.
const Header = "X-Picket-Receipt"

// The limits on time.
const (
	MaxLifetime = 5 * time.Minute
	Skew        = 5 * time.Second // how far a signer's clock may be ahead
)

const (
	prefix = "pk1."
	// domain keeps a signature from meaning anything in another protocol.
	domain    = "picket-receipt-v1\x00"
	maxLength = 8 << 10
)

// Context is what signer and verifier must agree on, besides the body.
type Context struct {
	Method     string `json:"method"`
	Origin     string `json:"origin"`     // scheme://host:port of the provider; see [Locate]
	Path       string `json:"path"`       // as sent, with the query
	Sandbox    string `json:"sandbox"`    // empty outside a sandbox
	Middleware string `json:"middleware"` // the verifier's name
	Policy     string `json:"policy"`     // the digest of the policy that both hold
}

// Claims is what a receipt says.
type Claims struct {
	Key     string `json:"key"`
	ID      string `json:"id"`
	Issued  int64  `json:"issued"` // Unix seconds
	Expires int64  `json:"expires"`
	Context `json:",inline"`
	Session string `json:"session"`
	Project string `json:"project"` // the digest of the policy with the project's file applied, if there is a project
	Body    string `json:"body"`    // see [Digest]
}

// Keys holds public keys by their [KeyID].
type Keys map[string]ed25519.PublicKey

// KeyID names a key.
func KeyID(key ed25519.PublicKey) string { return Digest(key)[:16] }

// Digest is the SHA-256 of data, in hex.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Sign fills in claims.Key and returns the receipt.
func Sign(key ed25519.PrivateKey, claims Claims) (string, error) {
	claims.Key = KeyID(key.Public().(ed25519.PublicKey))
	payload, err := json.Marshal(claims)
	if err != nil {
		return "", fmt.Errorf("cannot write a receipt: %w", err)
	}
	signed := prefix + base64.RawURLEncoding.EncodeToString(payload)
	token := signed + "." + base64.RawURLEncoding.EncodeToString(ed25519.Sign(key, []byte(domain+signed)))
	if len(token) > maxLength {
		return "", fmt.Errorf("the receipt would be larger than the limit of %d KiB", maxLength>>10)
	}
	return token, nil
}

// Open checks the form, signature and time of the one receipt among the values
// of [Header]. The error is a [Reason]. With [Expired] and [NotYetValid] the
// claims are genuine, and are returned too.
func Open(values []string, keys Keys, now time.Time) (Claims, error) {
	if len(values) == 0 {
		return Claims{}, Missing
	}
	token := values[0]
	parts := strings.SplitN(token, ".", 3)
	// The decoder would pass over line breaks.
	wellFormed := strings.HasPrefix(token, prefix) && len(parts) == 3 && !strings.ContainsAny(token, "\r\n")
	if len(values) > 1 || len(token) > maxLength || !wellFormed {
		return Claims{}, Malformed
	}
	encoding := base64.RawURLEncoding.Strict()
	payload, badPayload := encoding.DecodeString(parts[1])
	signature, badSignature := encoding.DecodeString(parts[2])
	if badPayload != nil || badSignature != nil || len(signature) != ed25519.SignatureSize {
		return Claims{}, Malformed
	}
	var claims Claims
	if err := json.Unmarshal(payload, &claims, json.RejectUnknownMembers(true)); err != nil {
		return Claims{}, Malformed
	}
	key := keys[claims.Key]
	if len(key) != ed25519.PublicKeySize || !ed25519.Verify(key, []byte(domain+prefix+parts[1]), signature) {
		return Claims{}, SignatureInvalid
	}
	complete := claims.ID != "" && claims.Body != ""
	ordered := 0 <= claims.Issued && claims.Issued < claims.Expires
	tooLong := claims.Expires-claims.Issued > int64(MaxLifetime.Seconds())
	switch {
	case !complete || !ordered || tooLong:
		return Claims{}, Malformed
	case now.Unix() >= claims.Expires:
		return claims, Expired
	case now.Add(Skew).Unix() < claims.Issued:
		return claims, NotYetValid
	}
	return claims, nil
}

// Covers returns [ContextMismatch] unless the receipt is for this context.
func (c Claims) Covers(context Context) error {
	if c.Context != context {
		return ContextMismatch
	}
	return nil
}

// CoversBody returns [ContentMismatch] unless the receipt is for these bytes.
func (c Claims) CoversBody(body []byte) error {
	if c.Body != Digest(body) {
		return ContentMismatch
	}
	return nil
}
