package shell

import (
	"path"
	"strings"

	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// machine says where a command runs, if not here.
type machine struct {
	remote bool
	// disposable is a new container, in which only the folders in mounts outlast the command.
	disposable bool
	mounts     []string
}

// remoteHome is the home folder on another machine, whose name is not known.
const remoteHome = "/home/" + hole.Name

// remoteCommand follows a command for another machine or a container.
func (v *invocation) remoteCommand() {
	words := append(v.entryPoint(), v.Rest...)
	switch {
	case !v.Modes.Has(program.Joins):
		v.elsewhere(func(s *state, io streams) { v.invoke(words[indexOfText(words, "--")+1:], s, io) })
		if len(words) == 1 && strings.Contains(words[0].Text, " ") { // heroku run 'rails db:drop'
			v.remoteShell(words[0])
		}
	case len(words) > 0:
		v.remoteShell(v.word(joined(words)))
	default:
		v.elsewhere(func(s *state, _ streams) { v.subshellCode(v.word(v.stdin()), s, streams{}) })
	}
	if v.Name == "ssh" {
		v.print(hole.Foreign)
	}
}

// entryPoint returns the client that an image such as hashicorp/terraform or amazon/aws-cli hands its arguments to.
func (v *invocation) entryPoint() []word {
	if !v.Modes.Has(program.Disposable) || len(v.Rest) == 0 {
		return nil
	}
	image, _, _ := strings.Cut(path.Base(v.operand(0)), ":")
	name := strings.TrimSuffix(image, "-cli")
	isClient := program.Lookup(name).Has(program.Online | program.Cloud)
	namesProgram := v.Has("--entrypoint") || isOneOf(program.Name(v.Rest[0].Text), name, "sh", "bash")
	if !isClient || namesProgram {
		return nil
	}
	return []word{v.word(name)}
}

func (v *invocation) remoteShell(code word) {
	v.elsewhere(func(s *state, io streams) { v.subshellCode(code, s, io) })
}

// elsewhere follows something on the machine that the program reaches. Its paths are not this machine's.
func (v *invocation) elsewhere(follow func(*state, streams)) {
	here := v.machine
	v.machine = machine{remote: true, disposable: v.Modes.Has(program.Disposable), mounts: v.mountPoints()}
	s := (&state{cwd: unknownFolder}).set("HOME", remoteHome).set("TMPDIR", "/tmp")
	dir, hasDir := v.ValueOf("--workdir")
	if hasDir {
		s = s.in(changeDir(unknownFolder, dir.Text))
	}
	for _, setting := range v.ValuesOf("--env") {
		name, value, _ := strings.Cut(setting.Text, "=")
		if value != "" {
			s = s.export(name, value)
		}
	}
	io := streams{in: v.io.in}
	if v.io.out != nil {
		io.out = new(strings.Builder) // it is not shown, and what it is stays unknown
	}
	follow(s, io)
	v.machine = here
	if io.out != nil && hole.IsSecret(io.out.String()) {
		v.io.print(hole.Secret)
	}
}

// mountPoints returns the folders in a container at which volumes appear.
func (v *invocation) mountPoints() (points []string) {
	for _, volume := range v.ValuesOf("--volume") {
		_, target, _ := strings.Cut(volume.Text, ":")
		target, _, _ = strings.Cut(target, ":")
		points = append(points, target)
	}
	if v.Has("--mount", "--volumes-from") {
		points = append(points, "/")
	}
	return points
}

// ansible runs the arguments of its shell and command modules on each host, and its file module can delete.
func (v *invocation) ansible() {
	module, _ := v.ValueOf("--module-name")
	code, hasCode := v.ValueOf("--args")
	if !hasCode {
		return
	}
	switch afterLast(module.Text, '.') {
	case "", "shell", "command", "raw":
		v.remoteShell(code)
	case "file":
		if strings.Contains(code.Text, "state=absent") {
			v.ansibleDelete(code)
		}
	}
}

func (v *invocation) ansibleDelete(settings word) {
	for setting := range strings.FieldsSeq(settings.Text) {
		key, value, _ := strings.Cut(setting, "=")
		if isOneOf(key, "path", "dest", "name") {
			v.remoteShell(settings.With("rm -r " + value))
		}
	}
}

// ssm runs the list of commands in its parameters, which are JSON or commands=[...].
func (v *invocation) ssm() {
	parameters, _ := v.ValueOf("--parameters")
	_, list, _ := strings.Cut(parameters.Text, "commands")
	list = strings.TrimLeft(strings.TrimPrefix(list, `"`), "=: [")
	if !hasAnyPrefix(list, `"`, "'") {
		v.remoteShell(parameters.With(strings.TrimSuffix(list, "]")))
		return
	}
	var lines []string
	for _, l := range literals(list) {
		lines = append(lines, l.text)
	}
	v.remoteShell(parameters.With(strings.Join(lines, "\n")))
}
