// Package git hands off the few parts of git that need what the sandbox keeps from it: its
// transport, its signing, and changes to its config and hooks. Start with [Programs].
//
// Git itself always runs confined, and so do its hooks, filters and helpers. The files named
// inside*.go run there too, and nothing rests on them. The others run in the supervisor.
package git

import (
	"errors"
	"os"

	"picket/internal/confine/handoff"
	"picket/internal/confine/handoff/shim"
	"picket/internal/confine/plan"
)

// The first argument of a request says what it is for, unless it is one of [remoteCommands].
const (
	forStart  = "start"  // git's arguments
	forRoute  = "route"  // a URL
	forHTTP   = "http"   // a URL and a key; a listening socket is its input
	forSSH    = "ssh"    // a service, host, port, path and protocol, and the GIT_SSH_COMMAND that git was given
	forFolder = "folder" // the path of a repository to push to
	forConfig = "config" // the path of a config file; the new text is its input
	forLFS    = "lfs"    // a key; a listening socket is its input
	forIgnore = "ignore" // the folder in which git add runs
	forGPG    = "gpg"    // a key; the commit or tag is its input
	forSSHKey = "sshkey" // a key's path and, if it can be read, its text; the commit or tag is its input

	forWorktree = "worktree" // the path of a worktree to remove
	forNewTree  = "tree"     // the path of a worktree that the command cannot make
	forPrune    = "prune"    // git's verb
)

// The files of a request.
const (
	stdin = iota
	stdout
	stderr
	// witnessFile leads to the shim, which shows commits.
	witnessFile
)

// The names under which git starts this binary.
const (
	httpHelper  = "git-remote-http"
	httpsHelper = "git-remote-https"
	receivePack = "git-receive-pack"
	lfsHelper   = "git-lfs"
	sshHelper   = "picket-git-ssh"
	signHelper  = "picket-git-sign"
	lingerer    = "picket-git-linger"
)

// localCommands neither reach a remote, nor sign, nor write config.
var localCommands = []string{
	"--version", "version", "status", "rm", "mv", "clean", "rev-parse", "ls-files", "ls-tree", "describe",
	"symbolic-ref", "show-ref", "for-each-ref", "merge-base", "check-ignore", "check-attr", "hash-object",
	"update-index", "write-tree",
}

var errMalformed = errors.New("this is no request that git makes")

// Programs returns git, and the helpers that it finds in place of its own.
func Programs() []handoff.Program {
	programs := []handoff.Program{{
		Name:      "git",
		Direct:    localCommands,
		Inside:    runGit,
		AsksFirst: remoteCommands,
		Serve:     serve,
		Before: func(c *handoff.Call) []plan.FolderCopy {
			r := &request{Call: c}
			r.findRepository()
			r.prepareSparseCheckout()
			return r.copyHooks()
		},
		After: func(c *handoff.Call) error { return (&request{Call: c}).installHooks() },
	}}
	for name, inside := range helpers() {
		helper := handoff.Program{Name: name, NoShim: true, Inside: inside, Serve: serve}
		if name == sshHelper {
			helper.Needs = "git"
			helper.Serve = serveSSHHelper
		}
		programs = append(programs, helper)
	}
	return programs
}

func helpers() map[string]func(*shim.Shim) (handoff.Reply, error) {
	return map[string]func(*shim.Shim) (handoff.Reply, error){
		httpHelper:  runHTTPHelper,
		httpsHelper: runHTTPHelper,
		receivePack: runReceivePack,
		lfsHelper:   runLFS,
		sshHelper:   runSSH,
		signHelper:  runSigner,
		lingerer:    linger,
	}
}

func serve(c *handoff.Call) (handoff.Reply, error) {
	r := &request{Call: c}
	if len(c.Args) > 0 && reachesRemote(c.Args[0]) {
		return r.grantStart()
	}
	if len(c.Args) < 2 {
		return handoff.Reply{}, errMalformed
	}
	args := c.Args[1:]
	switch c.Args[0] {
	case forStart:
		return r.start(args)
	case forRoute:
		return r.route(args[0])
	case forHTTP:
		return r.serveHTTP(args)
	case forSSH:
		return r.serveSSH(args)
	case forFolder:
		return r.pushToFolder(args[0])
	case forConfig:
		return handoff.Reply{}, r.writeConfig(args[0])
	case forWorktree:
		return handoff.Reply{}, r.removeWorktree(args[0])
	case forNewTree:
		return handoff.Reply{}, r.explainNewWorktree(args[0])
	case forPrune:
		return handoff.Reply{}, r.pruneWorktrees()
	case forLFS:
		return r.serveLFS(args[0])
	case forIgnore:
		return r.keptFromGit(args[0]), nil
	case forGPG:
		return r.signWithGPG(args[0])
	case forSSHKey:
		return r.signWithSSHKey(args)
	}
	return handoff.Reply{}, errMalformed
}

// request is a call, with what has been read for it.
type request struct {
	*handoff.Call
	settings settings // nil until loadSettings
}

// file returns nil for one that was not sent, on which every use fails.
func (r *request) file(number int) *os.File {
	if number >= len(r.Files) {
		return nil
	}
	return r.Files[number]
}

// plainFile refuses a pipe or the like, on which the supervisor could be kept waiting for ever.
func (r *request) plainFile(number int) (*os.File, error) {
	info, err := r.file(number).Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, errMalformed
	}
	return r.file(number), nil
}

// judgeInProject keeps a temp folder from excusing what is done to a real remote or config.
func (r *request) judgeInProject(question handoff.Question) error {
	inProject := *r.Call
	inProject.Dir = r.Command.Profile.Project
	return inProject.Judge(question)
}

func concernEachTime(reason string) []handoff.Concern {
	return []handoff.Concern{{Reason: reason, Once: true}}
}

func concern(reason string) []handoff.Concern { return []handoff.Concern{{Reason: reason}} }
