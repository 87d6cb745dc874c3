package shell

import (
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/hole"
)

// windowsHome is the user's folder on Windows, as WSL sees it.
const windowsHome = "/mnt/c/Users/" + hole.Name

// wslPath turns D:\work into /mnt/d/work.
func wslPath(name string) string {
	name = strings.ReplaceAll(name, `\`, "/")
	switch {
	case hasDrive(name):
		return "/mnt/" + strings.ToLower(name[:1]) + "/" + name[2:]
	case hasPrefixFold(name, "%USERPROFILE%"):
		return windowsHome + name[len("%USERPROFILE%"):]
	case strings.HasPrefix(name, "%"):
		return hole.Any
	}
	return name
}

func hasDrive(name string) bool {
	if len(name) < 2 || name[1] != ':' {
		return false
	}
	letter := name[0] | 0x20
	return 'a' <= letter && letter <= 'z'
}

// cmd follows the commands after cmd.exe's /c.
func (v *invocation) cmd() {
	line := v.stdin()
	for i, arg := range v.args {
		if isOneOf(strings.ToLower(arg.Text), "/c", "/k", "//c") {
			line = commandLine(v.args[i+1:])
			break
		}
	}
	v.markIfForeign(line)
	for command := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune("&|\n", r) }) {
		words := v.windowsWords(command)
		if len(words) > 0 && !v.spent() {
			v.cmdCommand(words)
		}
	}
}

// commandLine joins arguments as WSL does for a Windows program.
func commandLine(args []word) string {
	if len(args) == 1 {
		return args[0].Text
	}
	var line strings.Builder
	for _, arg := range args {
		if strings.Contains(arg.Text, " ") {
			arg.Text = `"` + arg.Text + `"`
		}
		line.WriteString(arg.Text + " ")
	}
	return line.String()
}

// windowsWords splits at blanks outside double quotes.
func (v *invocation) windowsWords(command string) (words []word) {
	v.spend(len(command))
	quoted := false
	splits := func(r rune) bool {
		quoted = quoted != (r == '"')
		return !quoted && strings.ContainsRune(" \t\r", r)
	}
	for field := range strings.FieldsFuncSeq(command, splits) {
		words = append(words, v.word(strings.ReplaceAll(field, `"`, "")))
	}
	return words
}

func (v *invocation) cmdCommand(words []word) {
	paths, switches := windowsOperands(words[1:])
	how := access{entry: true}
	if strings.Contains(switches, "/s") {
		how.traits = action.Recursive
	}
	name := strings.ToLower(words[0].Text)
	switch name {
	case "rd", "rmdir", "del", "erase":
		for _, p := range paths {
			v.touch(action.Delete, v.dir, p, how)
		}
	case "type", "more":
		for _, p := range paths {
			v.read(p, access{})
		}
	case "copy", "xcopy", "move":
		if len(paths) > 1 {
			v.read(paths[0], access{traits: how.traits})
			v.write(paths[1], access{})
		}
	case "cd", "chdir", "pushd":
		if len(paths) > 0 {
			v.dir = changeDir(v.dir, paths[0].Text)
		}
	case "dir", "echo", "set", "ver":
	default:
		words[0].Text = wslPath(name)
		v.invoke(words, v.state.in(v.dir), streams{})
	}
}

// windowsOperands returns the paths, and the switches as one text in lower case.
func windowsOperands(args []word) (paths []word, switches string) {
	for _, arg := range args {
		isSwitch := strings.HasPrefix(arg.Text, "/") && !hasAnyPrefix(arg.Text, "/mnt/", "/home/")
		if isSwitch {
			switches += strings.ToLower(arg.Text)
		} else {
			paths = append(paths, arg.With(wslPath(arg.Text)))
		}
	}
	return paths, switches
}

// robocopy takes SOURCE DESTINATION, and can empty either.
func (v *invocation) robocopy() {
	paths, switches := windowsOperands(v.args)
	onlyLists := strings.Contains(switches+"/", "/l/")
	if len(paths) < 2 || onlyLists {
		return
	}
	tree := access{traits: action.Recursive}
	v.read(paths[0], tree)
	if containsAny(switches, "/mir", "/purge") {
		v.touch(action.Delete, v.dir, paths[1], tree)
	}
	v.write(paths[1], access{})
	if strings.Contains(switches, "/mov") {
		v.touch(action.Delete, v.dir, paths[0], tree)
	}
}
