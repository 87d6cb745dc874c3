package undo

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
)

// The layout of git's index, versions 2 to 4.
const (
	indexHeaderSize = 12
	indexStatSize   = 40 // an entry's times, mode, owner and size
	indexModeOffset = 24
	indexLongFlags  = 0x4000
)

// stagedDigest sums up the paths, modes, contents and flags in git's index, without the
// times that git only caches there. It fails for a split index, and for what is no index.
func stagedDigest(index []byte) (digest []byte, ok bool) {
	if len(index) < indexHeaderSize || string(index[:4]) != "DIRC" {
		return nil, false
	}
	for _, idSize := range []int{20, 32} { // the file does not say which hash it uses
		if digest, ok = digestEntries(index, idSize); ok {
			break
		}
	}
	return digest, ok
}

func digestEntries(index []byte, idSize int) (digest []byte, ok bool) {
	version := binary.BigEndian.Uint32(index[4:])
	count := binary.BigEndian.Uint32(index[8:])
	rest := index[indexHeaderSize:]
	sum := sha256.New()
	for range count {
		size := indexEntrySize(rest, version, idSize)
		if size == 0 || size > len(rest) {
			return nil, false
		}
		sum.Write(rest[indexModeOffset : indexModeOffset+4])
		sum.Write(rest[indexStatSize:size])
		rest = rest[size:]
	}
	return sum.Sum(nil), holdsOnlyCaches(rest, idSize)
}

// indexEntrySize is zero if the entry is cut short.
func indexEntrySize(entry []byte, version uint32, idSize int) int {
	size := indexStatSize + idSize + 2
	if len(entry) < size+2 {
		return 0
	}
	if binary.BigEndian.Uint16(entry[size-2:])&indexLongFlags != 0 {
		size += 2
	}
	if version == 4 { // the name starts with how much of the one before it is dropped
		_, length := binary.Uvarint(entry[size:])
		size += max(length, 0)
	}
	nameSize := bytes.IndexByte(entry[size:], 0)
	if nameSize < 0 {
		return 0
	}
	size += nameSize + 1
	if version == 4 {
		return size
	}
	return (size + 7) &^ 7
}

// holdsOnlyCaches reads the extensions. Those that git may ignore start with a capital.
func holdsOnlyCaches(extensions []byte, idSize int) bool {
	const headerSize = 8
	for len(extensions) >= idSize+headerSize {
		size := headerSize + int(binary.BigEndian.Uint32(extensions[4:]))
		isOptional := extensions[0] >= 'A' && extensions[0] <= 'Z'
		if !isOptional || size > len(extensions) {
			return false
		}
		extensions = extensions[size:]
	}
	return len(extensions) == idSize
}
