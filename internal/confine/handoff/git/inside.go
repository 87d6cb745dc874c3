package git

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"picket/internal/confine/handoff"
	"picket/internal/confine/handoff/git/renames"
	"picket/internal/confine/handoff/shim"
)

// runGit runs the real git, with this binary in the place of its transport and signing programs.
func runGit(s *shim.Shim) (handoff.Reply, error) {
	name := subcommand(s.Args)
	if len(s.Granted) > 0 {
		return runWatched(s, s.Granted)
	}
	if name == "add" && s.Args[0] == name {
		return runAdd(s)
	}
	if name == "" || slices.Contains(localCommands, name) {
		return handoff.Reply{Inside: true}, nil
	}
	if name == "worktree" {
		reply, isDone, err := handOffWorktrees(s)
		if isDone || err != nil {
			return reply, err
		}
	}
	reply, err := sendStart(name, s.Args)
	if err != nil || reply.Status != 0 {
		return reply, err
	}
	folder := reply.Data[0]
	if name == "diff-index" || name == "diff-files" {
		refreshIndex(s, name)
	}
	return runWatched(s, gitVariables(os.Environ(), folder, name, mayPush(folder, name, s.Real)))
}

// runWatched runs git with further variables, and hands its changes to protected config files off.
func runWatched(s *shim.Shim, env []string) (handoff.Reply, error) {
	wasRefused := false
	program := renames.Program{
		Path:     s.Real,
		Argv:     append([]string{s.Name}, s.Args...),
		Env:      (&exec.Cmd{Env: append(os.Environ(), env...)}).Environ(),
		Lingerer: filepath.Join(valueIn(env, "GIT_EXEC_PATH"), lingerer),
		Started:  s.Child,
	}
	status, err := renames.Run(program, func(from, to string) (bool, error) {
		tookOver, err := replaceConfig(from, to)
		if err != nil {
			fmt.Fprintln(os.Stderr, "picket:", err)
			wasRefused = true
		}
		return tookOver, err
	})
	if errors.Is(err, errors.ErrUnsupported) {
		return handoff.Reply{Inside: true, Env: env}, nil
	}
	if wasRefused { // git passes over some failures to write its config
		status = max(status, 1)
	}
	reply := handoff.Reply{Status: status}
	changesUsersSettings := subcommand(s.Args) == "config" && slices.Contains(s.Args, "--global")
	if changesUsersSettings && status == lockFailure {
		reply.Message = "the user's own git settings are read-only in the sandbox. " +
			"Leave --global out to set this for the project alone; or, " + runOutside
	}
	return reply, err
}

// lockFailure is the status of a git config that could not lock its file.
const lockFailure = 255

// sendStart names the working folder only if there is something to judge. Checking
// it takes time, and the supervisor cannot see every one, such as /dev/shm.
func sendStart(subcommand string, args []string) (handoff.Reply, error) {
	if reachesRemote(subcommand) {
		return send(nil, forStart, args...)
	}
	return sendFromStart(forStart, subcommand)
}

func sendFromStart(args ...string) (handoff.Reply, error) {
	conn, err := shim.SendFrom("", "git", args, shim.Streams())
	if err != nil {
		return handoff.Reply{}, err
	}
	defer conn.Close()
	return conn.Wait()
}

func linger(*shim.Shim) (handoff.Reply, error) { //nolint:unparam // every helper has this form
	renames.Linger()
	return handoff.Reply{}, nil
}

// refreshIndex is for the subcommands that go by a file's inode, and would take a copied hook for a changed one.
func refreshIndex(s *shim.Shim, subcommand string) {
	options := s.Args[:slices.Index(s.Args, subcommand)]
	_ = exec.Command(s.Real, slices.Concat(options, []string{"update-index", "-q", "--refresh"})...).Run()
}

func mayPush(folder, subcommand, git string) bool {
	if exists(folder, "git-"+subcommand) {
		return subcommand == "push"
	}
	alias, _ := exec.Command(git, "config", "alias."+subcommand).Output()
	return subcommand == "push" || strings.Contains(string(alias), "push")
}

// withSettings returns the variable that gives this process's gits further settings.
func withSettings(added ...setting) string { return settings(added).addedTo(os.Environ()) }

// replaceConfig takes over the last step of git's change to a config file that is mounted read-only.
func replaceConfig(from, to string) (tookOver bool, err error) {
	if from != to+".lock" || !isConfigName(to) || !errors.Is(unix.Access(to, unix.W_OK), unix.EROFS) {
		return false, nil
	}
	path, err := filepath.EvalSymlinks(to)
	if err != nil {
		return true, err
	}
	text, err := os.Open(from)
	if err != nil {
		return true, err
	}
	defer text.Close()
	reply, err := send([]shim.File{as(text, stdin)}, forConfig, path)
	if err != nil {
		return true, err
	}
	if reply.Status != 0 {
		return true, errors.New(reply.Message)
	}
	return true, os.Remove(from)
}

// send passes this process's streams, but for those that the files replace.
func send(files []shim.File, purpose string, args ...string) (handoff.Reply, error) {
	for _, stream := range shim.Streams() {
		if !slices.ContainsFunc(files, func(file shim.File) bool { return file.As == stream.As }) {
			files = append(files, stream)
		}
	}
	return handoff.Request("git", append([]string{purpose}, args...), files)
}

func as(file *os.File, number int) shim.File { return shim.File{Own: int(file.Fd()), As: number} }
