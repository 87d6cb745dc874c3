// Package watch has the kernel tell of changes to files and mounts. Start with
// [New]. Only Linux tells; elsewhere callers must look for themselves.
package watch

// Events says which changes to a path are told.
type Events int

// The sets of events.
const (
	Content    Events = iota // of a file
	NewEntries               // of a folder
	// Entries is all that changes what a folder's names lead to. It is refused on a
	// file system that another machine may change, of which the kernel hears nothing.
	Entries
	// Changes is [Entries], and each write to a file in the folder.
	Changes
)
