package disk

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// absences remembers which names one folder lacks, for as long as it does not change.
// Every verdict asks the home folder for some sixty credential stores, and it has few of them.
type absences struct {
	folder folderStamp
	names  sync.Map
}

type folderStamp struct {
	path    string
	inode   uint64
	changed int64
}

var latest struct {
	sync.Mutex
	*absences
}

// Lacks returns a test of whether a folder has no entry of some name. It may answer as of this call.
func (f Files) Lacks(folder string) func(name string) bool {
	known := absencesIn(folder)
	return func(name string) bool {
		lacks, remembered := known.names.Load(name)
		if !remembered {
			_, exists := f.Link(folder + "/" + name)
			lacks = !exists
			known.names.Store(name, lacks)
		}
		return lacks.(bool)
	}
}

func absencesIn(folder string) *absences {
	var stat unix.Stat_t
	if err := unix.Stat(folder, &stat); err != nil || !Settled(stat.Ctim.Nano(), time.Now()) {
		return &absences{}
	}
	stamp := folderStamp{folder, stat.Ino, stat.Ctim.Nano()}
	latest.Lock()
	defer latest.Unlock()
	if latest.absences == nil || latest.folder != stamp {
		latest.absences = &absences{folder: stamp}
	}
	return latest.absences
}
