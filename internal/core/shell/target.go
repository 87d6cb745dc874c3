package shell

import (
	"cmp"
	"path"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// access says how a program treats a path.
type access struct {
	traits      action.Traits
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
	case hole.StartsUnknown(name):
		return "/" + name
	}
	return dir + "/" + name
}

// touch records that the word, taken as a path from dir, is read, written or
// deleted. It returns the real path.
func (a *analyzer) touch(kind action.Kind, dir string, w word, how access) string {
	if w.Text == "" || a.remote || a.full() {
		return ""
	}
	name := w.Text
	if folder := cmp.Or(w.EveryIn, a.every[name]); kind == action.Delete && how.traits.Has(action.Recursive) && folder != "" && !how.single {
		name, how.skipsHidden = folder+"/", true
	}
	name = absolute(dir, name)
	a.spend(4 * len(name))
	if rest, ok := strings.CutPrefix(name, "/dev/"); ok && a.pseudoDevice(rest, w.Span) {
		return name
	}

	t := &action.Target{SkipsHidden: how.skipsHidden}
	if root, below, found := strings.Cut(name, "/"+hole.Depth); found && !strings.Contains(below, "/..") {
		if name, how.entry = root+"/", false; below == "" {
			how.traits |= action.Recursive
		} else {
			t.Filter = path.Base(below)
			a.spend(pathWork)
		}
	} else if hole.ClimbsOut(name) {
		how.traits |= action.Unresolved
	}
	if hole.IsUnknown(name) {
		how.traits |= action.Unresolved
	}
	t.Named = path.Clean(name)
	resolve := a.Real
	if how.entry {
		resolve = a.RealEntry
	}
	if t.Real = resolve(name); kind == action.Read && hole.StartsUnknown(w.Text) && !a.Within(dir, a.Project) {
		t.Named = path.Join(dir, w.Text) // after cd ~/.ssh, any name is likely one in there
	}
	if text, ok := a.written[t.Real]; ok && kind == action.Read && !hole.In(a.copied(text.String())) && a.Zone(t.Real) == action.Temp {
		how.traits |= action.Fresh
	}
	t.Loose = !how.traits.Has(action.Guessed) && (hole.IsUnknown(name) || strings.ContainsAny(w.Text, "*?["))
	a.addTarget(kind, t, how.traits, w.Span)
	if links := a.Links; links != nil { // making a link may fail, and leave the old one
		a.Links = nil
		if old := *t; resolve(name) != t.Real && resolve(name) != t.Named {
			old.Real = resolve(name)
			a.addTarget(kind, &old, how.traits, w.Span)
		}
		a.Links = links
	}
	if kind == action.Write {
		a.noteMade(t.Real)
	}
	return t.Real
}

func (a *analyzer) addTarget(kind action.Kind, t *action.Target, traits action.Traits, span program.Span) {
	t.Resolver = a.Resolver
	if kind != action.Read && !hole.StartsUnknown(t.Real[1:]) {
		traits |= a.Zone(t.Real)
	}
	display := t.Real
	if hole.StartsUnknown(display[1:]) {
		display = display[1:]
	}
	if t.Filter != "" {
		display = path.Join(display, "**", t.Filter)
	}
	a.add(action.Action{Kind: kind, Path: hole.Shown(display), Traits: traits, Span: span, Target: t})
}

// pseudoDevice handles the names under /dev that are not files.
func (a *analyzer) pseudoDevice(name string, span program.Span) bool {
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
		a.connect(host, action.Inbound|action.Upload, span)
		return true
	}
	return false
}

// noteMade remembers that a path, and so each folder above it, will exist.
func (a *analyzer) noteMade(name string) {
	for ; len(name) > 1 && len(name) <= action.MaxPath && !a.made[name]; name = path.Dir(name) {
		put(&a.made, name, true)
	}
}

// content returns what the command has put in a file, or a hole.
func (a *analyzer) content(name string) string {
	if text, ok := a.written[name]; ok {
		return a.copied(text.String())
	}
	return hole.FileText
}

// nameFilters turns the globs that limit a search into filters on file names.
// One empty filter means that the search is not limited.
func nameFilters(globs []string) []string {
	var filters []string
	for _, glob := range globs {
		if glob == "" || glob[0] == '!' {
			continue
		}
		alternatives, ok := action.ExpandBraces(glob)
		if !ok || hole.IsUnknown(glob) {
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
