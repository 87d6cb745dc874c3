package vault

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"hash"

	"github.com/golang/snappy"
)

// errDamaged is for a row that is missing, or that this key did not seal.
var errDamaged = errors.New("a record is missing or has been altered")

// A sealer names, compresses and encrypts rows.
type sealer struct {
	aead cipher.AEAD
	mac  hash.Hash
}

func newSealer(key []byte) (sealer, error) {
	derive := func(purpose string) []byte {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(purpose))
		return mac.Sum(nil)
	}
	block, err := aes.NewCipher(derive("seal"))
	if err != nil {
		return sealer{}, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return sealer{aead: aead, mac: hmac.New(sha256.New, derive("name"))}, err
}

// name gives the same bytes another name for each purpose.
func (s sealer) name(purpose string, data []byte) ID {
	s.mac.Reset()
	s.mac.Write(append([]byte(purpose), 0))
	s.mac.Write(data)
	return ID(s.mac.Sum(nil))
}

// seal binds data to its row, so that rows cannot be swapped.
func (s sealer) seal(row, data []byte) []byte {
	return s.aead.Seal(nil, nil, snappy.Encode(nil, data), row)
}

func (s sealer) unseal(row, sealed []byte) ([]byte, error) {
	compressed, err := s.aead.Open(nil, nil, sealed, row)
	if err != nil {
		return nil, errDamaged
	}
	return snappy.Decode(nil, compressed)
}
