package plan

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"picket/internal/base/home"
	"picket/internal/confine/gitrepo"
)

// No mount can be removed or moved. So a command that visibly does that to a folder gets none on
// the nested repositories in it. What is there afterwards is swept, except for the untouched files.

// released is a nested repository whose settings and hooks one command may change.
type released struct {
	dotGit string
	repo   *gitrepo.Repo // nil if it stays protected, as a submodule's does
}

// removes reports whether a path lies in a folder that the command may take away.
func (p *Plan) removes(path string) bool {
	return slices.ContainsFunc(p.Removed, func(folder string) bool {
		return home.Within(path, folder) && !p.meetsOwnRepository(folder)
	})
}

// meetsOwnRepository also counts a .git that a command has broken, and could mend with remotes of its choice.
func (p *Plan) meetsOwnRepository(folder string) bool {
	if home.Within(folder, p.Project+"/.git") {
		return true
	}
	return p.Repo != nil && (home.Within(folder, p.Repo.Common) || home.Within(p.Repo.Common, folder))
}

// mayRelease spares a command that removes an ordinary folder a layout of its own.
func (p *Plan) mayRelease(found []string) bool {
	return len(p.Removed) > 0 && slices.ContainsFunc(found, func(path string) bool {
		return strings.HasSuffix(path, "/.git") && p.removes(path)
	})
}

func (p *Plan) releaseRemoved() {
	if !p.mayRelease(p.index.Found) {
		return
	}
	p.layout.volatile = true
	p.layout.untouched = originals{}
	freed := map[string]bool{}
	for _, dotGit := range p.index.Found {
		for _, path := range p.release(dotGit) {
			freed[path] = true
		}
	}
	for _, e := range p.extents {
		if e.YieldsToRemoval {
			for path := range freed {
				delete(e.paths, path)
			}
		}
	}
	p.Watches = slices.DeleteFunc(p.Watches, func(w Watch) bool { return freed[w.Path] })
}

// release returns the paths to leave unprotected for a .git that is removed, or whose repository is.
func (p *Plan) release(dotGit string) (paths []string) {
	if filepath.Base(dotGit) != ".git" {
		return nil
	}
	if p.removes(dotGit) {
		paths = codePaths(dotGit, dotGit)
	}
	repo := followDotGit(p.paths, dotGit).repo
	if repo != nil && p.removes(repo.Common) {
		paths = append(paths, codePaths(repo.Dir, repo.Common)...)
		p.layout.untouched.addRepository(repo)
	} else {
		repo = nil
	}
	if paths != nil {
		p.layout.released = append(p.layout.released, released{dotGit, repo})
	}
	return paths
}

// codePaths are those that tell git which code to run.
func codePaths(dir, common string) []string {
	return []string{common + "/config", common + "/hooks", dir + "/commondir", dir + "/config.worktree"}
}

// releasedWatches are for whoever sweeps in a dead runner's place, and cannot know what was there before.
func (p *Plan) releasedWatches() (watches []Watch) {
	for _, r := range p.layout.released {
		if r.repo != nil {
			watches = append(watches, Watch{Path: r.repo.Common, Git: p.git.Program})
		}
	}
	return watches
}

// sweepReleased goes by name, since the search does not take these for new.
func (p *Plan) sweepReleased() (notes []string) {
	for _, r := range p.layout.released {
		if r.repo != nil && isInPlace(r.repo.Common) {
			// This also opens a folder that the command has locked.
			notes = append(notes, Sweep([]Watch{{Path: r.repo.Common + "/commondir"}})...)
			notes = append(notes, p.sweepRepository(r.repo)...)
		}
		if isInPlace(parentOf(r.dotGit)) {
			notes = append(notes, p.sweepNested(r.dotGit)...)
		}
	}
	return notes
}

// isInPlace reports whether a folder may still be there, with no symlink on the way.
func isInPlace(folder string) bool {
	t := resolver{}.resolve(folder)
	return t.dir && t.links == nil
}

// fileVersion differs once a file is written, renamed or linked. A move of its folder leaves it the same.
type fileVersion struct {
	name    string
	inode   uint64
	changed int64
	mode    uint32
	text    string // or a symlink's; the clock alone is too coarse
}

func versionOf(path string) (version fileVersion, ok bool) {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return version, false
	}
	text, err := os.Readlink(path)
	if err != nil {
		var content []byte
		content, err = readPlainFile(path)
		text = string(content)
	}
	return fileVersion{filepath.Base(path), stat.Ino, stat.Ctim.Nano(), modeOf(&stat), text}, err == nil
}

// originals holds the settings and hooks of released repositories, each with the path that it had.
type originals map[fileVersion]string

func (o originals) addRepository(repo *gitrepo.Repo) {
	paths := codePaths(repo.Dir, repo.Common)
	for _, hook := range List(repo.Common + "/hooks") {
		if !neverRuns(hook.Name()) {
			paths = append(paths, repo.Common+"/hooks/"+hook.Name())
		}
	}
	for _, path := range paths {
		if version, ok := versionOf(path); ok {
			o[version] = path
		}
	}
}

// holds reports whether a file is as it was before the command, and still means the same.
func (o originals) holds(path string) bool {
	if len(o) == 0 {
		return false
	}
	version, _ := versionOf(path)
	before, isSame := o[version]
	text := version.text
	if filepath.Base(parentOf(path)) == "hooks" {
		text = strings.TrimPrefix(text, "../../") // a link into the work tree, which moves along
	}
	return isSame && (before == path || !strings.Contains(text, "../"))
}
