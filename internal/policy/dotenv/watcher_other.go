//go:build !linux

package dotenv

// watcher is never made here: kqueue would take a file descriptor for each folder.
type watcher struct{}

func newWatcher() *watcher                                       { return nil }
func (*watcher) watch(string, bool) bool                         { return false }
func (*watcher) drain(func(path, entry string, isDir bool)) bool { return true }
func (*watcher) close()                                          {}
