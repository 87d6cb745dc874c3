// Package programs says how gh, ssh, container clients, Kubernetes clients and
// cloud clients are handed off. Start with [All].
//
// A client that reads files and starts other programs cannot be trusted with a
// login, whatever its arguments say. So wherever it can be pointed at a gate of
// the supervisor's, it gets no login, and the gate adds it. The arguments are
// checked only for ssh and the cloud clients, which cannot.
package programs

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/confine/handoff"
	"picket/internal/confine/profile"
)

// runOutside is the repair for what a hand-off does not cover.
const runOutside = profile.RunOutside

// All returns the programs.
func All() []handoff.Program {
	return []handoff.Program{
		gh,
		ssh, overSSH("scp", sshOfCopier), overSSH("sftp", sshOfSFTP), rsync,
		engineClient("docker"), engineClient("docker-compose"), podman,
		kubeClient("kubectl", "kustomize", "completion"),
		kubeClient("oc", "kustomize", "completion"),
		kubeClient("helm", "version", "lint", "template", "create", "package", "dependency", "completion"),
		aws().program(), gcloud().program(), az().program(),
		handoff.Unsandboxed("gsutil", "version", "help"),
		handoff.Unsandboxed("nerdctl", "--version", "-v", "--help", "help"),
		handoff.Unsandboxed("ssh-add"),
	}
}

// stayConfined has the shim run the real program itself.
var stayConfined = handoff.Reply{Inside: true}

// userPath returns the path that one of the user's own variables holds, or else the usual one in their home.
func userPath(c *handoff.Call, variable, usual string) string {
	return cmp.Or(c.Command.Env[variable], filepath.Join(c.Command.Profile.Home, usual))
}

func run(c *handoff.Call, launch handoff.Launch) (handoff.Reply, error) {
	launch.Files = c.Files
	status, err := c.Run(launch)
	return handoff.Reply{Status: status}, err
}

// setsItself reports whether the command has given a variable a value other than the user's.
func setsItself(c *handoff.Call, variable string) bool {
	return slices.ContainsFunc(c.Claimed, func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		return name == variable && value != "" && value != c.Command.Env[name]
	})
}
