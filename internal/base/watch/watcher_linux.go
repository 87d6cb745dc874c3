package watch

import (
	"encoding/binary"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// A Watcher reads inotify only when asked. The kernel queues a change before the
// call that makes it returns, so none is late, as one relayed by a goroutine could be.
type Watcher struct {
	fd     int
	paths  map[int32][]string // by watch; links give one file several paths
	buffer []byte
}

// The user's editors and build tools draw on the same limits, so Picket takes only a part.
const maxWatchers = 32

var (
	watchers, watches atomic.Int64

	maxWatches = sync.OnceValue(func() int64 {
		text, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
		limit, _ := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
		return limit / 4
	})
)

// New returns nil if there is none to be had.
func New() *Watcher {
	if watchers.Load() >= maxWatchers {
		return nil
	}
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	watchers.Add(1)
	return &Watcher{fd: fd, paths: map[int32][]string{}, buffer: make([]byte, 16<<10)}
}

// Add reports whether the changes to a path will be told.
func (w *Watcher) Add(path string, events Events) bool {
	if watches.Load() >= maxWatches() {
		return false
	}
	needsLocal := events == Entries || events == Changes
	if needsLocal && !isLocal(path) {
		return false
	}
	number, err := unix.InotifyAddWatch(w.fd, path, masks[events]|unix.IN_MASK_ADD)
	if err != nil {
		return false
	}
	id := int32(number)
	if w.paths[id] == nil {
		watches.Add(1)
	}
	if !slices.Contains(w.paths[id], path) {
		w.paths[id] = append(w.paths[id], path)
	}
	return true
}

var masks = [...]uint32{
	Content:    unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_MOVE_SELF,
	NewEntries: unix.IN_CREATE | unix.IN_MOVED_TO,
	Entries:    unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_ATTRIB | unix.IN_MOVE_SELF,
	// What is written through a memory map is told only by the close.
	Changes: unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_ATTRIB | unix.IN_MOVE_SELF |
		unix.IN_MODIFY | unix.IN_CLOSE_WRITE,
}

const zfsMagic = 0x2fc12fc1

func isLocal(path string) bool {
	var system unix.Statfs_t
	if err := unix.Statfs(path, &system); err != nil {
		return false
	}
	switch uint32(system.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.BCACHEFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic:
		return true
	}
	return false
}

// maxReads takes in a full queue, and no more while a busy program keeps filling it.
const maxReads = 64

// Drain tells of each change since the last call, and reports whether that was all of them.
func (w *Watcher) Drain(notice func(path, entry string, isDir bool)) (complete bool) {
	complete = true
	for range maxReads {
		size, err := unix.Read(w.fd, w.buffer)
		if err != nil {
			return complete
		}
		for events := w.buffer[:size]; len(events) > 0; {
			id := int32(binary.NativeEndian.Uint32(events))
			mask := binary.NativeEndian.Uint32(events[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
			entry := unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end])
			events = events[end:]

			complete = complete && mask&unix.IN_Q_OVERFLOW == 0
			for _, path := range w.paths[id] {
				notice(path, entry, mask&unix.IN_ISDIR != 0)
			}
			if mask&unix.IN_IGNORED != 0 && w.paths[id] != nil {
				delete(w.paths, id)
				watches.Add(-1)
			}
		}
	}
	return false
}

// Close gives the watches back.
func (w *Watcher) Close() {
	unix.Close(w.fd)
	watches.Add(-int64(len(w.paths)))
	watchers.Add(-1)
}
