package gate

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"

	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/guard/state"
	"picket/internal/store"
)

func (all *families) cipher() (cipher.AEAD, error) {
	block, err := aes.NewCipher(all.guard.Store.Key("flow state"))
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// seal adds value to change, encrypted, unless its text is the stored one.
func (all *families) seal(change *store.Change, table state.Table[[]byte], id string, value any, stored []byte) error {
	plain, err := strictjson.Marshal(value)
	if err != nil || bytes.Equal(plain, stored) {
		return err
	}
	aead, err := all.cipher()
	if err != nil {
		return err
	}
	sealed := aead.Seal(nil, nil, plain, []byte(table.Key(id)))
	change.States = append(change.States, table.Put(id, sealed, all.guard.Now()))
	return nil
}

// unseal decodes what is under id and returns its text, or nil if there is none.
func (all *families) unseal(table state.Table[[]byte], id string, target any) ([]byte, error) {
	sealed, found, err := table.Get(all.guard.Store, id)
	if !found {
		return nil, err
	}
	aead, err := all.cipher()
	if err != nil {
		return nil, err
	}
	plain, err := aead.Open(nil, nil, sealed, []byte(table.Key(id)))
	if err != nil {
		return nil, hint.Errorf("the session's stored label is damaged").With("start a new session")
	}
	return plain, strictjson.Unmarshal(plain, target)
}
