package action

import (
	"path"
	"strings"
)

// places resolves paths for one call, asking the file system about each once.
type Resolver struct {
	Env
	seen   map[string]entry
	bases  map[*pathGlob][]string
	walked int // folders listed to see what a filtered search would find

	Links map[string]string // symlinks that the command has made so far
	Temps map[string]bool   // what mktemp has returned so far
}

type entry struct {
	link   string
	exists bool
}

const maxLinks = 40 // the kernel follows no more

func (p *Resolver) lookup(name string) entry {
	e, ok := p.seen[name]
	if !ok {
		e.link, e.exists = p.Files.Link(name)
		if p.seen == nil {
			p.seen = make(map[string]entry, 48)
		}
		p.seen[name] = e
	}
	return e
}

// real resolves an absolute path as the kernel would. What does not exist yet
// is taken by its name.
func (p *Resolver) Real(name string) string {
	if len(name) > MaxPath {
		if name = path.Clean(name); len(name) > MaxPath {
			return name
		}
	}
	done, rest := "", name
	missing := 0 // how many of the last components of done do not exist
	for hops := 0; rest != ""; {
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
		var next string
		if n := len(done) + 1 + len(part); n <= len(name) && name[len(done)] == '/' &&
			name[:len(done)] == done && name[len(done)+1:n] == part {
			next = name[:n] // the usual case, with no copy
		} else {
			next = done + "/" + part
		}
		e := entry{link: p.Links[next]}
		if e.link == "" && missing == 0 && next != "/proc" { // there "self" would be Picket
			e = p.lookup(next)
		}
		if part == "root" && path.Dir(done) == "/proc" {
			e.link = "/"
		}
		if e.link != "" && hops < maxLinks {
			hops++
			if rest = e.link + "/" + rest; e.link[0] == '/' {
				done, missing = "", 0
			}
			continue
		}
		if done = next; !e.exists {
			missing++
		}
	}
	if done == "" {
		return "/"
	}
	return done
}

// realEntry is like real but leaves a final symlink alone, as rm and mv do.
func (p *Resolver) RealEntry(name string) string {
	dir, base := path.Split(name)
	if base == "" || base == "." || base == ".." {
		return p.Real(name)
	}
	return path.Join(p.Real(dir), base)
}

func (p *Resolver) Exists(name string) bool {
	_, err := p.Files.Stat(name)
	return err == nil
}

func (p *Resolver) IsFolder(name string) bool {
	info, err := p.Files.Stat(name)
	return err == nil && info.IsDir()
}

// within reports whether name is the folder or lies in it.
func (p *Resolver) Within(name, folder string) bool {
	n := len(folder)
	return folder == "/" || len(name) >= n && (len(name) == n || name[n] == '/') && p.same(name[:n], folder)
}

func (p *Resolver) same(a, b string) bool { return a == b || p.FoldCase && strings.EqualFold(a, b) }

// zone returns Temp, Outside, or no trait for a real path in the project. The
// nearest folder decides, so a home in a temp folder is still a home.
func (p *Resolver) Zone(name string) Traits {
	for dir := name; len(p.Temps) > 0 && len(dir) > 1; dir = path.Dir(dir) {
		if p.Temps[dir] {
			return Temp
		}
	}
	if p.Within(name, p.Real(p.Project)) {
		return 0
	}
	home := p.Real(p.Home)
	for _, temp := range [...]string{"/tmp", "/var/tmp", "/var/folders", "/private/tmp", "/private/var/folders", p.Vars["TMPDIR"]} {
		if !path.IsAbs(temp) {
			continue
		}
		temp = p.Real(temp)
		if temp != "/" && p.Within(name, temp) && (!p.Within(name, home) || len(temp) > len(home)) {
			return Temp
		}
	}
	return Outside
}
