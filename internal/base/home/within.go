package home

import (
	"runtime"
	"strings"
)

// FoldsCase says that paths which differ only in case name one file here.
// The rules and the sandbox both go by it.
const FoldsCase = runtime.GOOS == "darwin"

// Within reports whether a clean path is the folder or lies in it.
func Within(path, folder string) bool { return within(path, folder, FoldsCase) }

func within(path, folder string, foldCase bool) bool {
	if folder == "/" {
		return true
	}
	end := len(folder)
	if len(path) < end {
		return false
	}
	if len(path) > end && path[end] != '/' {
		return false
	}
	if foldCase {
		return strings.EqualFold(path[:end], folder)
	}
	return path[:end] == folder
}
