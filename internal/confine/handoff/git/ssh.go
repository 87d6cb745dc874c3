package git

import (
	"cmp"
	"os"
	"os/exec"
	"slices"
	"strings"

	"picket/internal/base/lazy"
	"picket/internal/confine/handoff"
)

var (
	sshServices = []string{"git-upload-pack", receivePack, "git-upload-archive"}
	gitProtocol = lazy.NewRegexp(`^(version=\d)?$`)
	// sshOptions take back what a user's config may grant a host beyond one command.
	// A new master's socket may lie in a temp folder, where any confined command could use the connection.
	sshOptions = []string{
		"-T", "-x", "-a", "-o", "ClearAllForwardings=yes", "-o", "PermitLocalCommand=no", "-o", "SendEnv=GIT_PROTOCOL",
		"-o", "ControlMaster=no",
	}
)

func sshDestination(address sshAddress, pushes bool) destination {
	return destination{address: address.String(), pushes: pushes, is: func(other string) bool {
		parsed, ok := parseSSH(other)
		return ok && parsed == address
	}}
}

// sshRequest turns ssh [-o SendEnv=GIT_PROTOCOL] [-4|-6] [-p PORT] HOST "SERVICE 'PATH'"
// into the arguments of a request, and reports whether the service is one of git's own.
func sshRequest(words, env []string) (args []string, isGits bool) {
	if len(words) < 2 {
		return nil, false
	}
	options := words[:len(words)-2]
	host := words[len(words)-2]
	service, quoted, _ := strings.Cut(words[len(words)-1], " ")
	path, isQuoted := unquote(quoted)
	port := ""
	if i := slices.Index(options, "-p"); i >= 0 && i+1 < len(options) {
		port = options[i+1]
	}
	args = []string{service, host, port, path, valueIn(env, "GIT_PROTOCOL"), valueIn(env, givenSSHVariable)}
	return args, isQuoted && slices.Contains(sshServices, service)
}

// serveSSHHelper spares a fetch the whole start of this binary. A push needs it, for its witness.
func serveSSHHelper(c *handoff.Call) (handoff.Reply, error) {
	args, isGits := sshRequest(c.Args, c.Claimed)
	if !isGits || args[0] == receivePack {
		return handoff.Reply{Inside: true}, nil
	}
	return (&request{Call: c}).serveSSH(args)
}

func (r *request) serveSSH(args []string) (handoff.Reply, error) {
	if len(args) != 6 {
		return handoff.Reply{}, errMalformed
	}
	service := args[0]
	address := sshAddress{host: args[1], port: args[2], path: args[3]}
	protocol := args[4]
	if !slices.Contains(sshServices, service) || !address.isValid() || !gitProtocol.MatchString(protocol) {
		return handoff.Reply{}, errMalformed
	}
	to, err := r.reach(sshDestination(address, service == receivePack))
	if err != nil {
		return handoff.Reply{}, err
	}
	command, err := r.sshCommand(address, service+" "+quote(address.path))
	if err != nil {
		return handoff.Reply{}, err
	}
	command.Env = append(command.Env, "GIT_PROTOCOL="+protocol)
	command.Stdout = r.file(stdout)
	command.Stderr = r.file(stderr)
	run := func(input *os.File) (handoff.Reply, error) {
		command.Stdin = input
		reply, err := statusOf(command.Run())
		if args[5] != r.Env["GIT_SSH_COMMAND"] {
			reply.Message = "ssh ran with the user's settings, not the command's GIT_SSH_COMMAND"
		}
		return reply, err
	}
	if service == receivePack {
		return r.pushThrough(to, run)
	}
	return run(r.file(stdin))
}

// sshCommand runs the ssh that the user's git would. It runs in no sandbox, since its config
// may name keys, agents and proxies anywhere.
func (r *request) sshCommand(address sshAddress, remoteCommand string) (*exec.Cmd, error) {
	usual := quote(cmp.Or(r.Env["GIT_SSH"], "ssh"))
	program := cmp.Or(r.Env["GIT_SSH_COMMAND"], r.settings.last("core.sshcommand"), usual)
	if err := r.checkHelpers(program); err != nil {
		return nil, err
	}
	args := append([]string{"-c", program + ` "$@"`, "ssh"}, sshOptions...)
	if address.port != "" {
		args = append(args, "-p", address.port)
	}
	return r.outside("sh", append(args, address.host, remoteCommand)...)
}
