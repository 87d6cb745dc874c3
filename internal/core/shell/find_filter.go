package shell

import (
	"path"
	"slices"
	"strings"

	"picket/internal/core/hole"
)

// findFilter follows which names can pass find's tests so far: "" for all files,
// "*" for some files of any name.
type findFilter struct {
	groups  []findGroup // one for each open parenthesis
	negated bool
}

type findGroup struct {
	earlier []string // of the alternatives before the last -o
	current []string // nil while the alternative has no test
	pruned  bool
	negated bool
}

func (g *findGroup) names() []string {
	switch {
	case g.pruned:
		return g.earlier
	case g.current == nil:
		return append(slices.Clip(g.earlier), "")
	}
	return slices.Concat(g.earlier, g.current)
}

func (g *findGroup) narrow(names ...string) {
	isMoreExact := slices.Equal(g.current, []string{"*"}) && !slices.Contains(names, "")
	if g.current == nil || isMoreExact {
		g.current = names
	}
}

// names is what reaches an action at this point.
func (f *findFilter) names() []string {
	for _, g := range slices.Backward(f.groups) {
		if g.current != nil {
			return g.current
		}
	}
	return []string{""}
}

func (f *findFilter) innermost() *findGroup { return &f.groups[len(f.groups)-1] }

// add takes one operator or test, and returns 1 if it used the argument after it.
func (f *findFilter) add(primary, argument string) int {
	g := f.innermost()
	negated := f.negated
	f.negated = false
	switch primary {
	case "!", "-not":
		f.negated = !negated
	case "(":
		f.groups = append(f.groups, findGroup{negated: negated})
	case ")":
		f.closeGroup()
	case "-o", "-or", ",":
		*g = findGroup{earlier: g.names(), negated: g.negated}
		if len(g.earlier) > stepWork {
			g.earlier = []string{""}
		}
	case "-prune":
		g.pruned = true
	default:
		name, taken := passingName(primary, argument)
		if name != "" && !negated {
			g.narrow(name)
		}
		return taken
	}
	return 0
}

func (f *findFilter) closeGroup() {
	if len(f.groups) == 1 {
		return
	}
	closed := f.innermost()
	f.groups = f.groups[:len(f.groups)-1]
	names := closed.names()
	if !closed.negated && len(names) > 0 && !slices.Contains(names, "") {
		f.innermost().narrow(names...)
	}
}

// passingName returns a glob for the names that pass a test, or "" if nearly
// all do, and how many arguments the test takes.
func passingName(test, argument string) (name string, taken int) {
	switch test {
	case "-empty":
		return hole.Name, 0 // nothing of value is empty
	case "-name", "-path", "-wholename":
		return nameInGlob(argument), 1
	case "-iname", "-ipath":
		return nameInGlob(strings.ToLower(argument)), 1
	case "-regex", "-iregex", "-size", "-perm", "-lname",
		"-mtime", "-mmin", "-atime", "-amin", "-ctime", "-cmin", "-newer", "-newermt":
		if argument == ".*" {
			return "", 1
		}
		return "*", 1
	case "-type", "-xtype":
		if argument == "l" {
			return hole.Name, 1
		}
		return "", 1
	case "-maxdepth", "-mindepth", "-user", "-group", "-regextype":
		return "", 1
	}
	return "", 0
}

// nameInGlob returns a glob's last component or, if that is a star, the folder before it.
func nameInGlob(glob string) string {
	name := path.Base(glob)
	dir := strings.Trim(path.Base(path.Dir(glob)), "*")
	switch {
	case hole.IsUnknown(name):
		return "*"
	case strings.Trim(name, "*") != "":
		return name
	case dir == ".":
		return ""
	}
	return dir
}
