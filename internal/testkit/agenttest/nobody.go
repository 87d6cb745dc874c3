package agenttest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// nobody is the ordinary user, and group, of a test that root runs.
const nobody = 65534

// poolOfNobody returns a pool that the user nobody can enter.
func (w *World) poolOfNobody(h host) string {
	w.t.Helper()
	probe := exec.Command(filepath.Join(h.tools, "bin", "node"), "--version")
	probe.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if err := probe.Run(); err != nil {
		w.lacks(err, "run make tools, with PICKET_TOOLS naming a folder that every user can read")
	}
	pool := h.pool + "-nobody"
	w.must(makePool(pool, 0o711))
	for _, cache := range []string{"jiti", "node"} {
		w.must(os.MkdirAll(filepath.Join(pool, cache), 0o700))
		w.must(os.Lchown(filepath.Join(pool, cache), nobody, nobody))
	}
	return pool
}

// handOver gives a path in the world, and the folders above it, to the world's user.
func (w *World) handOver(path string) {
	w.t.Helper()
	for ; w.asNobody && strings.HasPrefix(path, w.Root); path = filepath.Dir(path) {
		w.must(os.Lchown(path, nobody, nobody))
	}
}
