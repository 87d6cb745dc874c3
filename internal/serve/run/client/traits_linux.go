package client

import (
	"syscall"

	"picket/internal/agent/early"
	"picket/internal/confine/handoff/shim"
)

// A command inherits from its host what it would have inherited from its caller. So each host
// serves only those who are alike in all of that, as the one that started it was.

// Rights describes what a process may do and use, given its folder in /proc. It fails for one that is
// traced or filtered, or has given up privileges: two such may differ in ways that nothing shows.
func Rights(proc string) (text string, ok bool) {
	status := shim.Lines(proc + "/status")
	for _, line := range status {
		if startsWithAny(line, "TracerPid:", "NoNewPrivs:", "Seccomp:") && line[len(line)-2:] != "\t0" {
			return "", false
		}
		if startsWithAny(line, "Uid:", "Gid:", "Groups:", "Cap", "Umask:", "Cpus_allowed_list:", "Mems_allowed_list:") {
			text += line + "\n"
		}
	}
	for _, name := range []string{"limits", "cgroup", "attr/current", "oom_score_adj"} {
		for _, line := range shim.Lines(proc + "/" + name) {
			if !hasPrefix(line, "Max open files") { // which Go changes
				text += line + "\n"
			}
		}
	}
	for _, name := range []string{"cgroup", "ipc", "mnt", "net", "pid", "time", "user", "uts"} {
		text += linkText(proc+"/ns/"+name) + "\n"
	}
	root, hasRoot := identity(proc + "/root")
	return text + root + "\n", hasRoot && len(status) > 0
}

// ownTraits adds to the rights the binary, and what only a process itself can ask for.
func ownTraits() (text string, ok bool) {
	text, ok = Rights("/proc/self")
	var cpu syscall.Rlimit
	const unlimited = ^uint64(0)
	// A host would spend the time of all its runs from one allowance.
	if !ok || syscall.Getrlimit(syscall.RLIMIT_CPU, &cpu) != nil || cpu.Cur != unlimited {
		return "", false
	}
	for _, line := range shim.Lines("/proc/self/status") {
		if hasPrefix(line, "SigIgn:") {
			text += line + "\n"
		}
	}
	const (
		ofProcess      = 1
		noChange       = 0xffffffff
		sessionKeyring = ^uintptr(2)
	)
	for _, question := range [][3]uintptr{
		{syscall.SYS_GETPRIORITY, syscall.PRIO_PROCESS},
		{syscall.SYS_SCHED_GETSCHEDULER},
		{syscall.SYS_IOPRIO_GET, ofProcess},
		{syscall.SYS_PERSONALITY, noChange},
		{syscall.SYS_PRCTL, syscall.PR_GET_SECUREBITS},
		{syscall.SYS_KEYCTL, 0, sessionKeyring},
	} {
		answer, _, _ := syscall.RawSyscall(question[0], question[1], question[2], 0)
		text += number(uint64(answer))
	}
	binary, ok := identity("/proc/self/exe")
	files := givenFileLimit()
	return text + number(files.Cur) + number(files.Max) + binary + early.Executable() + "\n", ok
}

// givenFileLimit puts back the limit that Go has raised. It does so before any exec, even one that must fail.
func givenFileLimit() (limit syscall.Rlimit) {
	_ = syscall.Exec("", nil, nil)
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // the resource exists
	return limit
}

// inheritedFiles lists the numbers, in order, of the files that a child would get.
// It fails if a request cannot carry them beside its proof.
func inheritedFiles() (numbers []int, ok bool) {
	folder, err := syscall.Open("/proc/self/fd", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, false
	}
	defer syscall.Close(folder)
	var names []string
	for {
		size, err := syscall.ReadDirent(folder, buffer[:])
		if err != nil {
			return nil, false
		}
		if size == 0 {
			break
		}
		_, _, names = syscall.ParseDirent(buffer[:size], -1, names)
	}
	for _, name := range names {
		fd := 0
		for _, digit := range name {
			fd = 10*fd + int(digit-'0')
		}
		if fileFlags(fd, syscall.F_GETFD)&syscall.FD_CLOEXEC != 0 {
			continue
		}
		if !canBePassed(fd) {
			return nil, false
		}
		numbers = append(numbers, fd)
	}
	return numbers, len(numbers) > syscall.Stderr && len(numbers) < shim.MaxFiles
}

func canBePassed(fd int) bool {
	const merePath = 0x200000 // O_PATH
	var status syscall.Stat_t
	isFolder := syscall.Fstat(fd, &status) != nil || status.Mode&syscall.S_IFMT == syscall.S_IFDIR
	return fd < shim.MaxFileNumber && !isFolder && fileFlags(fd, syscall.F_GETFL)&merePath == 0
}

func fileFlags(fd int, which uintptr) uintptr {
	flags, _, _ := syscall.RawSyscall(syscall.SYS_FCNTL, uintptr(fd), which, 0)
	return flags
}

// Peer returns the id of the process at a connection's other end, if that is this user's and can be seen.
func Peer(conn int) (pid int, ok bool) {
	peer, err := syscall.GetsockoptUcred(conn, syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	if err != nil {
		return 0, false
	}
	return int(peer.Pid), peer.Pid > 0 && int(peer.Uid) == syscall.Geteuid()
}

// OfferProof lets callers open this process's [ProofFile] again, which a start under Landlock
// has ruled out. No command of this process may still run.
func OfferProof() { _, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 1, 0) }

// buffer is kept off the stack, which would have to grow. Only one goroutine of a process asks for traits.
var buffer [4096]byte

func linkText(path string) string {
	length, _ := syscall.Readlink(path, buffer[:]) // an old kernel lacks some namespaces
	return string(buffer[:max(length, 0)])
}

func identity(path string) (text string, ok bool) {
	var status syscall.Stat_t
	err := syscall.Stat(path, &status)
	return number(status.Dev) + number(status.Ino), err == nil
}

func number(value uint64) string { return early.Number(int(value&(1<<63-1))) + " " }

func startsWithAny(line string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if hasPrefix(line, prefix) {
			return true
		}
	}
	return false
}
