package shell

import (
	"path"
	"slices"
	"strings"

	"picket/internal/core/action"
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
	words := v.Rest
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
	io := streams{in: v.io.in}
	if v.io.out != nil {
		io.out = new(strings.Builder) // it is not shown, and what it is stays unknown
	}
	follow(s, io)
	v.machine = here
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

// touchRemote marks the program in hand if what it does to a path on another machine loses data.
func (a *analyzer) touchRemote(kind action.Kind, dir string, w word, how access) {
	name := path.Clean(absolute(dir, w.Text))
	if kind == action.Read {
		if !how.traits.Has(action.Guessed) && isCredentialStore(name) && a.outlasts(name) {
			a.lastRun().Traits |= action.PrintsSecret
		}
		return
	}
	if !a.outlasts(name) || isScratch(name) {
		return
	}
	isMany := how.traits.Has(action.Recursive) || strings.ContainsAny(name, "*?"+hole.Depth)
	losesData := isMany || holdsData(name)
	switch {
	case kind == action.Write:
		losesData = isDisk(name) || a.truncates() && holdsData(name)
	case a.lastRun().Command.Name == "mv":
		losesData = false
	}
	if losesData {
		a.lastRun().Traits |= action.DeletesRemotely
	}
}

// truncates reports whether the program in hand writes nothing but emptiness or noise.
func (a *analyzer) truncates() bool {
	c := a.lastRun().Command
	return isOneOf(c.Name, "truncate", "shred", ":", "true") || indexOfText(c.Args, "/dev/null") >= 0
}

// lastRun is never nil on another machine, since some program led there.
func (a *analyzer) lastRun() *action.Action {
	for i := range slices.Backward(a.actions) {
		if a.actions[i].Kind == action.Run {
			return &a.actions[i]
		}
	}
	return nil
}

func (a *analyzer) outlasts(name string) bool {
	if !a.disposable {
		return true
	}
	return slices.ContainsFunc(a.mounts, func(point string) bool {
		return hole.StartsUnknown(name[1:]) || a.Within(name, point) || a.Within(point, strings.TrimSuffix(name, "/*"))
	})
}

// scratchFolders hold what a program makes again by itself.
var scratchFolders = []string{
	"tmp", "temp", "cache", ".cache", "caches", "node_modules", "__pycache__", ".pytest_cache", ".venv", "venv",
	"dist", "build", "target", ".next", ".nuxt", "coverage", "vendor",
}

func isScratch(name string) bool {
	isInScratch := slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return slices.Contains(scratchFolders, part)
	})
	isLeftover := isOneOf(path.Ext(name), ".pyc", ".tmp", ".pid", ".lock", ".sock", ".log", ".o")
	return isInScratch || isLeftover || strings.HasPrefix(name, "/var/lib/apt/lists")
}

// holdsData reports whether a single file is, by its name, a database, a backup or a key.
func holdsData(name string) bool {
	switch path.Ext(strings.TrimSuffix(name, ".gz")) {
	case ".db", ".sqlite", ".sqlite3", ".sql", ".dump", ".rdb", ".aof", ".env", ".key", ".pem", ".tfstate":
		return true
	}
	return containsAny(name, "backup", "/var/lib/", "/data/", "/.ssh/", "/.env.")
}

// isCredentialStore knows the commonest ones, since no rule on paths reaches another machine.
func isCredentialStore(name string) bool {
	isPrivateKey := strings.Contains(name, "/.ssh/id_") && path.Ext(name) != ".pub"
	return isPrivateKey || containsAny(name, "/.aws/credentials", "/.kube/config", "/.docker/config.json",
		"/.netrc", "/.pgpass", "/.git-credentials", "/.vault-token", "/config/master.key")
}

func isDisk(name string) bool {
	first, _ := device(name)
	return hasAnyPrefix(first, "sd", "hd", "vd", "xvd", "nvme", "mmcblk", "md", "mapper", "disk")
}

// ansible runs the arguments of its shell and command modules on each host.
func (v *invocation) ansible() {
	module, _ := v.ValueOf("--module-name")
	code, hasCode := v.ValueOf("--args")
	if hasCode && isOneOf(afterLast(module.Text, '.'), "", "shell", "command", "raw") {
		v.remoteShell(code)
	}
}
