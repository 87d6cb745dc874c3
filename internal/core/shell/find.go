package shell

import (
	"path"
	"slices"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// find does not walk the disk. What it finds is written ROOT/‹anyDepth›/NAME,
// where NAME is the glob that its tests leave, or is absent for everything.
func (v *invocation) find() {
	args := v.args
	v.Options, v.Operands = nil, nil
	for len(args) > 0 && slices.Contains([]string{"-H", "-L", "-P", "-E", "-x", "-s", "-d", "-O2", "-O3", "--"}, args[0].Text) {
		args = args[1:]
	}
	var roots []word
	for len(args) > 0 && !strings.HasPrefix(args[0].Text, "-") && args[0].Text != "(" && args[0].Text != "!" {
		roots, args = append(roots, args[0]), args[1:]
	}
	if roots == nil {
		roots = []word{{Text: ".", Span: v.whole}}
	}

	tests := findTests{groups: []findGroup{{}}}
	found := func() []string {
		var items []string
		if v.full() {
			return nil
		}
		for _, name := range tests.names() {
			for _, root := range roots {
				if v.spend(stepWork + len(root.Text)); len(items) > 0 && v.spent() {
					return items
				}
				items = append(items, foundIn(root.Text, name))
			}
		}
		return items
	}
	acted := false
	for i := 0; i < len(args); i++ {
		switch test := args[i].Text; test {
		case "-delete":
			v.Imply(test)
			for _, item := range found() {
				v.touch(action.Delete, v.dir, word{Text: item, Span: v.whole}, access{traits: unresolvedTree(item)})
			}
			acted = true
		case "-exec", "-execdir", "-ok", "-okdir":
			v.Imply(test)
			end := i + 1
			for end < len(args) && args[end].Text != ";" && (args[end].Text != "+" || args[end-1].Text != "{}") {
				end++
			}
			if end > i+1 {
				v.forItems(args[i+1:end], "{}", found(), true)
			}
			i, acted = end, true
		case "-print", "-print0":
			v.print(strings.Join(found(), "\n") + "\n")
			acted = true
		case "-fprint", "-fprint0", "-fprintf", "-fls":
			if i++; i < len(args) {
				v.write(args[i], access{})
			}
		case "-printf", "-ls":
			v.print(hole.Any)
		default:
			next := ""
			if i+1 < len(args) {
				next = args[i+1].Text
			}
			i += tests.add(test, next)
		}
	}
	if !acted && v.io.out != nil {
		v.print(strings.Join(found(), "\n") + "\n")
	}
}

func foundIn(root, name string) string {
	return strings.TrimSuffix(strings.TrimSuffix(root, "/")+"/"+hole.Depth+"/"+name, "/")
}

// unresolvedTree makes a delete under an unknown folder count as recursive, whatever its tests.
func unresolvedTree(item string) action.Traits {
	if hole.StartsUnknown(item) {
		return action.Recursive
	}
	return 0
}

// findTests follows which names can pass find's tests so far: "" for all files,
// "*" for some files of any name.
type findTests struct {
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
	if g.current == nil || slices.Equal(g.current, []string{"*"}) && !slices.Contains(names, "") {
		g.current = names
	}
}

// names is what reaches an action at this point.
func (t *findTests) names() []string {
	for _, g := range slices.Backward(t.groups) {
		if g.current != nil {
			return g.current
		}
	}
	return []string{""}
}

// add takes one test, and returns 1 if it used the argument after it.
func (t *findTests) add(test, argument string) int {
	g, negated := &t.groups[len(t.groups)-1], t.negated
	t.negated = false
	narrow := func(name string) {
		if !negated {
			g.narrow(name)
		}
	}
	switch test {
	case "!", "-not":
		t.negated = !negated
	case "(":
		t.groups = append(t.groups, findGroup{negated: negated})
	case ")":
		if len(t.groups) > 1 {
			t.groups = t.groups[:len(t.groups)-1]
			if names := g.names(); !g.negated && len(names) > 0 && !slices.Contains(names, "") {
				t.groups[len(t.groups)-1].narrow(names...)
			}
		}
	case "-o", "-or", ",":
		if *g = (findGroup{earlier: g.names(), negated: g.negated}); len(g.earlier) > stepWork {
			g.earlier = []string{""}
		}
	case "-prune":
		g.pruned = true
	case "-empty":
		narrow(hole.Name) // nothing of value is empty
	case "-name", "-iname", "-path", "-ipath", "-wholename":
		if test[1] == 'i' {
			argument = strings.ToLower(argument)
		}
		if name := path.Base(argument); hole.IsUnknown(name) {
			narrow("*")
		} else if strings.Trim(name, "*") != "" {
			narrow(name)
		} else if dir := strings.Trim(path.Base(path.Dir(argument)), "*"); dir != "" && dir != "." {
			narrow(dir)
		}
		return 1
	case "-regex", "-iregex", "-mtime", "-mmin", "-atime", "-amin", "-ctime", "-cmin", "-newer", "-newermt", "-size", "-perm", "-lname":
		if argument != ".*" {
			narrow("*")
		}
		return 1
	case "-type", "-xtype":
		if argument == "l" {
			narrow(hole.Name)
		}
		return 1
	case "-maxdepth", "-mindepth", "-user", "-group", "-regextype":
		return 1
	}
	return 0
}

// regexpFilter turns a plain regular expression on names into a glob, and any other into "*".
func regexpFilter(expr string) string {
	name, start := strings.CutPrefix(expr, "^")
	name, end := strings.CutSuffix(name, "$")
	if name = strings.ReplaceAll(name, `\.`, "."); name == "" || hole.In(name) || strings.ContainsAny(name, `\/|*+?[({ `) {
		return "*"
	}
	if !start {
		name = "*" + name
	}
	if !end {
		name += "*"
	}
	return name
}

// fd is find with a regular expression.
func (v *invocation) fd() {
	args := v.args
	var command []word
	if i := slices.IndexFunc(args, func(w word) bool {
		return slices.Contains([]string{"-x", "--exec", "-X", "--exec-batch"}, w.Text)
	}); i >= 0 {
		args, command = args[:i], slices.DeleteFunc(slices.Clone(args[i+1:]), func(w word) bool { return w.Text == ";" })
	}
	own := program.Parse(v.Name, args)
	name, roots := "", []string{"."}
	if extension, ok := own.ValueOf("--extension"); ok {
		name = "*." + extension.Text
	} else if len(own.Operands) > 0 && strings.Trim(own.Operands[0].Text, ".*") != "" {
		name = regexpFilter(own.Operands[0].Text)
	}
	if len(own.Operands) > 1 {
		roots = program.Texts(own.OperandWords()[1:])
	}
	for i, root := range roots {
		roots[i] = foundIn(root, name)
	}
	if len(command) == 0 {
		v.print(strings.Join(roots, "\n") + "\n")
		return
	}
	if !slices.ContainsFunc(command, func(w word) bool { return strings.Contains(w.Text, "{}") }) {
		command = append(command, word{Text: "{}", Span: v.whole})
	}
	v.forItems(command, "{}", roots, true)
}
