package plan

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"picket/internal/confine/profile"
)

// GitExclude returns the repository's exclude file, and what the command is to
// see in it: the hidden files and dotenv files too, so that git add -A passes
// over them. It returns no file if there is nothing to add, or no safe way to.
func (p *Plan) GitExclude() (file string, text []byte) {
	if p.Repo == nil {
		return "", nil
	}
	added := p.layout.excluded
	if added == nil {
		return "", nil
	}
	t := p.paths.resolve(filepath.Join(p.Repo.Common, "info", "exclude"))
	if len(t.links) > 0 || t.dir || p.Access(t.path) == profile.Hidden {
		return "", nil
	}
	if !t.exists {
		if err := createEmpty(t.path); err != nil {
			return "", nil
		}
	}
	own, err := readPlainFile(t.path)
	if err != nil {
		return "", nil
	}
	return t.path, slices.Concat(own, added, []byte("\n"))
}

func (p *Plan) hiddenAsPatterns() []byte {
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	var paths []string
	for _, m := range p.Mounts {
		if m.Access == profile.Hidden {
			paths = append(paths, m.Path)
		}
	}
	// The work trees share one exclude file, so each line holds in all of them.
	var lines []byte
	for _, path := range append(paths, sortedSet(p.layout.keptFromGit)...) {
		if tree := p.worktreeOf(path); tree != "" {
			lines = fmt.Appendf(lines, "\n/%s", escape.Replace(strings.TrimPrefix(path, tree+"/")))
		}
	}
	return lines
}

// globsKeptFromGit join the limits' search of the project.
func (p *Plan) globsKeptFromGit() (globs []deepGlob) {
	if p.KeptFromGit == nil || p.Repo == nil {
		return nil
	}
	for _, glob := range p.KeptFromGit.Paths {
		if head, tail := splitAtAnyDepth(glob.Rest); tail != nil && len(head) == 0 {
			if glob.Base == "/" {
				glob.Base = p.Project
			}
			globs = append(globs, deepGlob{extent{Limit: p.KeptFromGit}, glob, tail})
		}
	}
	return globs
}

func (p *Plan) keepFromGit(path string) {
	if !p.paths.resolve(path).dir && !p.KeptFromGit.Excepts(path) {
		p.layout.keptFromGit = append(p.layout.keptFromGit, path)
	}
}

func createEmpty(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	return file.Close()
}

// maxPlainFile is how much of a file [readPlainFile] returns.
const maxPlainFile = 1 << 20

func readPlainFile(path string) ([]byte, error) {
	file, err := OpenPlainFile(path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxPlainFile))
}

// OpenPlainFile follows no symlink and waits on no pipe, whatever a running
// command swaps in meanwhile.
func OpenPlainFile(path string, flags int) (*os.File, error) {
	fd, err := openWithoutSymlinks(path, flags|unix.O_NONBLOCK|unix.O_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), path)
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, fs.ErrInvalid
	}
	return file, nil
}
