package git

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/base/home"
	"picket/internal/confine/handoff"
	"picket/internal/confine/handoff/shim"
)

var (
	fetchingCommands = []string{"fetch", "pull", "ls-remote"}
	remoteCommands   = []string{"fetch", "pull", "ls-remote", "push", "clone", "send-pack"}
	// valuedOptions are git's own that take the next argument.
	valuedOptions = []string{"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source"}
)

// subcommand returns "" if there is none.
func subcommand(args []string) string {
	for i := 0; i < len(args); i++ {
		if slices.Contains(valuedOptions, args[i]) {
			i++
		} else if !strings.HasPrefix(args[i], "-") {
			return args[i]
		}
	}
	return ""
}

func reachesRemote(name string) bool { return slices.Contains(remoteCommands, name) }

// grantStart is [request.start] for a shim that asks first, and so sends git's arguments as they are.
func (r *request) grantStart() (handoff.Reply, error) {
	reply, err := r.start(r.Args)
	if err != nil {
		return handoff.Reply{}, err
	}
	name := r.Args[0]
	return handoff.Reply{Inside: true, Env: gitVariables(r.Claimed, reply.Data[0], name, name == "push")}, nil
}

// start judges the arguments of a git that can reach a remote, and replies with its folder of helpers.
func (r *request) start(args []string) (handoff.Reply, error) {
	if reachesRemote(subcommand(args)) {
		if err := r.judgeArguments(args); err != nil {
			return handoff.Reply{}, err
		}
	}
	folder, err := r.helperFolder()
	return handoff.Reply{Data: []string{folder}}, err
}

// judgeArguments settles the use of the project's own remotes in the same question where
// it can, so that the person is not asked again when git connects.
func (r *request) judgeArguments(args []string) error {
	question := handoff.Question{Argv: append([]string{"git"}, args...)}
	pushes := args[0] == "push"
	var given *consent
	if pushes {
		given = readConsent(args[1:])
	}
	isUnderstood := given != nil || slices.Contains(fetchingCommands, args[0])
	if !isUnderstood || r.isInScratchFolder() {
		return r.Judge(question)
	}
	if err := r.loadSettings(); err != nil {
		return err
	}
	meant := r.meantRemotes(args[1:], pushes)
	question.Network = slices.ContainsFunc(meant, func(m remote) bool { return mayBeOnNetwork(m.address) })
	question.Leaves = question.Network || pushes && meant != nil
	if err := r.Judge(question); err != nil {
		return err
	}
	r.memory().allow(pushes, meant...)
	r.memory().announce(given)
	return nil
}

// meantRemotes returns the project's remotes that the first operand names, or all if there is none.
func (r *request) meantRemotes(args []string, pushes bool) []remote {
	own := r.settings.remotes(pushes)
	first := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	if first < 0 {
		return own
	}
	var meant []remote
	for _, candidate := range own {
		if args[first] == candidate.name || args[first] == candidate.address {
			meant = append(meant, candidate)
		}
	}
	return meant
}

// isInScratchFolder reports whether the rules may take the repository for a throw-away one.
func (r *request) isInScratchFolder() bool {
	if home.Within(r.Dir, r.Command.Profile.Project) {
		return false
	}
	return slices.ContainsFunc([]string{"/tmp", "/var/tmp", r.Env["TMPDIR"]}, func(temp string) bool {
		resolved, err := filepath.EvalSymlinks(temp)
		return err == nil && temp != "" && home.Within(r.Dir, resolved)
	})
}

// helpersVersion rises when the folder of helpers is to hold something else.
const helpersVersion = 8

// helperFolder stands in for git's own folder of programs, which git puts first on PATH. It
// links to all of them but those that this binary replaces, and is made once for each git.
func (r *request) helperFolder() (string, error) {
	git, err := r.Find("git")
	if err != nil {
		return "", err
	}
	binary, binaryErr := os.Executable()
	info, statErr := os.Stat(git)
	if err := errors.Join(binaryErr, statErr); err != nil {
		return "", err
	}
	resolved, _ := filepath.EvalSymlinks(git)
	lfs, _ := r.Find(lfsHelper)
	identity := fmt.Sprintln(binary, resolved, info.ModTime().UnixNano(), helpersVersion, r.Env["GIT_EXEC_PATH"], lfs)
	digest := sha256.Sum256([]byte(identity))
	folder := filepath.Join(r.Folder(), fmt.Sprintf("%sgit-%x", shim.FolderPrefix, digest[:8]))
	if _, err := os.Stat(folder); err == nil {
		return folder, nil
	}
	draft, err := os.MkdirTemp(r.Folder(), "draft-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(draft)
	if err := r.linkHelpers(draft, binary, lfs); err != nil {
		return "", fmt.Errorf("cannot set git's helpers up: %w", err)
	}
	if err := os.Rename(draft, folder); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	return folder, nil
}

func (r *request) linkHelpers(folder, binary, lfs string) error {
	command, err := r.outside("git", "--exec-path")
	if err != nil {
		return err
	}
	line, err := output(command)
	if err != nil {
		return err
	}
	gitsOwn := strings.TrimSuffix(line, "\n")
	entries, err := os.ReadDir(gitsOwn)
	if err != nil {
		return err
	}
	targets := map[string]string{"git": command.Path, lfsHelper: lfs}
	for _, entry := range entries {
		targets[entry.Name()] = filepath.Join(gitsOwn, entry.Name())
	}
	var failures []error
	for name := range helpers() {
		if name == lfsHelper && targets[name] == "" {
			delete(targets, name) // hooks look whether it is installed
			continue
		}
		description := shim.Description{Real: targets[name], HasInside: true}
		if name == sshHelper {
			description.AsksFirst = []string{shim.Any}
		}
		failures = append(failures, os.WriteFile(filepath.Join(folder, "."+name), description.Encode(), 0o600))
		targets[name] = binary
	}
	for name, target := range targets {
		failures = append(failures, os.Symlink(target, filepath.Join(folder, name)))
	}
	return errors.Join(failures...)
}
