package agenttest

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
)

// A host is what all worlds on this machine share.
type host struct {
	checkout string
	tools    string
	// pool holds the worlds, the built binary and the compile caches.
	pool string
}

var findHost = sync.OnceValues(func() (host, error) {
	var h host
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return h, fmt.Errorf("find the checkout: %w", err)
	}
	h.checkout = filepath.Dir(string(module))
	h.tools = cmp.Or(os.Getenv("PICKET_TOOLS"), filepath.Join(h.checkout, ".tools"))
	temp, err := filepath.EvalSymlinks(os.TempDir())
	if err != nil {
		return h, err
	}
	h.pool = filepath.Join(temp, "agenttest-"+strconv.Itoa(os.Getuid()))
	return h, makePool(h.pool, 0o700)
})

func makePool(path string, mode fs.FileMode) error {
	if err := os.MkdirAll(path, mode); err != nil {
		return err
	}
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); !ok || !info.IsDir() || int(owner.Uid) != os.Getuid() {
		return fmt.Errorf("%s is not a folder of this user; set TMPDIR to another place", path)
	}
	return nil
}

// lock takes an exclusive lock, which lasts until the file is closed.
func lock(path string, flags int) (*os.File, error) {
	file, err := os.OpenFile(path+".lock", os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|flags); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// claimFolder locks the first free numbered folder in the pool. Worlds reuse
// paths because Pi caches compiled extensions by path, and compiling costs more
// than the rest of a launch.
func (h host) claimFolder() (string, *os.File, error) {
	for n := 0; ; n++ {
		folder := filepath.Join(h.pool, strconv.Itoa(n))
		claim, err := lock(folder, syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return folder, claim, err
		}
	}
}

// buildPicket builds the checkout's binary, once per process. Its path is fixed
// per checkout, so that the go command skips the link when nothing changed.
var buildPicket = sync.OnceValues(func() (string, error) {
	h, err := findHost()
	if err != nil {
		return "", err
	}
	// Reading the folders tells go test's cache that results depend on them.
	for _, folder := range []string{"cmd", "internal", "pi"} {
		visit := func(_ string, _ fs.DirEntry, err error) error { return err }
		err := filepath.WalkDir(filepath.Join(h.checkout, folder), visit)
		if err != nil {
			return "", err
		}
	}
	binary := filepath.Join(h.pool, fmt.Sprintf("picket-%.6x", sha256.Sum256([]byte(h.checkout))))
	building, err := lock(binary, 0)
	if err != nil {
		return "", err
	}
	defer building.Close()
	steps := [][]string{
		{"go", "run", "./tools/bundle", "-check"},
		{"go", "build", "-o", binary + ".built", "./cmd/picket"},
		// The go command touches an up-to-date output, which the daemons of other test
		// processes would take for an upgrade. install -C leaves an equal copy alone.
		{"install", "-C", binary + ".built", binary},
	}
	for _, argv := range steps {
		step := exec.Command(argv[0], argv[1:]...)
		step.Dir = h.checkout
		if output, err := step.CombinedOutput(); err != nil {
			return "", fmt.Errorf("build picket: %w\n%s", err, output)
		}
	}
	return binary, nil
})
