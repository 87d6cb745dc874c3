package linux

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"picket/internal/confine/plan"
)

// foreignSockets lists every socket that a process outside the sandbox listens
// on. A read-only mount would not stop a connection, and any of them may lead
// out: an editor's, a terminal's, tmux's. sessionProc is the session's own /proc, if it has one.
func foreignSockets(p *plan.Plan, sessionProc *os.File) []string {
	paths := wellKnownSockets(p.Command.Env)
	if p.Closed || p.Filtered() {
		paths = append(paths, wellKnownNameServices...)
	}
	sessionInodes := sync.OnceValue(func() []string { return sessionSockets(sessionProc) })
	staysOpen := func(path, inode string) bool {
		if isLocalService(p, path) {
			return true
		}
		return p.Writes(path) && slices.Contains(sessionInodes(), inode)
	}
	for path, inode := range listeners() {
		if p.Closed || !staysOpen(path, inode) {
			paths = append(paths, path)
		}
	}
	return paths
}

// wellKnownSockets may be served from another network namespace, which the kernel's list leaves out.
func wellKnownSockets(env map[string]string) []string {
	paths := []string{
		"/run/docker.sock",
		"/var/run/docker.sock",
		"/run/podman/podman.sock",
		"/run/containerd/containerd.sock",
		"/run/dbus/system_bus_socket",
		env["SSH_AUTH_SOCK"],
		strings.TrimPrefix(env["DOCKER_HOST"], "unix://"),
		strings.TrimPrefix(env["CONTAINER_HOST"], "unix://"),
		filepath.Join(env["XDG_RUNTIME_DIR"], "bus"),
		filepath.Join(env["XDG_RUNTIME_DIR"], "docker.sock"),
	}
	return append(paths, plan.Expand("/tmp/.X11-unix", "*")...)
}

var (
	databaseSockets = []string{".s.PGSQL.*", "mysql*.sock", "mariadb*.sock", "redis*.sock", "mongodb-*.sock"}

	wellKnownNameServices = []string{
		"/var/run/nscd/socket", "/run/systemd/resolve/io.systemd.Resolve", "/run/avahi-daemon/socket",
	}
)

// isLocalService names the sockets that offer no more than the command's network does, unless that is closed.
func isLocalService(p *plan.Plan, path string) bool {
	if isNameService(path) {
		return !p.Filtered() // it would send any name out
	}
	return plan.MatchesAny(databaseSockets, filepath.Base(path))
}

func isNameService(path string) bool {
	isCache := strings.HasSuffix(path, "/nscd/socket") || strings.HasPrefix(path, "/var/lib/sss/pipes/")
	return isCache || filepath.Base(path) == "io.systemd.Resolve"
}

// listeners maps the paths of this network namespace's Unix sockets to their inodes.
func listeners() map[string]string {
	// The columns before the path: Num RefCount Protocol Flags Type St Inode.
	const typeColumn, stateColumn, inodeColumn, columns = 4, 5, 6, 7
	const datagram, connected = "0002", "03"

	table, _ := os.ReadFile("/proc/thread-self/net/unix") // without /proc, no sandbox starts either
	inodes := map[string]string{}
	for line := range strings.Lines(string(table)) {
		head, path, hasPath := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		fields := strings.Fields(head)
		isUnnamed := !hasPath || strings.HasPrefix(path, "proc/self/fd/") // only its maker can follow that
		if isUnnamed || len(fields) != columns {
			continue
		}
		if fields[stateColumn] != connected || fields[typeColumn] == datagram {
			inodes["/"+path] = fields[inodeColumn]
		}
	}
	return inodes
}

// sessionSockets returns the inodes of the sockets that a session's own processes hold.
func sessionSockets(proc *os.File) []string {
	if proc == nil {
		return nil
	}
	var inodes []string
	for _, descriptor := range plan.Expand(fmt.Sprint("/proc/self/fd/", proc.Fd()), "[0-9]*", "fd", "*") {
		text, _ := os.Readlink(descriptor)
		if inode, ok := strings.CutPrefix(text, "socket:["); ok {
			inodes = append(inodes, strings.TrimSuffix(inode, "]"))
		}
	}
	return inodes
}
