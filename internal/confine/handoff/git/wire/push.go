// Package wire reads what a push asks of a remote, from the bytes that it sends.
// Start with [ReadPush]. Every input comes from a confined command.
package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"picket/internal/base/lazy"
)

const (
	lengthDigits   = 4
	maxCommandList = 32 << 20 // some 200,000 refs
)

const objectID = `(?:[0-9a-f]{40}|[0-9a-f]{64})`

var (
	updateLine  = lazy.NewRegexp(`^(` + objectID + `) (` + objectID + `) (refs/[^\x00-\x20\x7f]+)$`)
	shallowLine = lazy.NewRegexp(`^shallow ` + objectID + `$`)
)

// Update moves one ref. The remote refuses it unless the ref stands at Old.
type Update struct {
	Old, New string
	Ref      string
}

// Creates reports whether the ref is new.
func (u Update) Creates() bool { return isZero(u.Old) }

// Deletes reports whether the ref is removed.
func (u Update) Deletes() bool { return isZero(u.New) }

func isZero(id string) bool { return strings.Trim(id, "0") == "" }

// ReadPush reads the list of updates with which a push starts, and not a byte more.
// It also returns the bytes that it read. The error is [io.EOF] if there were none.
func ReadPush(r io.Reader) (updates []Update, read []byte, err error) {
	var seen bytes.Buffer
	r = io.TeeReader(r, &seen)
	for seen.Len() < maxCommandList {
		line, isLast, err := readPacket(r)
		if errors.Is(err, io.EOF) && seen.Len() > 0 {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return nil, nil, err
		}
		if isLast {
			return updates, seen.Bytes(), nil
		}
		command, _, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\x00") // capabilities follow
		switch match := updateLine.Compiled().FindStringSubmatch(command); {
		case match != nil && len(match[1]) == len(match[2]):
			updates = append(updates, Update{Old: match[1], New: match[2], Ref: match[3]})
		case command == "push-cert":
			return nil, nil, errors.New("it is a signed push")
		case !shallowLine.MatchString(command):
			return nil, nil, fmt.Errorf("%.60q is no update of a ref", command)
		}
	}
	return nil, nil, fmt.Errorf("its list of refs is longer than %d MiB", maxCommandList>>20)
}

func readPacket(r io.Reader) (line string, isFlush bool, err error) {
	header := make([]byte, lengthDigits)
	if _, err := io.ReadFull(r, header); err != nil {
		return "", false, err
	}
	length, err := strconv.ParseUint(string(header), 16, 16)
	if err == nil && length == 0 {
		return "", true, nil
	}
	if err != nil || length <= lengthDigits {
		return "", false, fmt.Errorf("%q is no length of a packet", header)
	}
	body := make([]byte, length-lengthDigits)
	_, err = io.ReadFull(r, body)
	return string(body), false, err
}
