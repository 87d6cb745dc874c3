package guard

import (
	"crypto/hmac"
	"crypto/rand"
	"strings"
	"time"
	"unicode"

	"picket/internal/base/hint"
	"picket/internal/core/receipt"
	"picket/internal/store"
)

// A token is the prefix, an id, a secret and a tag, joined by underscores. The
// tag lets a server refuse a made-up token without asking the database.
const (
	tokenPrefix  = "picket_"
	maxTokenName = 128
)

// IssueToken returns a new token, of which only a keyed hash is kept. A life of
// zero is for ever.
func (g *Guard) IssueToken(name string, life time.Duration) (string, error) {
	odd := func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.N) && !strings.ContainsRune("._-@:/+", r)
	}
	if name == "" || len(name) > maxTokenName || strings.ContainsFunc(name, odd) {
		return "", hint.Errorf("this cannot be the name of a token").With("use up to %d bytes of letters, digits and ._-@:/+", maxTokenName)
	}
	record := store.Token{ID: rand.Text()[:12], Name: name, Created: g.Now()}
	if life > 0 {
		record.Expires = record.Created.Add(life)
	}
	token := g.tagged(tokenPrefix + record.ID + "_" + rand.Text())
	record.Hash = g.Digest([]byte("token"), []byte(name), []byte(token))
	added, err := g.Store.AddToken(record, store.Entry{Time: g.Now(), Kind: store.KindToken, Outcome: "issued", Summary: "issued a token for " + name})
	if err != nil {
		return "", err
	} else if !added {
		return "", hint.Errorf("%s already has a token", name).With("run `picket token revoke %s` first, or choose another name", name)
	}
	return token, nil
}

// RevokeToken holds from the next request on, at every replica.
func (g *Guard) RevokeToken(name string) error {
	dropped, err := g.Store.DropToken(name, store.Entry{Time: g.Now(), Kind: store.KindToken, Outcome: "revoked", Summary: "revoked the token of " + name})
	if err == nil && !dropped {
		return hint.Errorf("there is no token of that name").With("`picket token list` shows the names")
	}
	return err
}

func (g *Guard) tagged(start string) string {
	return start + "_" + g.Digest([]byte("token tag"), []byte(start))[:16]
}

// TokenID returns the id of a token that was once issued here, or else "".
func (g *Guard) TokenID(token string) string {
	parts := strings.Split(token, "_")
	if len(parts) != 4 || !hmac.Equal([]byte(token), []byte(g.tagged(strings.Join(parts[:3], "_")))) {
		return ""
	}
	return parts[1]
}

// Authenticate returns the name of the sandbox or person whose token this is.
// The error is [receipt.TokenRefused], or the store's.
func (g *Guard) Authenticate(token string) (string, error) {
	id := g.TokenID(token)
	if id == "" {
		return "", receipt.TokenRefused
	}
	record, err := g.Store.Token(id)
	if err != nil {
		return "", err
	}
	if record == nil || !hmac.Equal([]byte(record.Hash), []byte(g.Digest([]byte("token"), []byte(record.Name), []byte(token)))) ||
		!record.Expires.IsZero() && !g.Now().Before(record.Expires) {
		return "", receipt.TokenRefused
	}
	return record.Name, nil
}
