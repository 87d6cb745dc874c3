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
	emptyFolder bool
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
	if w.Text == "" || a.full() {
		return ""
	}
	if a.remote {
		a.touchRemote(kind, dir, w, how)
		return ""
	}
	name := w.Text
	folder := a.globbedFolder(w)
	deletesTree := kind == action.Delete && how.traits.Has(action.Recursive)
	if deletesTree && folder != "" && !how.single { // rm -r FOLDER/* empties the folder
		name = folder + "/"
		how.skipsHidden = true
	}
	name = absolute(dir, name)
	a.spend(4 * len(name))
	if host, ok := socketHost(name); ok {
		a.connect(host, action.Inbound|action.Upload, w.Span)
		return name
	}
	if isStreamDevice(name) {
		return name
	}

	t := &action.Target{SkipsHidden: how.skipsHidden, EmptyFolder: how.emptyFolder}
	name, t.Filter = a.splitSearch(name, &how)
	if hole.IsUnknown(name) {
		how.traits |= action.Unresolved
	}
	t.Named = path.Clean(name)
	t.Real = a.resolveFor(how, name)
	if kind == action.Read && hole.StartsUnknown(w.Text) && !a.Within(dir, a.Project) {
		t.Named = path.Join(dir, w.Text) // after cd ~/.ssh, any name is likely one in there
	}
	if kind == action.Read && a.isFresh(t.Real) {
		how.traits |= action.Fresh
	}
	isInexact := hole.IsUnknown(name) || strings.ContainsAny(w.Text, "*?[")
	t.Loose = isInexact && !how.traits.Has(action.Guessed)
	a.addTarget(kind, t, how.traits, w.Span)

	if a.Links != nil { // making a link may fail, and leave the old one
		old := *t
		old.Real = a.resolveOnDisk(how, name)
		if old.Real != t.Real && old.Real != t.Named {
			a.addTarget(kind, &old, how.traits, w.Span)
		}
	}
	if kind == action.Write {
		a.noteMade(t.Real)
	}
	return t.Real
}

// globbedFolder returns FOLDER for a word that comes from FOLDER/*, and "" for any other.
func (a *analyzer) globbedFolder(w word) string { return cmp.Or(w.EveryIn, a.every[w.Text]) }

// splitSearch takes what find found apart into its root and its filter on names,
// and updates how to suit. Any other path comes back whole.
func (a *analyzer) splitSearch(name string, how *access) (root, filter string) {
	root, below, isSearch := strings.Cut(name, "/"+hole.Depth)
	if !isSearch || strings.Contains(below, "/..") {
		if hole.ClimbsOut(name) {
			how.traits |= action.Unresolved
		}
		return name, ""
	}
	how.entry = false
	if below == "" {
		how.traits |= action.Recursive
		return root + "/", ""
	}
	a.spend(pathWork)
	return root + "/", path.Base(below)
}

func (a *analyzer) resolveFor(how access, name string) string {
	if how.entry {
		return a.RealEntry(name)
	}
	return a.Real(name)
}

// resolveOnDisk leaves out the links that the command has made.
func (a *analyzer) resolveOnDisk(how access, name string) string {
	links := a.Links
	a.Links = nil
	resolved := a.resolveFor(how, name)
	a.Links = links
	return resolved
}

// device splits a path under /dev into the device and what follows it.
func device(name string) (first, rest string) {
	below, ok := strings.CutPrefix(name, "/dev/")
	if !ok || strings.Contains(below, "..") {
		return "", ""
	}
	first, rest, _ = strings.Cut(below, "/")
	return first, rest
}

// socketHost returns the host in bash's /dev/tcp/HOST/PORT.
func socketHost(name string) (string, bool) {
	first, rest := device(name)
	host, _, _ := strings.Cut(rest, "/")
	return host, first == "tcp" || first == "udp"
}

// isStreamDevice reports whether a path is one of those under /dev that hold no data.
func isStreamDevice(name string) bool {
	first, rest := device(name)
	switch first {
	case "null", "zero", "full", "random", "urandom", "tty", "stdin", "stdout", "stderr":
		return rest == ""
	case "fd", "pts":
		return !strings.Contains(rest, "/")
	}
	return false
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

// unknownFolder is the working folder once it cannot be worked out.
const unknownFolder = "/" + hole.Any

// changeDir is cd: ".." is taken by name, before symlinks.
func changeDir(dir, to string) string {
	name := absolute(dir, to)
	if len(name) > action.MaxPath || hole.ClimbsOut(name) {
		return unknownFolder
	}
	return path.Clean(name)
}
