package linux

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"picket/internal/base/home"
	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
)

// scene is all that a view of the files is made from.
type scene struct {
	plan        *plan.Plan
	excludeFile string
	excludeText []byte
	nameFiles   []plan.Copy
	gpus        []string
	terminal    terminal
}

func newScene(p *plan.Plan) scene {
	sc := scene{plan: p, nameFiles: nameFiles(p), gpus: gpus("/dev")}
	sc.excludeFile, sc.excludeText = p.GitExclude()
	return sc
}

// The files that stand in for others are made in the stage. It covers the machine's /proc, which no view takes.
const (
	stage       = "/proc"
	emptyFolder = stage + "/empty"
	noteFile    = stage + "/note"
	excludeFile = stage + "/exclude"
	devFolder   = stage + "/dev"
	procFolder  = stage + "/proc"
	// sealedFile is a plain, empty file that the kernel lets nobody read, not even root.
	sealedFile = "/proc/sys/vm/drop_caches"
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

// coverSockets completes the view that the script is in.
func (s *script) coverSockets(p *plan.Plan) {
	m := newMounter(s)
	for _, socket := range p.SocketMounts() {
		m.purpose = "cover " + socket.Path
		target := m.open(unix.AT_FDCWD, socket.Path)
		// Any program's socket may go at any moment, and then needs no cover.
		m.tolerate(unix.ENOENT, func() { m.attach(sealedFile, target, readOnly) })
	}
}

// mountScene leaves out the sockets. It needs a mount namespace of the script's
// own, and the PID namespace that the view is to show.
func (s *script) mountScene(sc scene) {
	m := newMounter(s)
	const callsPerMount = 9
	s.calls = slices.Grow(s.calls, callsPerMount*(len(sc.plan.Mounts)+len(sc.plan.Pins)))
	m.begin(sc.plan)
	var inDev []plan.Mount
	frozen := m.newFreezer(sc.plan)
	for _, mount := range sc.plan.FileMounts() {
		frozen.freezeBefore(mount.Path)
		if home.Within(mount.Path, "/dev") {
			inDev = append(inDev, mount)
		} else if mount.Path != "/" {
			m.mount(mount)
		}
	}
	frozen.freezeRest()
	m.mountProc()
	m.mountDev(sc)
	for _, mount := range inDev {
		m.mount(mount)
	}
	for i, shown := range slices.Concat(sc.plan.Copies, sc.nameFiles) {
		standIn := fmt.Sprint(stage, "/copy-", i)
		m.write(standIn, shown.Text)
		m.bind(standIn, shown.Path, readOnly)
	}
	if sc.excludeFile != "" {
		m.write(excludeFile, string(sc.excludeText))
		m.bind(excludeFile, sc.excludeFile, readOnly)
	}
	m.purpose = "enter the sandbox's files"
	m.add(unix.SYS_FCHDIR, m.root)
	m.add(unix.SYS_PIVOT_ROOT, ".", ".")
	m.add(unix.SYS_UMOUNT2, ".", unix.MNT_DETACH)
}

func (m *mounter) begin(p *plan.Plan) {
	m.purpose = "mount the sandbox's files, which takes Linux 5.12"
	m.add(unix.SYS_UMASK, 0)
	m.add(unix.SYS_MOUNT, 0, "/", 0, unix.MS_REC|unix.MS_SLAVE)
	machine := m.open(unix.AT_FDCWD, "/")
	m.root = m.copyTree(machine, readOnly)
	var writableRoot register
	if p.Access("/") == profile.Writable {
		writableRoot = m.copyTree(machine, writable)
	}
	m.add(unix.SYS_MOVE_MOUNT, cmp.Or(writableRoot, m.root), "", machine, "", betweenFiles)
	if writableRoot != 0 {
		// The pins need a copy of the files that is covered.
		m.add(unix.SYS_MOVE_MOUNT, m.root, "", m.open(writableRoot, "proc"), "", betweenFiles)
	}
	m.makeStage()
	// A mount point cannot be renamed even while another mount covers it. These are
	// all covered by the writable folder around them, so files still move in and out.
	for _, folder := range slices.Backward(p.Pins) {
		m.bind(emptyFolder, folder, 0)
	}
	m.root = cmp.Or(writableRoot, m.root)
}

func (m *mounter) makeStage() {
	m.mountNewTmpfs(stage)
	m.makeFolder(emptyFolder)
	m.write(noteFile, plan.HiddenNote)
	m.purpose = "mount a /proc for the sandbox"
	m.makeFolder(procFolder)
	m.mountNewProc(procFolder)
}

func (m *mounter) mount(mount plan.Mount) {
	m.makeMountPoint(mount)
	switch {
	case mount.Copy != "":
		m.bind(mount.Copy, mount.Path, writable)
	case mount.Access == profile.Writable:
		m.bind(mount.Path, mount.Path, writable)
	case mount.Access == profile.ReadOnly:
		m.bind(mount.Path, mount.Path, readOnly)
	case mount.Dir:
		standIn := fmt.Sprint(stage, "/", len(m.hiddenFolders))
		m.hiddenFolders[mount.Path] = standIn
		m.makeFolder(standIn)
		m.bind(standIn, mount.Path, readOnly)
	case mount.ShowsNote:
		m.bind(noteFile, mount.Path, readOnly)
	default:
		m.bind(stage+sealedFile, mount.Path, readOnly)
	}
}

// makeMountPoint makes room for what is excepted from a hidden folder.
func (m *mounter) makeMountPoint(mount plan.Mount) {
	for folder := filepath.Dir(mount.Path); folder != "/"; folder = filepath.Dir(folder) {
		standIn, isHidden := m.hiddenFolders[folder]
		if !isHidden {
			continue
		}
		point := standIn + strings.TrimPrefix(mount.Path, folder)
		if mount.Dir {
			m.makeFolder(point)
		} else {
			m.write(point, "")
		}
		return
	}
}

func (m *mounter) mountProc() {
	m.bind(procFolder, "/proc", writable)
	for _, path := range kernelSettings() {
		m.bind(stage+path, path, readOnly)
	}
}

// kernelSettings lists what to keep read-only in /proc. Root needs no capability to change those.
func kernelSettings() (paths []string) {
	if os.Geteuid() != 0 {
		return nil
	}
	for _, path := range []string{"/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus"} {
		if _, err := os.Lstat(path); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// mountOwn covers what a copy of a view would share with the other copies.
func (s *script) mountOwn() {
	m := newMounter(s)
	m.purpose = "mount a /proc for the sandbox"
	m.mountNewProc("/proc")
	for _, path := range kernelSettings() {
		m.attach(path, m.open(unix.AT_FDCWD, path), readOnly)
	}
	m.purpose = "mount a /dev for the sandbox"
	m.mountNewTmpfs("/dev/shm")
	m.mountNewTerminals("/dev/pts")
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

func (m *mounter) mountDev(sc scene) {
	m.purpose = "mount a /dev for the sandbox"
	m.makeFolder(devFolder + "/shm")
	m.makeFolder(devFolder + "/pts")
	m.mountNewTerminals(devFolder + "/pts")
	for name, text := range devLinks {
		m.add(unix.SYS_SYMLINKAT, text, unix.AT_FDCWD, devFolder+"/"+name)
	}
	// Later commands share this /dev, so none may change its links.
	m.bind(devFolder, "/dev", readOnly)
	m.bind(devFolder+"/shm", "/dev/shm", 0)
	m.bind(devFolder+"/pts", "/dev/pts", 0)
	m.hiddenFolders["/dev"] = devFolder
	for _, device := range slices.Concat(plainDevices, sc.gpus) {
		m.mountDevice(device, device)
	}
	if sc.terminal.path != "" {
		m.mountDevice(sc.terminal.path, "/dev/console") // so that the terminal has a name
	}
}

var (
	plainDevices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

	devLinks = map[string]string{
		"fd":     "/proc/self/fd",
		"stdin":  "/proc/self/fd/0",
		"stdout": "/proc/self/fd/1",
		"stderr": "/proc/self/fd/2",
		"ptmx":   "pts/ptmx",
	}
)

func (m *mounter) mountDevice(device, path string) {
	m.makeMountPoint(plan.Mount{Path: path})
	m.bind(device, path, usableAsDevice)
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
