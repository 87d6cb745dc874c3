package action

import (
	"cmp"
	"path"
	"strings"
)

// target is what a path action touches.
type target struct {
	places      *places
	named, real string // absolute, before and after symlinks
	filter      string // if set, only names like this, at any depth in the folder
	loose       bool   // the path holds a hole, or a glob that matched nothing
	skipsHidden bool   // a recursive action leaves out names that begin with a dot
}

// access says how a program treats a path.
type access struct {
	traits      Traits
	entry       bool // a symlink itself is meant, not its target
	skipsHidden bool
	single      bool // a match of FOLDER/* does not stand for the folder
}

// absolute joins a name to a folder without cleaning it, since ".." after a
// symlink is the kernel's to resolve.
func absolute(dir, name string) string {
	if rest, ok := strings.CutPrefix(name, "/proc/self/cwd"); ok {
		return dir + rest
	}
	switch {
	case path.IsAbs(name):
		return name
	case startsUnknown(name):
		return "/" + name
	}
	return dir + "/" + name
}

// touch records that the word, taken as a path from dir, is read, written or
// deleted. It returns the real path.
func (a *analyzer) touch(kind Kind, dir string, w word, how access) string {
	if w.text == "" || a.remote || a.full() {
		return ""
	}
	name := w.text
	if folder := cmp.Or(w.everyIn, a.every[name]); kind == Delete && how.traits.Has(Recursive) && folder != "" && !how.single {
		name, how.skipsHidden = folder+"/", true
	}
	name = absolute(dir, name)
	a.spend(4 * len(name))
	if rest, ok := strings.CutPrefix(name, "/dev/"); ok && a.pseudoDevice(rest, w.span) {
		return name
	}

	t := &target{skipsHidden: how.skipsHidden}
	if root, below, found := strings.Cut(name, "/"+anyDepth); found && !strings.Contains(below, "/..") {
		if name, how.entry = root+"/", false; below == "" {
			how.traits |= Recursive
		} else {
			t.filter = path.Base(below)
			a.spend(pathWork)
		}
	} else if climbsOutOfHole(name) {
		how.traits |= Unresolved
	}
	if isUnknown(name) {
		how.traits |= Unresolved
	}
	t.named = path.Clean(name)
	resolve := a.real
	if how.entry {
		resolve = a.realEntry
	}
	if t.real = resolve(name); kind == Read && startsUnknown(w.text) && !a.within(dir, a.Project) {
		t.named = path.Join(dir, w.text) // after cd ~/.ssh, any name is likely one in there
	}
	if text, ok := a.written[t.real]; ok && kind == Read && !hasHole(a.copied(text.String())) && a.zone(t.real) == Temp {
		how.traits |= Fresh
	}
	t.loose = !how.traits.Has(Guessed) && (isUnknown(name) || strings.ContainsAny(w.text, "*?["))
	a.addTarget(kind, t, how.traits, w.span)
	if links := a.links; links != nil { // making a link may fail, and leave the old one
		a.links = nil
		if old := *t; resolve(name) != t.real && resolve(name) != t.named {
			old.real = resolve(name)
			a.addTarget(kind, &old, how.traits, w.span)
		}
		a.links = links
	}
	if kind == Write {
		a.noteMade(t.real)
	}
	return t.real
}

func (a *analyzer) addTarget(kind Kind, t *target, traits Traits, span Span) {
	t.places = a.places
	if kind != Read && !startsUnknown(t.real[1:]) {
		traits |= a.zone(t.real)
	}
	display := t.real
	if startsUnknown(display[1:]) {
		display = display[1:]
	}
	if t.filter != "" {
		display = path.Join(display, "**", t.filter)
	}
	a.add(Action{Kind: kind, Path: shown(display), Traits: traits, Span: span, target: t})
}

// pseudoDevice handles the names under /dev that are not files.
func (a *analyzer) pseudoDevice(name string, span Span) bool {
	if strings.Contains(name, "..") {
		return false
	}
	first, rest, _ := strings.Cut(name, "/")
	switch first {
	case "null", "zero", "full", "random", "urandom", "tty", "stdin", "stdout", "stderr":
		return rest == ""
	case "fd", "pts":
		return !strings.Contains(rest, "/")
	case "tcp", "udp":
		host, _, _ := strings.Cut(rest, "/")
		a.connect(host, Inbound|Upload, span)
		return true
	}
	return false
}

// noteMade remembers that a path, and so each folder above it, will exist.
func (a *analyzer) noteMade(name string) {
	for ; len(name) > 1 && len(name) <= maxPath && !a.made[name]; name = path.Dir(name) {
		put(&a.made, name, true)
	}
}

// content returns what the command has put in a file, or a hole.
func (a *analyzer) content(name string) string {
	if text, ok := a.written[name]; ok {
		return a.copied(text.String())
	}
	return fileText
}

// nameFilters turns the globs that limit a search into filters on file names.
// One empty filter means that the search is not limited.
func nameFilters(globs []string) []string {
	var filters []string
	for _, glob := range globs {
		if glob == "" || glob[0] == '!' {
			continue
		}
		alternatives, ok := expandBraces(glob)
		if !ok || isUnknown(glob) {
			return []string{""}
		}
		for _, alternative := range alternatives {
			name := path.Base(alternative)
			if strings.Trim(name, "*") == "" {
				return []string{""}
			}
			filters = append(filters, name)
		}
	}
	if filters == nil {
		return []string{""}
	}
	return filters
}

// put stores into a map that most calls never need.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
