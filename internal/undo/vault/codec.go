package vault

import "encoding/binary"

// Listings and changes are not JSON, since a path need not be UTF-8, and a large
// project's are all read when a session starts.

func appendText(data []byte, text string) []byte {
	return append(binary.AppendUvarint(data, uint64(len(text))), text...)
}

func appendFlag(data []byte, flag bool) []byte {
	if flag {
		return append(data, 1)
	}
	return append(data, 0)
}

func appendEntry(data []byte, e Entry) []byte {
	data = appendFlag(data, e.Saved)
	numbers := [...]uint64{
		uint64(e.Kind), uint64(e.Mode), uint64(e.Size), uint64(e.Stamp.Size),
		uint64(e.Stamp.Modified), uint64(e.Stamp.Changed), e.Stamp.Inode, uint64(len(e.Chunks)),
	}
	for _, number := range numbers {
		data = binary.AppendUvarint(data, number)
	}
	data = append(data, e.Sum[:]...)
	for _, chunk := range e.Chunks {
		data = append(data, chunk[:]...)
	}
	return data
}

func encodeListing(listing Listing) []byte {
	data := appendFlag(nil, listing.Partial)
	data = binary.AppendUvarint(data, uint64(len(listing.Entries)))
	for name, entry := range listing.Entries {
		data = appendEntry(appendText(data, name), entry)
	}
	return data
}

func encodeChanges(changes []Change) (data []byte) {
	for _, change := range changes {
		data = appendText(data, change.Path)
		data = appendEntry(data, change.Before)
		data = appendEntry(data, change.After)
	}
	return data
}

// A decoder checks nothing: what it reads was sealed by this package.
type decoder struct{ rest []byte }

func (d *decoder) take(size int) []byte {
	taken := d.rest[:size]
	d.rest = d.rest[size:]
	return taken
}

func (d *decoder) number() uint64 {
	number, size := binary.Uvarint(d.rest)
	d.take(size)
	return number
}

func (d *decoder) flag() bool   { return d.take(1)[0] == 1 }
func (d *decoder) text() string { return string(d.take(int(d.number()))) }
func (d *decoder) id() ID       { return ID(d.take(len(ID{}))) }

func (d *decoder) entry() Entry {
	e := Entry{Saved: d.flag(), Kind: Kind(d.number()), Mode: uint32(d.number()), Size: int64(d.number())}
	e.Stamp = Stamp{Size: int64(d.number()), Modified: int64(d.number()), Changed: int64(d.number()), Inode: d.number()}
	chunks := d.number()
	e.Sum = d.id()
	for range chunks {
		e.Chunks = append(e.Chunks, d.id())
	}
	return e
}

func decodeListing(data []byte) Listing {
	d := decoder{data}
	listing := Listing{Partial: d.flag()}
	count := d.number()
	listing.Entries = make(map[string]Entry, count)
	for range count {
		name := d.text()
		listing.Entries[name] = d.entry()
	}
	return listing
}

func decodeChanges(data []byte) (changes []Change) {
	for d := (decoder{data}); len(d.rest) > 0; {
		changes = append(changes, Change{Path: d.text(), Before: d.entry(), After: d.entry()})
	}
	return changes
}
