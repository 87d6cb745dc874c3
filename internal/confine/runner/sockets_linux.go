package runner

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"picket/internal/base/home"
	"picket/internal/confine/profile"
)

// hideSockets hides every socket that a process outside the sandbox listens
// on. A read-only mount would not stop a connection, and any of them may lead
// out: an editor's, a terminal's, tmux's.
func (p *plan) hideSockets(env map[string]string) {
	// These may be served from another network namespace, which the kernel's list leaves out.
	paths := []string{
		"/run/docker.sock", "/var/run/docker.sock", "/run/podman/podman.sock", "/run/containerd/containerd.sock", "/run/dbus/system_bus_socket",
		env["SSH_AUTH_SOCK"], strings.TrimPrefix(env["DOCKER_HOST"], "unix://"), strings.TrimPrefix(env["CONTAINER_HOST"], "unix://"),
		filepath.Join(env["XDG_RUNTIME_DIR"], "bus"), filepath.Join(env["XDG_RUNTIME_DIR"], "docker.sock"),
	}
	paths = append(paths, expand("/tmp/.X11-unix", []string{"*"})...)
	own := sync.OnceValue(ownSockets)
	for path, inode := range listeners() {
		if p.Closed || !isLocalService(path) && (!p.Writes(path) || !slices.Contains(own(), inode)) {
			paths = append(paths, path)
		}
	}
	e := extent{&profile.Limit{Access: profile.Hidden}, map[string]bool{}}
	for _, path := range paths {
		t := p.paths.resolve(path)
		if filepath.IsAbs(path) && t.exists && p.paths.lstat(t.path).mode == unix.S_IFSOCK && p.access(t.path) != profile.Hidden &&
			(!home.Within(t.path, "/dev") || p.Writes(t.path)) {
			e.paths[t.path], p.isDir[t.path], p.sockets = true, false, append(p.sockets, t.path)
		}
	}
	p.limits = append(p.limits, e)
}

// isLocalService names the sockets that offer no more than an open network does.
func isLocalService(path string) bool {
	return fits([]string{".s.PGSQL.*", "mysql*.sock", "mariadb*.sock", "redis*.sock", "mongodb-*.sock", "io.systemd.Resolve"}, filepath.Base(path)) ||
		strings.HasSuffix(path, "/nscd/socket") || strings.HasPrefix(path, "/var/lib/sss/pipes/")
}

// listeners maps the paths of this network namespace's Unix sockets to their inodes.
func listeners() map[string]string {
	table, _ := os.ReadFile("/proc/thread-self/net/unix") // without /proc, no sandbox starts either
	inodes := map[string]string{}
	for line := range strings.Lines(string(table)) {
		head, path, ok := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		// Num RefCount Protocol Flags Type St Inode; state 03 is a connection.
		if fields := strings.Fields(head); ok && len(fields) == 7 && (fields[5] != "03" || fields[4] == "0002") {
			inodes["/"+path] = fields[6]
		}
	}
	return inodes
}

// ownSockets returns the inodes of the sockets that a session's own processes
// hold. Only the first process of the session's namespace sees just those.
func ownSockets() (inodes []string) {
	if os.Getpid() != 1 {
		return nil
	}
	for _, descriptor := range expand("/proc", []string{"[0-9]*", "fd", "*"}) {
		text, _ := os.Readlink(descriptor)
		if inode, ok := strings.CutPrefix(text, "socket:["); ok {
			inodes = append(inodes, strings.TrimSuffix(inode, "]"))
		}
	}
	return inodes
}
