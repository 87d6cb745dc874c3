package plan

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"picket/internal/base/disk"
)

// The stamps that stand for no one state of a file.
const (
	stampMissing int64 = -1
	stampUnsure  int64 = 0 // it cannot be seen, or could change again within the same tick of the file clock
)

// stamp changes whenever a file does, or a folder's list of names. It rests on
// the change time, which no program can set back.
func stamp(path string, now time.Time) int64 { return stampAt(unix.AT_FDCWD, path, now) }

func stampAt(folder int, name string, now time.Time) int64 {
	var stat unix.Stat_t
	err := unix.Fstatat(folder, name, &stat, 0)
	if errors.Is(err, unix.EACCES) {
		return stampUnsure
	}
	if err != nil {
		return stampMissing
	}
	if !disk.Settled(stat.Ctim.Nano(), now) {
		return stampUnsure
	}
	return stat.Ctim.Nano() + int64(stat.Ino>>1)
}

// folderStamps holds the stamp of each folder from before it was first listed.
type folderStamps map[string]int64

func (s folderStamps) list(folder string) ([]os.DirEntry, error) {
	if _, isKnown := s[folder]; !isKnown {
		s[folder] = stamp(folder, time.Now())
	}
	entries, err := os.ReadDir(folder)
	if err == nil && s[folder] == stampMissing { // it has only just appeared
		s[folder] = stampUnsure
	}
	return entries, err
}

func (s folderStamps) changed() bool {
	now := time.Now()
	for folder, known := range s {
		if known == stampUnsure || stamp(folder, now) != known {
			return true
		}
	}
	return false
}

// StampsKey changes whenever one of the files does. It is empty if the stamp of any is unsure.
func StampsKey(files ...string) string { return stampsKeyAt(time.Now(), files) }

func stampsKeyAt(moment time.Time, files []string) string {
	var key []byte
	for _, file := range files {
		s := stamp(file, moment)
		if s == stampUnsure {
			return ""
		}
		key = fmt.Appendf(key, "%d ", s)
	}
	return string(key)
}

func stampAll(paths []string, now time.Time) []int64 {
	stamps := make([]int64, len(paths))
	share := max(256, len(paths)/runtime.GOMAXPROCS(0)+1)
	var workers sync.WaitGroup
	for start := 0; start < len(paths); start += share {
		end := min(start+share, len(paths))
		workers.Go(func() { stampInOrder(paths[start:end], stamps[start:end], now) })
	}
	workers.Wait()
	return stamps
}

func stampInOrder(paths []string, stamps []int64, now time.Time) {
	for start := 0; start < len(paths); {
		folder := folderOf(paths[start])
		end := start + 1
		for end < len(paths) && folderOf(paths[end]) == folder {
			end++
		}
		stampSiblings(folder, paths[start:end], stamps[start:end], now)
		start = end
	}
}

// stampSiblings walks to a folder once for all the paths in it: the walk is most of a stamp's cost.
func stampSiblings(folder string, paths []string, stamps []int64, now time.Time) {
	const worthOpening = 4
	from := unix.AT_FDCWD
	walked := 0
	if len(paths) >= worthOpening {
		// If this fails, each path tells why.
		if fd, err := unix.Open(folder, openAsPlace|unix.O_CLOEXEC, 0); err == nil {
			defer unix.Close(fd)
			from = fd
			walked = len(folder)
		}
	}
	for i, path := range paths {
		stamps[i] = stampAt(from, path[walked:], now)
	}
}

// folderOf keeps the final slash.
func folderOf(path string) string { return path[:strings.LastIndexByte(path, '/')+1] }
