//go:build !linux

package client

// With no sandbox, there is no host.

// Rights always fails.
func Rights(string) (string, bool) { return "", false }

// Peer always fails.
func Peer(int) (int, bool) { return 0, false }

// OfferProof does nothing.
func OfferProof() {}

func ownTraits() (string, bool)     { return "", false }
func inheritedFiles() ([]int, bool) { return nil, false }
