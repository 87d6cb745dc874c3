package undo

import (
	"io"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"picket/internal/base/home"
	"picket/internal/confine/gitrepo"
	"picket/internal/undo/vault"
)

// What a build leaves behind is saved like all else, since a name proves little. But nobody
// wants to hear that the next build has replaced it.

var builtPaths = []string{
	"**/{dist,build,_build,target,obj,cmake-build-*,.output,*.egg-info}/**",
	"**/{coverage,htmlcov,.nyc_output,test-results,playwright-report,.cache,.vite}/**",
	"**/bin/{Debug,Release}/**",
	"**/out/**/*.{js,d.ts,css,html}",
	"**/*.{o,a,d,so,dylib,dll,exe,class,jar,pyc,beam,js.map,css.map,tsbuildinfo,aux,log,pid,swp}",
	"**/{.coverage,coverage.out,coverage.xml,.eslintcache,.DS_Store}",
}

// The first bytes of a compiled program, on Linux and on macOS.
var programMarks = []string{"\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe"}

// withoutBuilt drops the versions that look built, if git ignores them too or there is no repository to ask.
func (s *Session) withoutBuilt(versions []version) []version {
	built := map[string]bool{}
	inTree := map[string][]string{}
	treeOf := treeFinder()
	for _, v := range versions {
		if s.project.looksBuilt(v) {
			built[v.path] = true
			inTree[treeOf(v.path)] = append(inTree[treeOf(v.path)], v.path)
		}
	}
	for tree, paths := range inTree {
		repo := gitrepo.Find(tree)
		if repo == nil {
			continue
		}
		ignored := s.git.Ignored(repo, paths...)
		for _, path := range paths {
			built[path] = ignored[path]
		}
	}
	return slices.DeleteFunc(versions, func(v version) bool { return built[v.path] })
}

// treeFinder returns a function that finds the work tree around a path, once for each folder.
func treeFinder() func(path string) string {
	trees := map[string]string{}
	return func(path string) string {
		folder := filepath.Dir(path)
		if trees[folder] == "" {
			trees[folder] = home.Project(folder)
		}
		return trees[folder]
	}
}

// isBuiltAndSaved holds for a folder if it does for all in it.
func (p *Project) isBuiltAndSaved(v version) bool {
	if v.Kind != vault.Folder {
		return v.Kind == vault.Skipped || v.Saved && p.looksBuilt(v)
	}
	listing, _, err := p.vault.Listing(v.path)
	if err != nil || listing.Partial {
		return false
	}
	for name, entry := range listing.Entries {
		if !p.isBuiltAndSaved(version{filepath.Join(v.path, name), entry}) {
			return false
		}
	}
	return true
}

func (p *Project) looksBuilt(v version) bool {
	if !home.Within(v.path, p.root) {
		return false
	}
	matches := func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, p.relative(v.path)) }
	return slices.ContainsFunc(builtPaths, matches) || p.isProgram(v)
}

func (p *Project) isProgram(v version) bool {
	if !v.Saved || v.Mode&0o100 == 0 {
		return false
	}
	var start firstBytes
	_ = p.vault.WriteTo(&start, v.Entry) // it is cut short on purpose
	return slices.Contains(programMarks, string(start[:]))
}

// firstBytes keeps the start of the first write, and refuses the rest.
type firstBytes [4]byte

func (f *firstBytes) Write(data []byte) (int, error) { return copy(f[:], data), io.ErrShortWrite }
