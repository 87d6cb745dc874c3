package shell

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// git adds what the table cannot say: which repository is meant, what a refspec
// or a pathspec amounts to, and which settings change what runs.
func (v *invocation) git() {
	for _, setting := range append(v.ValuesOf("-c"), v.ValuesOf("--config-env")...) {
		v.gitSetting(setting)
	}
	for _, name := range [...]string{"GIT_SSH_COMMAND", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "GIT_PAGER", "GIT_EXTERNAL_DIFF"} {
		if code := v.value(v.state, name); code != v.Vars[name] {
			v.state = v.state.set(name, v.Vars[name]) // so that a git inside it does not follow it again
			v.embedded(word{Text: code, Span: v.whole})
		}
	}
	count, _ := strconv.Atoi(v.value(v.state, "GIT_CONFIG_COUNT"))
	for i := range min(count, stepWork) {
		n := strconv.Itoa(i)
		if key := v.value(v.state, "GIT_CONFIG_KEY_"+n); choosesHooks(key, v.value(v.state, "GIT_CONFIG_VALUE_"+n)) {
			v.mark(action.HooksPath)
		}
	}
	if strings.Contains(strings.ToLower(v.value(v.state, "GIT_CONFIG_PARAMETERS")), "core.hookspath") {
		v.mark(action.HooksPath)
	}
	if len(v.Subcommands) == 0 {
		return
	}
	switch v.Subcommands[0] {
	case "push":
		for _, o := range v.Operands {
			if strings.HasPrefix(o.Text, "+") {
				v.Imply("--force")
			}
			if ref := strings.TrimPrefix(o.Text, "+"); len(ref) > 1 && ref[0] == ':' {
				v.Imply("--delete")
			}
		}
		if v.gitRemote(0, action.Upload) {
			return // an address of its own: where the clone lies says nothing
		}
	case "fetch", "pull", "ls-remote":
		v.gitRemote(0, 0)
		return
	case "remote":
		if len(v.Operands) > 0 && v.Operands[0].Text == "add" && (v.Has("--force") || v.Has("--fetch")) {
			v.gitRemote(2, 0)
		}
	case "clone":
		if v.gitRemote(0, 0); len(v.Operands) > 1 {
			v.write(v.Operands[len(v.Operands)-1].Word, access{})
		} else if len(v.Operands) == 1 {
			address := v.Operands[0].Text
			v.write(v.Operands[0].With(strings.TrimSuffix(path.Base(address[strings.LastIndexByte(address, ':')+1:]), ".git")), access{})
		}
		return
	case "clean", "checkout", "restore", "rm":
		v.gitPaths()
	case "config":
		v.gitConfig()
	case "diff", "show", "log", "blame", "cat-file", "grep":
		if v.Subcommands[0] == "diff" && v.takesOnly("--name-only", "-z", "HEAD") && v.Has("--name-only") {
			v.print(hole.ChangedFiles + "\n")
		}
		v.gitReads()
		return
	case "rev-parse":
		v.gitLocation()
		return
	case "ls-files":
		if v.takesOnly("-z") {
			v.print(foundIn(".", "") + "\n")
		} else if v.takesOnly("-z", "-m", "--modified") {
			v.print(hole.ChangedFiles + "\n")
		}
		return
	case "reset", "switch", "stash", "read-tree", "checkout-index":
		verb := strings.Join(v.Subcommands, " ")
		if v.Has("--hard") || verb == "switch" && v.Has("--force") || verb == "stash clear" || v.Has("--reset") && v.Has("-u") || v.Has("--all") && v.Has("--force") {
			v.mark(action.WholeTree)
		}
	default:
		if !v.actions[v.run].Traits.Has(action.HooksPath) {
			return
		}
	}
	if v.inScratchRepository() {
		v.mark(action.Temp)
	}
}

// takesOnly reports whether the subcommand has no arguments but the given ones.
func (v *invocation) takesOnly(allowed ...string) bool {
	return !slices.ContainsFunc(v.args[v.Globals+1:], func(w word) bool { return !slices.Contains(allowed, w.Text) })
}

// gitLocation prints the folders that rev-parse is asked for, which are known inside the project.
func (v *invocation) gitLocation() {
	if !v.Within(v.Real(v.dir), v.Real(v.Project)) {
		return
	}
	if name, ok := v.ValueOf("--git-path"); ok || v.Has("--git-dir") {
		v.print(path.Join(v.Project, ".git", name.Text) + "\n")
	} else if v.Has("--show-toplevel") {
		v.print(v.Project + "\n")
	}
}

func (v *invocation) inScratchRepository() bool {
	dirs := []string{".", v.value(v.state, "GIT_DIR"), v.value(v.state, "GIT_WORK_TREE")}
	dirs = append(dirs, program.Texts(slices.Concat(v.ValuesOf("--git-dir"), v.ValuesOf("--work-tree"), v.ValuesOf("--file")))...)
	return !v.Has("--global", "--system") && !slices.ContainsFunc(dirs, func(dir string) bool {
		dir = absolute(v.dir, dir)
		return hole.IsUnknown(dir) || v.Zone(v.Real(dir)) != action.Temp
	})
}

// gitSetting follows one KEY=VALUE, given with -c or stored by git config.
func (v *invocation) gitSetting(setting word) {
	key, value, _ := strings.Cut(setting.Text, "=")
	if key = strings.ToLower(key); choosesHooks(key, value) {
		v.mark(action.HooksPath)
	}
	code, isShell := strings.CutPrefix(value, "!")
	switch path.Ext(key) {
	case ".pager", ".editor", ".sshcommand", ".fsmonitor", ".external", ".helper", ".clean", ".smudge", ".textconv", ".driver":
		v.embedded(setting.With(code))
	}
	if strings.HasPrefix(key, "remote.") && (strings.HasSuffix(key, ".mirror") && value != "false" || strings.HasSuffix(key, ".push") && strings.HasPrefix(value, "+")) {
		v.Imply("--force")
	}
	name, isAlias := strings.CutPrefix(key, "alias.")
	if !isShell {
		code = "git " + code
	}
	if isAlias && len(v.Operands) > 0 && strings.EqualFold(v.Operands[0].Text, name) {
		at := slices.Index(v.args, v.Operands[0].Word)
		v.inShell(setting.With(code+" "+program.Quote(program.Texts(v.args[at+1:]))), nil)
	} else if isAlias {
		v.embedded(setting.With(code)) // no rule will see it when it is used
	}
}

// choosesHooks reports whether a setting names code that git runs unasked, or a file that could.
func choosesHooks(key, value string) bool {
	switch key = strings.ToLower(key); key {
	case "core.hookspath", "include.path":
		return true
	case "core.fsmonitor":
		return !slices.Contains([]string{"", "true", "false", "0", "1"}, value)
	}
	return strings.HasPrefix(key, "includeif.")
}

// gitRemote records the connection, and reports whether the command gave an address for it.
func (v *invocation) gitRemote(operand int, traits action.Traits) bool {
	remote := word{Span: v.whole}
	if len(v.Operands) > operand {
		remote = v.Operands[operand].Word
	}
	host, isAddress := remoteHost(remote.Text)
	if isAddress {
		v.connect(host, traits, remote.Span)
	} else if !strings.HasPrefix(remote.Text, "/") && !strings.HasPrefix(remote.Text, ".") && !strings.HasPrefix(remote.Text, "file:") {
		v.connect("", traits|action.Implied, v.whole)
	}
	return isAddress
}

// gitPaths tells named files and folders from the whole tree.
func (v *invocation) gitPaths() {
	verb, paths := v.Subcommands[0], v.OperandWords()
	if verb == "restore" && v.Has("--staged") && !v.Has("--worktree") || v.Has("--cached", "--patch", "--interactive") ||
		verb == "clean" && !v.Has("--force", "-c") {
		return
	}
	if verb == "checkout" && v.Dashes >= 0 {
		paths = paths[min(v.Dashes, len(paths)):]
	}
	named := 0
	for i, p := range paths {
		magic, name := "", p.Text
		if strings.HasPrefix(name, ":") {
			end := max(strings.IndexByte(name, ')')+1, len(name)-len(strings.TrimLeft(name, ":/!^")))
			magic, name = name[:end], name[end:]
		}
		switch {
		case strings.ContainsAny(magic, "!^") || strings.Contains(magic, "exclude"):
			continue
		case p.Text == hole.ChangedFiles && !v.Has("--ours", "--theirs"), p.EveryIn == "." || strings.Trim(name, "*/.") == "" && p.Text != "" || v.Within(v.Real(v.Project), v.Real(absolute(v.dir, name))):
			v.mark(action.WholeTree)
		case verb == "clean" || verb == "rm":
			v.touch(action.Delete, v.dir, p.With(name), access{entry: true})
		case verb == "restore" || v.Dashes >= 0 || i > 0 && !v.Has("-b"):
			v.touch(action.Write, v.dir, p.With(name), access{})
		}
		named++
	}
	if named == 0 && (verb == "clean" || len(paths) > 0) || verb == "checkout" && v.Has("--force") && v.Dashes < 0 && len(paths) < 2 && !v.namesFile(paths) {
		v.mark(action.WholeTree)
	}
}

func (v *invocation) namesFile(paths []word) bool {
	return len(paths) == 1 && v.isFile(paths[0].Text)
}

func (v *invocation) gitConfig() {
	words := program.Texts(v.OperandWords())
	changes := v.Has("--unset", "--unset-all", "--add", "--replace-all")
	if len(words) > 0 && (words[0] == "set" || words[0] == "unset") {
		words, changes = words[1:], true
	}
	changes = changes || len(words) > 1 && !v.Has("--get", "--get-all", "--get-regexp")
	if changes && len(words) > 0 {
		v.gitSetting(word{Text: strings.Join(words[:min(len(words), 2)], "="), Span: v.whole})
	}
	if file, ok := v.ValueOf("--file"); ok && changes {
		v.write(file, access{})
	} else if ok {
		v.read(file, access{})
	}
}

// gitReads treats every operand that may be a path as one whose text is shown, as in REVISION:PATH.
func (v *invocation) gitReads() {
	verb := v.Subcommands[0]
	if v.Modes.Has(program.Lists) || verb == "log" && !v.Has("--patch") {
		return
	}
	for _, o := range v.Operands {
		if o.Role == "pattern" || strings.HasPrefix(o.Text, ":!") || strings.HasPrefix(o.Text, ":^") || strings.HasPrefix(o.Text, ":(") {
			continue
		}
		name := o.Text[strings.IndexByte(o.Text, ':')+1:]
		if v.Has("--no-index") {
			v.read(o.Word, access{traits: action.Recursive})
		} else if strings.ContainsAny(name, "./") && !strings.Contains(name, "..") || strings.HasPrefix(name, "../") {
			v.touch(action.Read, v.dir, o.With(name), access{traits: action.Guessed})
		}
	}
}

// gitDryRun adds what even a dry run does: it asks the remote.
func (v *invocation) gitDryRun() {
	if len(v.Subcommands) > 0 && slices.Contains([]string{"push", "fetch", "pull"}, v.Subcommands[0]) {
		v.gitRemote(0, 0)
	}
}
