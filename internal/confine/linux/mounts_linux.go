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
