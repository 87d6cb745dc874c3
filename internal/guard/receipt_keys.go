package guard

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/hex"
	"time"

	"picket/internal/base/hint"
	"picket/internal/core/receipt"
	"picket/internal/store"
)

// keyLife is how long a key signs before the next takes over.
const keyLife = 30 * 24 * time.Hour

// PublicKeys returns the keys that a receipt may be signed with at this moment:
// the newest, and its forerunners for as long as their receipts can live. They
// are read from the store each time, so a rotation holds at once on every replica.
func (g *Guard) PublicKeys() (receipt.Keys, error) {
	stored, err := g.Store.ReceiptKeys()
	keys := receipt.Keys{}
	for _, key := range stored {
		public, _ := hex.DecodeString(key.Public) // a damaged key verifies nothing
		keys[receipt.KeyID(public)] = public
		if g.Now().Sub(key.Created) > receipt.MaxLifetime+receipt.Skew {
			break
		}
	}
	return keys, err
}

// RotateKey makes a new signing key and returns its id. With revoke, the
// receipts of all earlier keys are void at once.
func (g *Guard) RotateKey(revoke bool) (string, error) {
	stored, err := g.Store.ReceiptKeys()
	if err != nil {
		return "", err
	}
	key, err := g.succeed(stored)
	if err == nil && revoke {
		err = g.Store.DropReceiptKeys(key.Generation)
	}
	public, _ := hex.DecodeString(key.Public)
	return receipt.KeyID(public), err
}

func (g *Guard) signingKey() (ed25519.PrivateKey, error) {
	stored, err := g.Store.ReceiptKeys()
	if err != nil {
		return nil, err
	}
	var newest store.ReceiptKey
	if len(stored) > 0 && g.Now().Sub(stored[0].Created).Abs() < keyLife {
		newest = stored[0]
	} else if newest, err = g.succeed(stored); err != nil {
		return nil, err
	}
	private, public := g.deriveKey(newest.Salt)
	if public != newest.Public {
		return nil, hint.Errorf("the newest signing key was not made under this store's key").With("give every replica the same key file, then run `picket receipt rotate`")
	}
	return private, nil
}

// succeed adds the generation after stored, and returns the newest key: of the
// replicas that try this together, all go on with the one that came first.
func (g *Guard) succeed(stored []store.ReceiptKey) (store.ReceiptKey, error) {
	next := store.ReceiptKey{Generation: 1, Created: g.Now(), Salt: rand.Text()}
	if len(stored) > 0 {
		next.Generation = stored[0].Generation + 1
	}
	private, public := g.deriveKey(next.Salt)
	next.Public = public
	added, err := g.Store.AddReceiptKey(next)
	if err != nil {
		return next, err
	}
	if added {
		id := receipt.KeyID(private.Public().(ed25519.PublicKey))
		return next, g.Record(store.Change{Entries: []store.Entry{{Kind: store.KindKey, Summary: "receipts are now signed with key " + id}}, Sync: true})
	}
	if stored, err = g.Store.ReceiptKeys(); err != nil || len(stored) == 0 {
		return next, err
	}
	return stored[0], nil
}

func (g *Guard) deriveKey(salt string) (private ed25519.PrivateKey, publicHex string) {
	private = ed25519.NewKeyFromSeed(g.Store.Key("receipt/" + salt))
	return private, hex.EncodeToString(private.Public().(ed25519.PublicKey))
}
