// Package tokens issues and checks the tokens by which other machines reach `picket serve`.
package tokens

import (
	"crypto/hmac"
	"crypto/rand"
	"strings"
	"time"
	"unicode"

	"picket/internal/base/hint"
	"picket/internal/core/receipt"
	"picket/internal/guard"
	"picket/internal/store"
)

// A token is the prefix, an id, a secret and a tag, joined by underscores. The
// tag lets a server refuse a made-up token without asking the database.
const (
	prefix  = "picket_"
	maxName = 128
)

// Issue returns a new token, of which only a keyed hash is kept. A life of
// zero is for ever.
func Issue(g *guard.Guard, name string, life time.Duration) (string, error) {
	odd := func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.N) && !strings.ContainsRune("._-@:/+", r)
	}
	if name == "" || len(name) > maxName || strings.ContainsFunc(name, odd) {
		return "", hint.Errorf("this cannot be the name of a token").
			With("use up to %d bytes of letters, digits and ._-@:/+", maxName)
	}
	record := store.Token{ID: rand.Text()[:12], Name: name, Created: g.Now()}
	if life > 0 {
		record.Expires = record.Created.Add(life)
	}
	token := tagged(g, prefix+record.ID+"_"+rand.Text())
	record.Hash = hash(g, name, token)
	added, err := g.Store.AddToken(record, entry(g, "issued", "issued a token for "+name))
	if err != nil {
		return "", err
	}
	if !added {
		return "", hint.Errorf("%s already has a token", name).
			With("run `picket token revoke %s` first, or choose another name", name)
	}
	return token, nil
}

// Revoke holds from the next request on, at every replica.
func Revoke(g *guard.Guard, name string) error {
	dropped, err := g.Store.DropToken(name, entry(g, "revoked", "revoked the token of "+name))
	if err == nil && !dropped {
		return hint.Errorf("there is no token of that name").With("`picket token list` shows the names")
	}
	return err
}

func tagged(g *guard.Guard, start string) string {
	return start + "_" + g.Digest([]byte("token tag"), []byte(start))[:16]
}

// ID returns the id of a token that was once issued here, or else "".
func ID(g *guard.Guard, token string) string {
	parts := strings.Split(token, "_")
	if len(parts) != 4 || !hmac.Equal([]byte(token), []byte(tagged(g, strings.Join(parts[:3], "_")))) {
		return ""
	}
	return parts[1]
}

// Authenticate returns the name of the sandbox or person whose token this is.
// The error is [receipt.TokenRefused], or the store's.
func Authenticate(g *guard.Guard, token string) (string, error) {
	id := ID(g, token)
	if id == "" {
		return "", receipt.TokenRefused
	}
	record, err := g.Store.Token(id)
	if err != nil {
		return "", err
	}
	if record == nil {
		return "", receipt.TokenRefused
	}
	genuine := hmac.Equal([]byte(record.Hash), []byte(hash(g, record.Name, token)))
	expired := !record.Expires.IsZero() && !g.Now().Before(record.Expires)
	if !genuine || expired {
		return "", receipt.TokenRefused
	}
	return record.Name, nil
}

func hash(g *guard.Guard, name, token string) string {
	return g.Digest([]byte("token"), []byte(name), []byte(token))
}

func entry(g *guard.Guard, outcome, summary string) store.Entry {
	return store.Entry{Time: g.Now(), Kind: store.KindToken, Outcome: outcome, Summary: summary}
}
