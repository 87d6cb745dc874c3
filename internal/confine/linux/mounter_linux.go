package linux

import (
	"path/filepath"

	"golang.org/x/sys/unix"
)

const (
	writable       = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	readOnly       = writable | unix.MOUNT_ATTR_RDONLY
	usableAsDevice = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_RDONLY
)

const betweenFiles = unix.MOVE_MOUNT_F_EMPTY_PATH | unix.MOVE_MOUNT_T_EMPTY_PATH

// mounter adds the calls that build a view. Each mount takes the same few, however
// many there are; bubblewrap would read the whole table of mounts again for each.
type mounter struct {
	*script
	root          register          // of the view; absolute paths still lead to the machine's files
	noSymlinks    uintptr           // how every path is opened, since a running command may swap one in
	hiddenFolders map[string]string // with what stands in for each
	made          map[string]bool   // the folders in the stage
}

func newMounter(s *script) *mounter {
	how := &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	return &mounter{
		script:        s,
		noSymlinks:    address(s, how),
		hiddenFolders: map[string]string{},
		made:          map[string]bool{stage: true},
	}
}

// bind shows one of the machine's paths, or of the stage's, at a path of the view.
func (m *mounter) bind(source, path string, attributes uint64) {
	m.purpose = "mount " + path
	m.attach(source, m.open(m.root, "."+path), attributes)
}

func (m *mounter) attach(source string, target register, attributes uint64) {
	opened := m.open(unix.AT_FDCWD, source)
	tree := m.copyTree(opened, attributes)
	m.add(unix.SYS_MOVE_MOUNT, tree, "", target, "", betweenFiles)
	for _, fd := range []register{opened, tree, target} {
		m.add(unix.SYS_CLOSE, fd)
	}
}

func (m *mounter) open(folder any, path string) register {
	return m.add(unix.SYS_OPENAT2, folder, path, m.noSymlinks, unix.SizeofOpenHow)
}

func (m *mounter) copyTree(source register, attributes uint64) register {
	const whole = unix.AT_EMPTY_PATH | unix.AT_RECURSIVE
	tree := m.add(unix.SYS_OPEN_TREE, source, "", whole|unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if attributes != 0 {
		set := address(m.script, &unix.MountAttr{Attr_set: attributes})
		m.add(unix.SYS_MOUNT_SETATTR, tree, "", whole, set, unix.MOUNT_ATTR_SIZE_VER0)
	}
	return tree
}

func (m *mounter) makeFolder(path string) {
	if m.made[path] {
		return
	}
	m.makeFolder(filepath.Dir(path))
	m.made[path] = true
	m.add(unix.SYS_MKDIRAT, unix.AT_FDCWD, path, 0o755)
}

func (m *mounter) write(path, text string) {
	m.makeFolder(filepath.Dir(path))
	file := m.add(unix.SYS_OPENAT, unix.AT_FDCWD, path, unix.O_WRONLY|unix.O_CREAT|unix.O_CLOEXEC, 0o644)
	content := append([]byte(text), 0)
	m.add(unix.SYS_WRITE, file, address(m.script, &content[0]), len(text))
	m.add(unix.SYS_CLOSE, file)
}

func (m *mounter) mountNewTmpfs(path string) {
	m.add(unix.SYS_MOUNT, "tmpfs", path, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755")
}

func (m *mounter) mountNewProc(path string) {
	m.add(unix.SYS_MOUNT, "proc", path, "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC)
}

func (m *mounter) mountNewTerminals(path string) {
	m.add(unix.SYS_MOUNT, "devpts", path, "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=620")
}
