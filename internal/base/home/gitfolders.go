package home

import (
	"path/filepath"
)

// GitFolders returns the folder with a work tree's HEAD, and the one with its repository's settings.
func GitFolders(tree string) (own, common string) {
	own = filepath.Join(tree, ".git")
	linked := pathIn(own)
	if linked == "" {
		return own, own
	}
	common = pathIn(filepath.Join(linked, "commondir"))
	if common == "" {
		return linked, linked
	}
	return linked, common
}
