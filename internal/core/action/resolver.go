package action

import (
	"cmp"
	"path"
	"strings"
	"unique"
)

// Resolver resolves paths for one call, asking the file system about each once.
type Resolver struct {
	Env
	// Links holds the targets of the symlinks that the command has made so far.
	Links map[string]string
	// Temps holds what mktemp has returned so far.
	Temps map[string]bool
	// NewTrees holds the worktrees that the command has added so far.
	NewTrees []string

	seen   map[string]entry
	bases  map[unique.Handle[[2]string]][]string
	home   homeFolder
	walked int // folders listed to see what a filtered search would find
}

type entry struct {
	link   string
	exists bool
}

const maxLinks = 40 // the kernel follows no more

func (r *Resolver) lookup(name string) entry {
	if e, ok := r.seen[name]; ok {
		return e
	}
	var e entry
	e.link, e.exists = r.Files.Link(name)
	if r.seen == nil {
		r.seen = make(map[string]entry, 48)
	}
	r.seen[name] = e
	return e
}

// Real resolves an absolute path as the kernel would. What does not exist yet
// is taken by its name.
func (r *Resolver) Real(name string) string {
	if len(name) > MaxPath {
		name = path.Clean(name)
	}
	if len(name) > MaxPath {
		return name
	}
	done := ""
	missing := 0 // how many of the last components of done do not exist
	hops := 0
	for rest := name; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		switch part {
		case "", ".":
			continue
		case "..":
			done = done[:max(0, strings.LastIndexByte(done, '/'))]
			missing = max(0, missing-1)
			continue
		}
		next := extend(done, part, name)
		e := entry{link: r.Links[next]}
		if e.link == "" && missing == 0 && next != "/proc" { // there "self" would be Picket
			e = r.lookup(next)
		}
		if part == "root" && path.Dir(done) == "/proc" {
			e.link = "/"
		}
		if e.link != "" && hops < maxLinks {
			hops++
			rest = e.link + "/" + rest
			if path.IsAbs(e.link) {
				done = ""
				missing = 0
			}
			continue
		}
		done = next
		if !e.exists {
			missing++
		}
	}
	return cmp.Or(done, "/")
}

// extend returns dir/part. Usually whole begins with that, which saves a copy.
func extend(dir, part, whole string) string {
	end := len(dir) + 1 + len(part)
	fits := end <= len(whole) && whole[len(dir)] == '/'
	if fits && whole[:len(dir)] == dir && whole[len(dir)+1:end] == part {
		return whole[:end]
	}
	return dir + "/" + part
}

// RealEntry is like [Resolver.Real] but leaves a final symlink alone, as rm and mv do.
func (r *Resolver) RealEntry(name string) string {
	dir, base := path.Split(name)
	if base == "" || base == "." || base == ".." {
		return r.Real(name)
	}
	return path.Join(r.Real(dir), base)
}

// Exists reports whether the path leads to a file or a folder.
func (r *Resolver) Exists(name string) bool {
	_, err := r.Files.Stat(name)
	return err == nil
}

// IsFolder reports whether the path leads to a folder.
func (r *Resolver) IsFolder(name string) bool {
	info, err := r.Files.Stat(name)
	return err == nil && info.IsDir()
}

// Within reports whether name is the folder or lies in it.
func (r *Resolver) Within(name, folder string) bool {
	if folder == "/" {
		return true
	}
	n := len(folder)
	endsComponent := len(name) == n || len(name) > n && name[n] == '/'
	return endsComponent && r.same(name[:n], folder)
}

func (r *Resolver) same(a, b string) bool { return a == b || r.FoldCase && strings.EqualFold(a, b) }

// Zone returns Temp, Outside, or no trait for a real path in the project. The
// nearest folder decides, so a home in a temp folder is still a home.
func (r *Resolver) Zone(name string) Traits {
	for dir := name; len(r.Temps) > 0 && len(dir) > 1; dir = path.Dir(dir) {
		if r.Temps[dir] {
			return Temp
		}
	}
	if r.InProject(name) {
		return 0
	}
	home := r.Real(r.Home)
	temps := [...]string{"/tmp", "/var/tmp", "/var/folders", "/private/tmp", "/private/var/folders", r.Vars["TMPDIR"]}
	for _, temp := range temps {
		if !path.IsAbs(temp) {
			continue
		}
		temp = r.Real(temp)
		homeIsNearer := r.Within(name, home) && len(home) >= len(temp)
		if temp != "/" && r.Within(name, temp) && !homeIsNearer {
			return Temp
		}
	}
	return Outside
}

// MaxPath is the length in bytes of the longest path that the kernel takes.
const MaxPath = 4096
