package programs

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"picket/internal/confine/handoff"
	"picket/internal/confine/handoff/shim"
)

// ssh asks once for each host, and about every option that is not known to be harmless.
var ssh = handoff.Program{Name: "ssh", Direct: []string{"-V", "-Q"}, Foresee: foreseeSSH, Serve: serveSSH}

func foreseeSSH(args []string) []handoff.Concern {
	request, err := parseSSH(args)
	if err != nil {
		return nil // the hand-off says why
	}
	concerns, _ := request.concerns(func(string) bool { return true })
	return concerns
}

// overSSH is a program that stays confined, but would start ssh by its full path, past the shim.
func overSSH(name string, starts func([]string) [][]string) handoff.Program {
	return handoff.Program{
		Name:   name,
		Starts: starts,
		Serve:  serveConfined,
		Inside: func(s *shim.Shim) (handoff.Reply, error) {
			return handoff.Reply{}, syscall.Exec(s.Real, append([]string{name, "-S", "ssh"}, s.Args...), os.Environ())
		},
	}
}

// rsync finds the shim of ssh by itself.
var rsync = handoff.Program{Name: "rsync", NoShim: true, Starts: sshOfRsync, Serve: serveConfined}

func serveConfined(*handoff.Call) (handoff.Reply, error) { return stayConfined, nil }

// sshLimits go first, since the first value of a setting holds. An escape in the input could add
// forwardings, and a master's socket would let any confined command use the connection.
var sshLimits = []string{"-oControlPath=none", "-oEscapeChar=none", "-oForkAfterAuthentication=no"}

func serveSSH(c *handoff.Call) (handoff.Reply, error) {
	request, err := parseSSH(c.Args)
	if err != nil {
		return handoff.Reply{}, err
	}
	concerns, reachesLocally := request.concerns(c.MayBePlanted)
	if err := judgeLeaving(c, concerns...); err != nil {
		return handoff.Reply{}, err
	}
	args := slices.Concat(sshLimits, request.args())
	if !reachesLocally {
		return runSSHOutside(c, args)
	}
	keys := handoff.Uncovered{Read: []string{filepath.Join(c.Command.Profile.Home, ".ssh")}}
	if agent := c.Env["SSH_AUTH_SOCK"]; agent != "" {
		keys.Read = append(keys.Read, agent)
		keys.Variables = []string{"SSH_AUTH_SOCK"}
	}
	argv := append([]string{"ssh"}, args...)
	return run(c, handoff.Launch{Argv: argv, Uncovered: keys, Network: true, Unfiltered: true})
}

// runSSHOutside is for an ssh that touches only what the user's own settings name. Those may need other logins or
// a hardware key, and in a user namespace ssh rejects the system's settings, whose owner it cannot see.
func runSSHOutside(c *handoff.Call, args []string) (handoff.Reply, error) {
	command, err := c.Outside("ssh", args...)
	if err != nil {
		return handoff.Reply{}, err
	}
	command.Stdin = c.Files[0]
	command.Stdout = c.Files[1]
	command.Stderr = c.Files[2]
	err = command.Run()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case !exited:
		return handoff.Reply{}, err
	case exit.ExitCode() < 0:
		return handoff.Reply{}, fmt.Errorf("ssh was ended: %w", err)
	}
	return handoff.Reply{Status: exit.ExitCode()}, nil
}
