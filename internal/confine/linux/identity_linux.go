package linux

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// rootsCapabilities are what root needs for ordinary work on files and processes.
const rootsCapabilities = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER |
	1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID

// dropCapabilities leaves the calling thread at most [rootsCapabilities].
func dropCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return err
	}
	kept := held[0].Permitted & rootsCapabilities
	wanted := [2]unix.CapUserData{{Effective: kept, Permitted: kept}}
	return unix.Capset(&header, &wanted[0])
}

// dropCapabilities leaves root [rootsCapabilities], and others none. No program gets any back.
func (s *script) dropCapabilities() {
	var kept uint32
	if os.Geteuid() == 0 {
		kept = rootsCapabilities
	}
	s.purpose = "give up privileges"
	s.add(unix.SYS_PRCTL, unix.PR_SET_DUMPABLE, 0) // until it executes, it holds a copy of this process's memory
	s.add(unix.SYS_PRCTL, unix.PR_SET_NO_NEW_PRIVS, 1)
	header := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	s.add(unix.SYS_CAPSET, address(s, header), address(s, &[2]unix.CapUserData{{Effective: kept, Permitted: kept}}))
}

// mapAllIDs does for root what bubblewrap does only for the user's own id, so
// that root still owns what it owned. Only a process in the parent namespace may.
func mapAllIDs(pid int, parent *userNamespace) error {
	for _, name := range []string{"uid_map", "gid_map"} {
		path := fmt.Sprintf("/proc/%d/%s", pid, name)
		if err := writeFrom(parent, path, allIDs(name)); err != nil {
			return err
		}
	}
	return nil
}

func writeFrom(n *userNamespace, path, text string) error {
	if n == nil {
		return os.WriteFile(path, []byte(text), 0)
	}
	s := n.script()
	s.purpose = "write " + path
	s.add(unix.SYS_WRITE, s.add(unix.SYS_OPENAT, unix.AT_FDCWD, path, unix.O_WRONLY), text, len(text))
	s.add(callReady)
	pid, err := s.start()
	if err == nil {
		waitFor(pid)
	}
	return err
}

func allIDs(name string) string {
	var mappings []byte
	table, _ := os.ReadFile("/proc/self/" + name) // without it, the namespace fails to start
	for line := range strings.Lines(string(table)) {
		var inside, outside, size int
		if _, err := fmt.Sscan(line, &inside, &outside, &size); err == nil {
			mappings = fmt.Appendf(mappings, "%d %d %d\n", inside, inside, size)
		}
	}
	return string(mappings)
}
