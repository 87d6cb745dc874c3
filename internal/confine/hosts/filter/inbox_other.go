//go:build !linux

package filter

import (
	"errors"
	"os"
)

// With no back end, no supervisor is made.
type (
	inbox      struct{ sender *os.File }
	udpSockets struct{}
)

func (*Supervisor) openInbox() (*inbox, error) { return nil, errors.ErrUnsupported }
func (*inbox) close()                          {}
