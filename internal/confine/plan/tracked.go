package plan

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/home"
	"picket/internal/confine/gitrepo"
	"picket/internal/confine/profile"
)

// fitToTracked fits what is hidden in the project to what git tracks, so that
// git neither sees a change that is none nor commits one.
func (p *Plan) fitToTracked() error {
	hidden := p.hiddenInProject()
	if hidden == nil {
		return nil
	}
	p.layout.hidden = hidden
	p.refreshTracked(hidden)
	for _, e := range p.extents {
		if e.Access != profile.Hidden {
			continue
		}
		for _, path := range hidden {
			if !e.paths[path] {
				continue
			}
			if e.SparesTracked && p.index.Tracked[path] != "" {
				delete(e.paths, path)
			} else if p.isDir[path] && p.holdsTracked(path) {
				if err := p.hideEachFile(e, path); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (p *Plan) hiddenInProject() []string {
	var hidden []string
	for _, e := range p.extents {
		if e.Access != profile.Hidden {
			continue
		}
		for path, named := range e.paths {
			tree := p.treeOf(path)
			if named && tree != "" && tree != path {
				hidden = append(hidden, path)
			}
		}
	}
	return sortedSet(hidden)
}

func (p *Plan) holdsTracked(folder string) bool {
	for file := range p.index.Tracked {
		if home.Within(file, folder) {
			return true
		}
	}
	return false
}

// refreshTracked counts a file that was once untracked as tracked only when git
// holds its very content: a command can add any name to git's index.
func (p *Plan) refreshTracked(hidden []string) {
	x := p.index
	stamps := p.stampIndexes()
	key := fmt.Sprintf("%s %x", stamps, sha256.Sum256([]byte(strings.Join(hidden, "\x00"))))
	if stamps != "" && key == x.TrackedKey {
		return
	}
	x.TrackedKey = key
	x.changed = true
	p.askWhatIsTracked(hidden)
	for _, path := range x.Untracked {
		id := x.Tracked[path]
		if id != "" && id != p.contentID(path) {
			delete(x.Tracked, path)
		}
	}
	x.Untracked = slices.DeleteFunc(slices.Clone(hidden), func(path string) bool { return x.Tracked[path] != "" })
}

// stampIndexes changes whenever git's index does, in any of the trees. It is empty if that is not sure.
func (p *Plan) stampIndexes() string {
	var indexes []string
	for _, tree := range p.trees {
		if repo := gitrepo.Around(tree); repo != nil {
			indexes = append(indexes, filepath.Join(repo.Dir, "index"))
		}
	}
	if indexes == nil {
		return "no repository"
	}
	return StampsKey(indexes...)
}

func (p *Plan) contentID(file string) string {
	repo := gitrepo.Around(p.treeOf(file))
	if repo == nil {
		return ""
	}
	return p.git.ContentID(repo, file)
}

// askWhatIsTracked leaves all hidden if git gives no answer.
func (p *Plan) askWhatIsTracked(hidden []string) {
	tracked, answered := p.git.TrackedAmong(p.trees, hidden)
	wanted := extent{paths: map[string]bool{}}
	for _, path := range answered {
		wanted.paths[path] = true
	}
	p.index.NotInGit = sortedSet(slices.DeleteFunc(answered, func(path string) bool { return tracked[path] != "" }))
	p.index.Tracked = map[string]string{}
	for path, id := range tracked {
		if wanted.covers(path) {
			p.index.Tracked[path] = id
		}
	}
}

// hideEachFile hides a folder file by file. Git would take an empty one for a deletion.
func (p *Plan) hideEachFile(e extent, folder string) error {
	delete(e.paths, folder)
	p.layout.volatile = true
	return filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		named, listed := e.paths[path]
		if listed && !named && entry.IsDir() {
			return fs.SkipDir
		}
		if err == nil && entry.Type().IsRegular() && !e.Excepts(path) {
			p.mark(e, target{path: path}, true)
		}
		return err
	})
}
