package egress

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
func (r *Receipts) PublicKeys() (receipt.Keys, error) {
	stored, err := r.guard.Store.ReceiptKeys()
	keys := receipt.Keys{}
	for _, key := range stored {
		public, _ := hex.DecodeString(key.Public) // a damaged key verifies nothing
		keys[receipt.KeyID(public)] = public
		if r.guard.Now().Sub(key.Created) > receipt.MaxLifetime+receipt.Skew {
			break
		}
	}
	return keys, err
}

// RotateKey makes a new signing key and returns its id. With revoke, the
// receipts of all earlier keys are void at once.
func (r *Receipts) RotateKey(revoke bool) (string, error) {
	stored, err := r.guard.Store.ReceiptKeys()
	if err != nil {
		return "", err
	}
	key, err := r.addKey(stored)
	if err == nil && revoke {
		err = r.guard.Store.DropReceiptKeys(key.Generation)
	}
	public, _ := hex.DecodeString(key.Public)
	return receipt.KeyID(public), err
}

func (r *Receipts) signingKey() (ed25519.PrivateKey, error) {
	stored, err := r.guard.Store.ReceiptKeys()
	if err != nil {
		return nil, err
	}
	var newest store.ReceiptKey
	if len(stored) > 0 && r.guard.Now().Sub(stored[0].Created).Abs() < keyLife {
		newest = stored[0]
	} else if newest, err = r.addKey(stored); err != nil {
		return nil, err
	}
	private, public := r.deriveKey(newest.Salt)
	if public != newest.Public {
		return nil, hint.Errorf("the newest signing key was not made under this store's key").
			With("give every replica the same key file, then run `picket receipt rotate`")
	}
	return private, nil
}

// addKey adds the generation after stored, and returns the newest key: of the
// replicas that try this together, all go on with the one that came first.
func (r *Receipts) addKey(stored []store.ReceiptKey) (store.ReceiptKey, error) {
	next := store.ReceiptKey{Generation: 1, Created: r.guard.Now(), Salt: rand.Text()}
	if len(stored) > 0 {
		next.Generation = stored[0].Generation + 1
	}
	private, public := r.deriveKey(next.Salt)
	next.Public = public
	added, err := r.guard.Store.AddReceiptKey(next)
	if err != nil {
		return next, err
	}
	if added {
		id := receipt.KeyID(private.Public().(ed25519.PublicKey))
		entry := store.Entry{Kind: store.KindKey, Summary: "receipts are now signed with key " + id}
		return next, r.guard.Record(store.Change{Entries: []store.Entry{entry}, Sync: true})
	}
	if stored, err = r.guard.Store.ReceiptKeys(); err != nil || len(stored) == 0 {
		return next, err
	}
	return stored[0], nil
}

func (r *Receipts) deriveKey(salt string) (private ed25519.PrivateKey, publicHex string) {
	private = ed25519.NewKeyFromSeed(r.guard.Store.Key("receipt/" + salt))
	return private, hex.EncodeToString(private.Public().(ed25519.PublicKey))
}
