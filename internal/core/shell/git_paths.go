package shell

import (
	"slices"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// gitPaths tells named files and folders from the whole tree.
func (v *invocation) gitPaths() {
	verb := v.Subcommands[0]
	if v.leavesWorkTree(verb) {
		return
	}
	paths := v.OperandWords()
	if verb == "checkout" && v.Dashes >= 0 {
		paths = paths[min(v.Dashes, len(paths)):]
	}
	included := 0
	for i, p := range paths {
		magic, name := cutPathspecMagic(p.Text)
		if strings.ContainsAny(magic, "!^") || strings.Contains(magic, "exclude") {
			continue
		}
		included++
		mayBeRevision := v.Dashes < 0 && (i == 0 || v.Has("-b"))
		switch {
		case v.namesWholeTree(p, name):
			v.mark(action.WholeTree)
		case verb == "clean" || verb == "rm":
			v.touch(action.Delete, v.dir, p.With(name), access{entry: true})
		case verb == "restore" || !mayBeRevision:
			v.touch(action.Write, v.dir, p.With(name), access{})
		}
	}
	takesAllTheRest := included == 0 && (verb == "clean" || len(paths) > 0)
	if takesAllTheRest || verb == "checkout" && v.forcesBranch(paths) {
		v.mark(action.WholeTree)
	}
}

// leavesWorkTree reports whether the subcommand changes only the index, or asks before each change.
func (v *invocation) leavesWorkTree(verb string) bool {
	onlyUnstages := verb == "restore" && v.Has("--staged") && !v.Has("--worktree")
	refusesToClean := verb == "clean" && !v.Has("--force", "-c")
	return onlyUnstages || refusesToClean || v.Has("--cached", "--patch", "--interactive")
}

// cutPathspecMagic splits off a prefix such as :! or :(exclude).
func cutPathspecMagic(pathspec string) (magic, name string) {
	if !strings.HasPrefix(pathspec, ":") {
		return "", pathspec
	}
	long := strings.IndexByte(pathspec, ')') + 1
	short := len(pathspec) - len(strings.TrimLeft(pathspec, ":/!^"))
	end := max(long, short)
	return pathspec[:end], pathspec[end:]
}

// namesWholeTree takes a pathspec, and its name without the magic.
func (v *invocation) namesWholeTree(pathspec word, name string) bool {
	isAllChanges := pathspec.Text == hole.ChangedFiles && !v.Has("--ours", "--theirs")
	isWildcard := pathspec.EveryIn == "." || pathspec.Text != "" && strings.Trim(name, "*/.") == ""
	folder := v.resolve(name)
	holdsTree := v.Within(v.Real(v.Project), folder) || slices.Contains(v.Trees, folder)
	return isAllChanges || isWildcard || holdsTree
}

// forcesBranch reports whether checkout --force is given at most a branch, and so overwrites every file.
func (v *invocation) forcesBranch(paths []word) bool {
	if !v.Has("--force") || v.Dashes >= 0 {
		return false
	}
	return len(paths) == 0 || len(paths) == 1 && !v.isFile(paths[0].Text)
}

// gitReads treats every operand that may be a path as one whose text is shown, as in REVISION:PATH.
func (v *invocation) gitReads() {
	onlyLogs := v.Subcommands[0] == "log" && !v.Has("--patch")
	if onlyLogs || v.Modes.Has(program.Lists) {
		return
	}
	for _, o := range v.Operands {
		if o.Role == program.RolePattern || hasAnyPrefix(o.Text, ":!", ":^", ":(") {
			continue
		}
		name := o.Text[strings.IndexByte(o.Text, ':')+1:]
		isRange := strings.Contains(name, "..") && !strings.HasPrefix(name, "../")
		switch {
		case v.Has("--no-index"):
			v.read(o.Word, access{traits: action.Recursive})
		case strings.ContainsAny(name, "./") && !isRange:
			v.touch(action.Read, v.dir, o.With(name), access{traits: action.Guessed})
		}
	}
}
