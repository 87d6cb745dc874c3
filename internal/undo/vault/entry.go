package vault

// Kind is what is at a path.
type Kind uint8

// The kinds. Their numbers are stored.
const (
	Absent Kind = iota
	File
	Link
	Folder
	Skipped // a folder that a tool makes again
	Unknown // the call that was to change the path never reported its end
)

// ID names content by a keyed hash.
type ID [16]byte

// Stamp tells, without reading a file, that it has not changed. The zero value tells nothing.
type Stamp struct {
	Size     int64
	Modified int64 // in nanoseconds
	Changed  int64
	Inode    uint64
}

// Entry is one version of a path. The zero value is a path with nothing there.
type Entry struct {
	Kind Kind
	Mode uint32
	Size int64
	// Sum is equal for versions that mean the same. It outlasts the content.
	Sum ID
	// Saved says that Chunks hold a file's bytes, or a link's target.
	Saved  bool
	Chunks []ID
	Stamp  Stamp
}

// Same reports whether two versions are equal, whenever each was written.
func (e Entry) Same(other Entry) bool {
	return e.Kind == other.Kind && e.Mode == other.Mode && e.Sum == other.Sum
}

// HasContent is true for a file or a link.
func (e Entry) HasContent() bool { return e.Kind == File || e.Kind == Link }

// IsUnsaved reports whether the version has content that the vault does not hold.
func (e Entry) IsUnsaved() bool { return e.HasContent() && !e.Saved }

// WithoutContent returns a version that can only be compared.
func (e Entry) WithoutContent() Entry {
	e.Saved = false
	e.Chunks = nil
	return e
}

// Listing is a folder as it was last seen.
type Listing struct {
	Entries map[string]Entry
	// Partial says that the folder may hold more than its entries.
	Partial bool
}

// Totals counts entries, and the bytes that are saved of them.
type Totals struct{ Entries, Bytes int64 }

func (l Listing) totals() Totals {
	totals := Totals{Entries: int64(len(l.Entries))}
	for _, entry := range l.Entries {
		if entry.Saved {
			totals.Bytes += entry.Size
		}
	}
	return totals
}

// Change is what happened to one path. Only Before keeps its content in the vault.
type Change struct {
	Path          string // absolute
	Before, After Entry
}
