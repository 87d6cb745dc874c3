package profile

import (
	"os"
	"path/filepath"

	"picket/internal/base/home"
)

// Program finds a program on a PATH, passing over those that a confined command
// could have put there. shadowed says that a shell would find one of those first.
func (p *Profile) Program(name, searchPath string) (path string, shadowed bool) {
	for _, dir := range filepath.SplitList(searchPath) {
		candidate := filepath.Join(dir, name)
		if !filepath.IsAbs(dir) {
			candidate = filepath.Join(p.Project, candidate)
		}
		isShim := p.IndexDir != "" && home.Within(candidate, p.IndexDir)
		if isShim || !isExecutable(candidate) {
			continue
		}
		target, err := filepath.EvalSymlinks(candidate)
		if err == nil && !p.mayBePlanted(candidate) && !p.mayBePlanted(target) {
			return candidate, shadowed
		}
		shadowed = true
	}
	return "", shadowed
}

func (p *Profile) mayBePlanted(path string) bool {
	if home.Within(path, p.Project) {
		return true
	}
	return p.Writes(path) && !p.Protects(path)
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && info.Mode()&0o111 != 0
}
