package action

import "io/fs"

// Files is all that the package sees of the file system. Paths are absolute.
type Files interface {
	// Link returns the target of a symlink, or "" for anything else.
	Link(path string) (target string, exists bool)
	Stat(path string) (fs.FileInfo, error)
	ReadDir(path string) ([]fs.DirEntry, error)
}
