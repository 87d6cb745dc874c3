package shell

import (
	"path"
	"slices"

	"picket/internal/core/action"
)

// handle runs the code for a program that the table's roles cannot describe.
func (v *invocation) handle(handler string) {
	switch handler {
	case "":
	case "ansible":
		v.ansible()
	case "api":
		v.apiRequest()
	case "apply-patch":
		v.applyPatch()
	case "at":
		v.inShell(v.word(v.stdin()), nil)
	case "awk":
		v.awk()
	case "builtin":
		v.builtin()
	case "bun":
		v.bun()
	case "cmd":
		v.cmd()
	case "compress":
		v.compress()
	case "confirmed":
		v.confirmedByInput()
	case "copy":
		v.copyFiles()
	case "dd":
		v.dd()
	case "download":
		v.download()
	case "env":
		v.env()
	case "fd":
		v.fd()
	case "find":
		v.find()
	case "git":
		v.git()
	case "httpie":
		v.httpie()
	case "hub":
		v.hub()
	case "install":
		v.install()
	case "kill":
		v.kill()
	case "kubectl-get":
		v.kubectlGet()
	case "mise":
		v.Rest = v.Rest[indexOfText(v.Rest, "--")+1:] // the tools to use come before it
	case "named-secret":
		v.namedSecret()
	case "osascript":
		v.osascript()
	case "package":
		v.packageProgram()
	case "pass":
		v.pass()
	case "patch":
		v.patch()
	case "pgrep":
		v.pgrep()
	case "powershell":
		v.powershell()
	case "print":
		v.printer()
	case "redis":
		v.redis()
	case "robocopy":
		v.robocopy()
	case "sed":
		v.sed()
	case "ssm":
		v.ssm()
	case "tar":
		v.tar()
	case "typed":
		for _, o := range v.Operands {
			v.embedded(o.Word)
		}
	case "unzip":
		v.unzip()
	case "uv":
		v.uv()
	case "xargs":
		v.xargs()
	case "zip":
		v.zip()
	default:
		panic("programs.txt: unknown handler " + handler)
	}
}

// bun takes "-" for code on standard input.
func (v *invocation) bun() {
	if v.operand(0) == "-" {
		v.inline(v.Operands[0].With(v.stdin()))
	}
	v.packageProgram()
}

// uv hands a script to Python, and runs anything else as a program.
func (v *invocation) uv() {
	if len(v.Rest) == 0 {
		return
	}
	first := v.Rest[0]
	if first.Text == "-" || path.Ext(first.Text) == ".py" || action.SchemeLength(first.Text) > 0 {
		v.Rest = slices.Concat([]word{first.With("python")}, v.Rest)
	}
}

// env adds -S, which splits its value into a command.
func (v *invocation) env() {
	if code, ok := v.ValueOf("--split-string"); ok {
		v.inShell(code.With(withArguments(code.Text, v.Rest)), nil)
		v.Rest = nil
	}
}
