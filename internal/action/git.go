package action

import (
	"path"
	"slices"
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
	if key := v.value(v.state, "GIT_CONFIG_KEY_0") + v.value(v.state, "GIT_CONFIG_PARAMETERS"); strings.Contains(strings.ToLower(key), "core.hookspath") {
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
		if v.gitRemote(Upload) {
			return // an address of its own: where the clone lies says nothing
		}
	case "fetch", "pull", "ls-remote":
		v.gitRemote(0)
		return
	case "clone":
		if v.gitRemote(0); len(v.operands) > 1 {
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
		v.gitReads()
		return
	case "rev-parse":
		v.gitLocation()
		return
	case "ls-files":
		if len(v.args) == v.globals+1 || len(v.args) == v.globals+2 && v.has("-z") {
			v.print(foundIn(".", "") + "\n")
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

// gitSetting follows one -c KEY=VALUE.
func (v *invocation) gitSetting(setting word) {
	key, value, _ := strings.Cut(setting.text, "=")
	switch key = strings.ToLower(key); key {
	case "core.hookspath":
		v.mark(HooksPath)
	case "core.pager", "core.editor", "core.sshcommand", "core.fsmonitor", "sequence.editor", "diff.external":
		v.embedded(setting.with(value))
	}
	if strings.HasPrefix(key, "remote.") && (strings.HasSuffix(key, ".mirror") && value != "false" || strings.HasSuffix(key, ".push") && strings.HasPrefix(value, "+")) {
		v.imply("--force")
	}
	if name, ok := strings.CutPrefix(key, "alias."); ok && len(v.operands) > 0 && strings.EqualFold(v.operands[0].text, name) {
		code, isShell := strings.CutPrefix(value, "!")
		if !isShell {
			code = "git " + code
		}
		at := slices.Index(v.args, v.operands[0].word)
		v.inShell(setting.with(code+" "+quoteAll(texts(v.args[at+1:]))), nil)
	}
}

// gitRemote records the connection, and reports whether the command gave an address for it.
func (v *invocation) gitRemote(traits Traits) bool {
	remote := word{span: v.whole}
	if len(v.operands) > 0 {
		remote = v.operands[0].word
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
		case p.everyIn == "." || strings.Trim(name, "*/.") == "" && p.text != "" || v.within(v.real(v.Project), v.real(absolute(v.dir, name))):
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
	if changes && len(words) > 0 && strings.EqualFold(words[0], "core.hooksPath") {
		v.mark(HooksPath)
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
