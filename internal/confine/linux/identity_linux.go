package linux

import (
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// rootsCapabilities are what root needs for ordinary work on files and processes.
var rootsCapabilities = []struct {
	name   string
	number uint
}{
	{"CAP_CHOWN", unix.CAP_CHOWN},
	{"CAP_DAC_OVERRIDE", unix.CAP_DAC_OVERRIDE},
	{"CAP_FOWNER", unix.CAP_FOWNER},
	{"CAP_SETUID", unix.CAP_SETUID},
	{"CAP_SETGID", unix.CAP_SETGID},
}

// dropCapabilities leaves the calling thread at most [rootsCapabilities].
func dropCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return err
	}
	var kept uint32
	for _, capability := range rootsCapabilities {
		kept |= held[0].Permitted & (1 << capability.number)
	}
	wanted := [2]unix.CapUserData{{Effective: kept, Permitted: kept}}
	return unix.Capset(&header, &wanted[0])
}

// inUserNamespace starts a process in a new user namespace, and in the others that the flags name.
func inUserNamespace(flags uintptr) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:                 unix.CLONE_NEWUSER | flags,
		UidMappings:                idMappings("uid_map", os.Geteuid()),
		GidMappings:                idMappings("gid_map", os.Getegid()),
		GidMappingsEnableSetgroups: os.Geteuid() == 0,
	}
}

// idMappings takes ids into a new user namespace unchanged: the user's own, or
// for root all of them, so that root still owns what it owned.
func idMappings(file string, own int) []syscall.SysProcIDMap {
	if os.Geteuid() == 0 {
		return allIDs(file)
	}
	return []syscall.SysProcIDMap{{ContainerID: own, HostID: own, Size: 1}}
}

func allIDs(file string) []syscall.SysProcIDMap {
	var mappings []syscall.SysProcIDMap
	table, _ := os.ReadFile("/proc/self/" + file) // without it, the namespace fails to start
	for line := range strings.Lines(string(table)) {
		var inside, outside, size int
		if _, err := fmt.Sscan(line, &inside, &outside, &size); err == nil {
			mappings = append(mappings, syscall.SysProcIDMap{ContainerID: inside, HostID: inside, Size: size})
		}
	}
	return mappings
}

// mapAllIDs does for root what bubblewrap does only for the user's own id. If
// it fails, so does bubblewrap.
func mapAllIDs(pid int) {
	for _, file := range []string{"uid_map", "gid_map"} {
		var table []byte
		for _, ids := range allIDs(file) {
			table = fmt.Appendf(table, "%d %d %d\n", ids.ContainerID, ids.HostID, ids.Size)
		}
		_ = os.WriteFile(fmt.Sprintf("/proc/%d/%s", pid, file), table, 0)
	}
}
