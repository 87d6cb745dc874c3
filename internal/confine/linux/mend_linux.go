package linux

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"picket/internal/base/home"
	"picket/internal/base/watch"
	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
)

// The kernel takes a mount away when a program outside replaces its file, as an editor does
// to save it. In a writable folder nothing can prevent that, so the new file is covered at once.

// mended is a mount namespace whose limits are put back.
type mended struct {
	user, namespace *os.File
	root            *os.File
	limits          map[string]profile.Access // by path
	// processes is set once no further command will enter. It is the /proc that shows those that still may be in it.
	processes *os.File
}

// mender serves the whole process, since the kernel takes long to close a watcher.
var mender struct {
	sync.Mutex
	watcher *watch.Watcher
	views   []*mended
}

// briefCommand is how long a lone command runs before it is worth a watch.
const briefCommand = 20 * time.Millisecond

// openMended takes a holder that is in the namespace.
func openMended(h *holder) (*mended, error) {
	user, userErr := h.open("ns/user")
	namespace, namespaceErr := h.open("ns/mnt")
	root, rootErr := h.open("root")
	m := &mended{user: user, namespace: namespace, root: root}
	if err := errors.Join(userErr, namespaceErr, rootErr); err != nil {
		m.close()
		return nil, err
	}
	return m, nil
}

// mendLone returns a function that must be called before the holder is ended.
func mendLone(first *holder, p *plan.Plan) (stop func()) {
	opened := make(chan *mended, 1)
	timer := time.AfterFunc(briefCommand, func() {
		m, err := openMended(first)
		if err == nil { // or else the holder has ended, and the command with it
			m.begin(p)
		}
		opened <- m
	})
	return sync.OnceFunc(func() {
		if !timer.Stop() {
			(<-opened).end()
		}
	})
}

// mendView is for a view that many commands enter. Call the function once no further one will.
func mendView(builder *holder, p *plan.Plan) (retire func(), err error) {
	m, err := openMended(builder)
	if err != nil {
		return nil, err
	}
	processes, err := builder.open("root/proc")
	if err != nil {
		m.close()
		return nil, err
	}
	retired := make(chan struct{})
	go func() {
		m.begin(p)
		<-retired
		m.retire(processes)
	}()
	return sync.OnceFunc(func() { close(retired) }), nil
}

// begin also mends what was replaced before the watch began.
func (m *mended) begin(p *plan.Plan) {
	limits := map[string]profile.Access{}
	folders := map[string]bool{}
	for _, mount := range p.FileMounts() {
		if mount.Access != profile.Writable && !home.Within(mount.Path, "/dev") {
			limits[mount.Path] = mount.Access
			folders[filepath.Dir(mount.Path)] = true
		}
	}
	mender.Lock()
	defer mender.Unlock()
	if mender.watcher == nil {
		mender.watcher = watch.New()
		if mender.watcher == nil {
			return
		}
		go mendForEver(mender.watcher)
	}
	for folder := range folders {
		mender.watcher.Add(folder, watch.NewEntries)
	}
	m.limits = limits
	mender.views = append(mender.views, m)
	m.mendAll()
}

func mendForEver(watcher *watch.Watcher) {
	for {
		watcher.Wait()
		mender.Lock()
		complete := watcher.Drain(func(folder, entry string, _ bool) {
			for _, m := range mender.views {
				m.mend(filepath.Join(folder, entry))
			}
		})
		if !complete {
			for _, m := range mender.views {
				m.mendAll()
			}
		}
		mender.Unlock()
	}
}

func (m *mended) mendAll() {
	for path := range m.limits {
		m.mend(path)
	}
}

// mend covers a limited path if it has no mount. If that fails, the path has gone again.
func (m *mended) mend(path string) {
	access, isLimited := m.limits[path]
	if !isLimited {
		return
	}
	var status unix.Statx_t
	err := unix.Statx(int(m.root.Fd()), "."+path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_TYPE, &status)
	kind := status.Mode & unix.S_IFMT
	if err != nil || kind == unix.S_IFLNK || status.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 {
		return
	}
	s := (&userNamespace{user: m.user}).script()
	s.add(unix.SYS_SETNS, m.namespace.Fd(), unix.CLONE_NEWNS)
	s.coverAgain(plan.Mount{Path: path, Access: access, Dir: kind == unix.S_IFDIR})
	s.add(callReady)
	if pid, err := s.start(); err == nil {
		waitFor(pid)
	}
}

// coverAgain is for a view that is in use, and so has no stage.
func (s *script) coverAgain(mount plan.Mount) {
	m := newMounter(s)
	target := m.open(unix.AT_FDCWD, mount.Path)
	switch {
	case mount.Access == profile.ReadOnly:
		m.attach(mount.Path, target, readOnly)
	case mount.Dir:
		m.add(unix.SYS_FCHDIR, target)
		m.add(unix.SYS_MOUNT, "tmpfs", ".", "tmpfs", unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV, "mode=755")
	default:
		m.attach(sealedFile, target, readOnly)
	}
}

// end takes nil too.
func (m *mended) end() {
	if m == nil {
		return
	}
	mender.Lock()
	mender.views = slices.DeleteFunc(mender.views, func(other *mended) bool { return other == m })
	mender.Unlock()
	go m.close()
}

// retire goes on mending for as long as a process is in the namespace. It takes
// the file over, and lets go of all retired namespaces that have become empty.
func (m *mended) retire(processes *os.File) {
	mender.Lock()
	defer mender.Unlock()
	m.processes = processes
	if !slices.Contains(mender.views, m) {
		m.close()
	}
	mender.views = slices.DeleteFunc(mender.views, func(other *mended) bool {
		isDone := other.processes != nil && !other.isInUse()
		if isDone {
			go other.close()
		}
		return isDone
	})
}

func (m *mended) isInUse() bool {
	own, err := m.namespace.Stat()
	if err != nil {
		return true
	}
	for _, path := range plan.Expand(fmt.Sprint("/proc/self/fd/", m.processes.Fd()), "[0-9]*", "ns", "mnt") {
		theirs, err := os.Stat(path)
		if errors.Is(err, os.ErrPermission) || err == nil && os.SameFile(own, theirs) {
			return true
		}
	}
	return false
}

func (m *mended) close() {
	for _, file := range []*os.File{m.user, m.namespace, m.root, m.processes} {
		file.Close()
	}
}
