package action

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// git adds what the table cannot say: which repository is meant, what a refspec
// or a pathspec amounts to, and which settings change what runs.
func (v *invocation) git() {
	for _, setting := range append(v.valuesOf("-c"), v.valuesOf("--config-env")...) {
		v.gitSetting(setting)
	}
	for _, name := range [...]string{"GIT_SSH_COMMAND", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "GIT_PAGER", "GIT_EXTERNAL_DIFF"} {
		if code := v.value(v.state, name); code != v.Vars[name] {
			v.state = v.state.set(name, v.Vars[name]) // so that a git inside it does not follow it again
			v.embedded(word{text: code, span: v.whole})
		}
	}
	count, _ := strconv.Atoi(v.value(v.state, "GIT_CONFIG_COUNT"))
	for i := range min(count, stepWork) {
		n := strconv.Itoa(i)
		if key := v.value(v.state, "GIT_CONFIG_KEY_"+n); choosesHooks(key, v.value(v.state, "GIT_CONFIG_VALUE_"+n)) {
			v.mark(HooksPath)
		}
	}
	if strings.Contains(strings.ToLower(v.value(v.state, "GIT_CONFIG_PARAMETERS")), "core.hookspath") {
		v.mark(HooksPath)
	}
	if len(v.subcommands) == 0 {
		return
	}
	switch v.subcommands[0] {
	case "push":
		for _, o := range v.operands {
			if strings.HasPrefix(o.text, "+") {
				v.imply("--force")
			}
			if ref := strings.TrimPrefix(o.text, "+"); len(ref) > 1 && ref[0] == ':' {
				v.imply("--delete")
			}
		}
		if v.gitRemote(0, Upload) {
			return // an address of its own: where the clone lies says nothing
		}
	case "fetch", "pull", "ls-remote":
		v.gitRemote(0, 0)
		return
	case "remote":
		if len(v.operands) > 0 && v.operands[0].text == "add" && (v.has("--force") || v.has("--fetch")) {
			v.gitRemote(2, 0)
		}
	case "clone":
		if v.gitRemote(0, 0); len(v.operands) > 1 {
			v.write(v.operands[len(v.operands)-1].word, access{})
		} else if len(v.operands) == 1 {
			address := v.operands[0].text
			v.write(v.operands[0].with(strings.TrimSuffix(path.Base(address[strings.LastIndexByte(address, ':')+1:]), ".git")), access{})
		}
		return
	case "clean", "checkout", "restore", "rm":
		v.gitPaths()
	case "config":
		v.gitConfig()
	case "diff", "show", "log", "blame", "cat-file", "grep":
		if v.subcommands[0] == "diff" && v.takesOnly("--name-only", "-z", "HEAD") && v.has("--name-only") {
			v.print(changedFiles + "\n")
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
			v.print(changedFiles + "\n")
		}
		return
	case "reset", "switch", "stash", "read-tree", "checkout-index":
		verb := strings.Join(v.subcommands, " ")
		if v.has("--hard") || verb == "switch" && v.has("--force") || verb == "stash clear" || v.has("--reset") && v.has("-u") || v.has("--all") && v.has("--force") {
			v.mark(WholeTree)
		}
	default:
		if !v.actions[v.run].Traits.Has(HooksPath) {
			return
		}
	}
	if v.inScratchRepository() {
		v.mark(Temp)
	}
}

// takesOnly reports whether the subcommand has no arguments but the given ones.
func (v *invocation) takesOnly(allowed ...string) bool {
	return !slices.ContainsFunc(v.args[v.globals+1:], func(w word) bool { return !slices.Contains(allowed, w.text) })
}

// gitLocation prints the folders that rev-parse is asked for, which are known inside the project.
func (v *invocation) gitLocation() {
	if !v.within(v.real(v.dir), v.real(v.Project)) {
		return
	}
	if name, ok := v.valueOf("--git-path"); ok || v.has("--git-dir") {
		v.print(path.Join(v.Project, ".git", name.text) + "\n")
	} else if v.has("--show-toplevel") {
		v.print(v.Project + "\n")
	}
}

func (v *invocation) inScratchRepository() bool {
	dirs := []string{".", v.value(v.state, "GIT_DIR"), v.value(v.state, "GIT_WORK_TREE")}
	dirs = append(dirs, texts(slices.Concat(v.valuesOf("--git-dir"), v.valuesOf("--work-tree"), v.valuesOf("--file")))...)
	return !v.has("--global", "--system") && !slices.ContainsFunc(dirs, func(dir string) bool {
		dir = absolute(v.dir, dir)
		return isUnknown(dir) || v.zone(v.real(dir)) != Temp
	})
}

// gitSetting follows one KEY=VALUE, given with -c or stored by git config.
func (v *invocation) gitSetting(setting word) {
	key, value, _ := strings.Cut(setting.text, "=")
	if key = strings.ToLower(key); choosesHooks(key, value) {
		v.mark(HooksPath)
	}
	code, isShell := strings.CutPrefix(value, "!")
	switch path.Ext(key) {
	case ".pager", ".editor", ".sshcommand", ".fsmonitor", ".external", ".helper", ".clean", ".smudge", ".textconv", ".driver":
		v.embedded(setting.with(code))
	}
	if strings.HasPrefix(key, "remote.") && (strings.HasSuffix(key, ".mirror") && value != "false" || strings.HasSuffix(key, ".push") && strings.HasPrefix(value, "+")) {
		v.imply("--force")
	}
	name, isAlias := strings.CutPrefix(key, "alias.")
	if !isShell {
		code = "git " + code
	}
	if isAlias && len(v.operands) > 0 && strings.EqualFold(v.operands[0].text, name) {
		at := slices.Index(v.args, v.operands[0].word)
		v.inShell(setting.with(code+" "+quoteAll(texts(v.args[at+1:]))), nil)
	} else if isAlias {
		v.embedded(setting.with(code)) // no rule will see it when it is used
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
func (v *invocation) gitRemote(operand int, traits Traits) bool {
	remote := word{span: v.whole}
	if len(v.operands) > operand {
		remote = v.operands[operand].word
	}
	host, isAddress := remoteHost(remote.text)
	if isAddress {
		v.connect(host, traits, remote.span)
	} else if !strings.HasPrefix(remote.text, "/") && !strings.HasPrefix(remote.text, ".") && !strings.HasPrefix(remote.text, "file:") {
		v.connect("", traits|Implied, v.whole)
	}
	return isAddress
}

// gitPaths tells named files and folders from the whole tree.
func (v *invocation) gitPaths() {
	verb, paths := v.subcommands[0], v.operandWords()
	if verb == "restore" && v.has("--staged") && !v.has("--worktree") || v.has("--cached", "--patch", "--interactive") ||
		verb == "clean" && !v.has("--force", "-c") {
		return
	}
	if verb == "checkout" && v.dashes >= 0 {
		paths = paths[min(v.dashes, len(paths)):]
	}
	named := 0
	for i, p := range paths {
		magic, name := "", p.text
		if strings.HasPrefix(name, ":") {
			end := max(strings.IndexByte(name, ')')+1, len(name)-len(strings.TrimLeft(name, ":/!^")))
			magic, name = name[:end], name[end:]
		}
		switch {
		case strings.ContainsAny(magic, "!^") || strings.Contains(magic, "exclude"):
			continue
		case p.text == changedFiles && !v.has("--ours", "--theirs"), p.everyIn == "." || strings.Trim(name, "*/.") == "" && p.text != "" || v.within(v.real(v.Project), v.real(absolute(v.dir, name))):
			v.mark(WholeTree)
		case verb == "clean" || verb == "rm":
			v.touch(Delete, v.dir, p.with(name), access{entry: true})
		case verb == "restore" || v.dashes >= 0 || i > 0 && !v.has("-b"):
			v.touch(Write, v.dir, p.with(name), access{})
		}
		named++
	}
	if named == 0 && (verb == "clean" || len(paths) > 0) || verb == "checkout" && v.has("--force") && v.dashes < 0 && len(paths) < 2 && !v.namesFile(paths) {
		v.mark(WholeTree)
	}
}

func (v *invocation) namesFile(paths []word) bool {
	return len(paths) == 1 && v.isFile(paths[0].text)
}

func (v *invocation) gitConfig() {
	words := texts(v.operandWords())
	changes := v.has("--unset", "--unset-all", "--add", "--replace-all")
	if len(words) > 0 && (words[0] == "set" || words[0] == "unset") {
		words, changes = words[1:], true
	}
	changes = changes || len(words) > 1 && !v.has("--get", "--get-all", "--get-regexp")
	if changes && len(words) > 0 {
		v.gitSetting(word{text: strings.Join(words[:min(len(words), 2)], "="), span: v.whole})
	}
	if file, ok := v.valueOf("--file"); ok && changes {
		v.write(file, access{})
	} else if ok {
		v.read(file, access{})
	}
}

// gitReads treats every operand that may be a path as one whose text is shown, as in REVISION:PATH.
func (v *invocation) gitReads() {
	verb := v.subcommands[0]
	if v.modes.has(modeLists) || verb == "log" && !v.has("--patch") {
		return
	}
	for _, o := range v.operands {
		if o.role == "pattern" || strings.HasPrefix(o.text, ":!") || strings.HasPrefix(o.text, ":^") || strings.HasPrefix(o.text, ":(") {
			continue
		}
		name := o.text[strings.IndexByte(o.text, ':')+1:]
		if v.has("--no-index") {
			v.read(o.word, access{traits: Recursive})
		} else if strings.ContainsAny(name, "./") && !strings.Contains(name, "..") || strings.HasPrefix(name, "../") {
			v.touch(Read, v.dir, o.with(name), access{traits: Guessed})
		}
	}
}

// gitDryRun adds what even a dry run does: it asks the remote.
func (v *invocation) gitDryRun() {
	if len(v.subcommands) > 0 && slices.Contains([]string{"push", "fetch", "pull"}, v.subcommands[0]) {
		v.gitRemote(0, 0)
	}
}
