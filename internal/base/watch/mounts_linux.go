package watch

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// Mounts is the table of mounts that a process sees. It outlasts the process.
type Mounts struct {
	fd int // no os.File, since Go's poller would use its events up
}

// OpenMounts takes the process's id.
func OpenMounts(pid int) (*Mounts, error) {
	fd, err := unix.Open(fmt.Sprintf("/proc/%d/mountinfo", pid), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot open the table of mounts: %w", err)
	}
	return &Mounts{fd}, nil
}

// Changed reports whether the table may have changed since it was opened, or last asked.
func (m *Mounts) Changed() bool {
	ready, err := unix.Poll([]unix.PollFd{{Fd: int32(m.fd), Events: unix.POLLPRI}}, 0)
	return err != nil || ready > 0
}

// Close lets go of the table's namespace.
func (m *Mounts) Close() { unix.Close(m.fd) }
