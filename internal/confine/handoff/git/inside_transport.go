package git

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"picket/internal/base/lazy"
	"picket/internal/confine/handoff"
	"picket/internal/confine/handoff/git/forward"
	"picket/internal/confine/handoff/shim"
)

// runSSH is left with what [serveSSHHelper] has passed back.
func runSSH(s *shim.Shim) (handoff.Reply, error) {
	args, isGits := sshRequest(s.Args, os.Environ())
	if args == nil {
		return handoff.Reply{}, errMalformed
	}
	if !isGits {
		const text = "over ssh only git's own fetch and push get the user's keys, and %.40s does not (%s)"
		return handoff.Reply{Status: shim.Refused, Message: fmt.Sprintf(text, args[0], runOutside)}, nil
	}
	return sendWithWitness(nil, forSSH, args...)
}

// runReceivePack is called for a push to a folder.
func runReceivePack(s *shim.Shim) (handoff.Reply, error) {
	if len(s.Args) != 1 {
		return handoff.Reply{Inside: true}, nil
	}
	path := s.Args[0]
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		path = filepath.Join(os.Getenv("HOME"), rest)
	}
	dir, _ := unix.Getwd()
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	gitDir := findGitDir(path)
	if gitDir == "" || !errors.Is(unix.Access(gitDir, unix.W_OK), unix.EROFS) {
		return handoff.Reply{Inside: true}, nil
	}
	return sendWithWitness(nil, forFolder, gitDir)
}

// runHTTPHelper is called as git-remote-http REMOTE [URL].
func runHTTPHelper(s *shim.Shim) (handoff.Reply, error) {
	if len(s.Args) == 0 {
		return handoff.Reply{Inside: true}, nil
	}
	address := s.Args[len(s.Args)-1]
	parsed, ok := parseHTTP(address)
	if !ok {
		return handoff.Reply{Inside: true}, nil
	}
	if os.Getenv(pushesVariable) == "" {
		reply, err := send(nil, forRoute, address)
		if err != nil || reply.Status != 0 {
			return reply, err
		}
		if route := reply.Data[0]; route != routeOwn && needsNoHandOff(s, route) {
			return handoff.Reply{Inside: true}, nil
		}
	}
	return runThroughForwarder(s.Real, parsed)
}

var wantsLogin = lazy.NewRegexp(`could not read (Username|Password)|Authentication failed`)

// needsNoHandOff tries the first step of a fetch without any login.
func needsNoHandOff(s *shim.Shim, route string) bool {
	trial := exec.Command(s.Real, s.Args...)
	trial.Env = append(os.Environ(), "LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=",
		withSettings(setting{"credential.helper", ""}, setting{"protocol.version", "2"}))
	trial.Stdin = strings.NewReader("stateless-connect git-upload-pack\n")
	var complaint bytes.Buffer
	trial.Stderr = &complaint
	answer, _ := trial.Output()
	if len(answer) > 0 {
		return true
	}
	return route == routeOpen && !wantsLogin.Compiled().Match(complaint.Bytes())
}

// runThroughForwarder points git's own helper at a socket that the supervisor serves.
func runThroughForwarder(helper string, parsed *url.URL) (handoff.Reply, error) {
	key := rand.Text()
	return runServed(forHTTP, []string{parsed.String(), key}, func(local string) *exec.Cmd {
		command := exec.Command(helper, local, local)
		command.Env = append(os.Environ(), "no_proxy=*", "NO_PROXY=*",
			withSettings(setting{"http." + local + ".extraHeader", forward.KeyHeader + ": " + key}))
		command.Stderr = renamer{local, httpDestination(parsed, false).address}
		return command
	})
}

// runServed runs a helper while the supervisor serves a socket for it, whose URL prepare is given.
func runServed(purpose string, args []string, prepare func(local string) *exec.Cmd) (handoff.Reply, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return handoff.Reply{}, err
	}
	socket, socketErr := listener.File()
	ended, announceEnd, pipeErr := os.Pipe()
	if err := cmp.Or(socketErr, pipeErr); err != nil {
		return handoff.Reply{}, err
	}
	defer socket.Close()
	defer ended.Close()
	local := "http://" + listener.Addr().String() + "/"
	listener.Close()

	command := prepare(local)
	command.Stdin = os.Stdin
	command.Stdout = os.Stdout
	if err := command.Start(); err != nil {
		return handoff.Reply{}, err
	}
	helperEnd := make(chan error, 1)
	go func() {
		helperEnd <- command.Wait()
		announceEnd.Close()
	}()
	files := []shim.File{as(socket, stdin), as(ended, stdout)}
	reply, err := sendWithWitness(files, purpose, args...)
	if err != nil || reply.Status != 0 {
		_ = command.Process.Kill()
		return reply, err
	}
	return statusOf(<-helperEnd)
}

// renamer has the helper's messages name the remote, not the forwarder.
type renamer struct{ local, remote string }

func (r renamer) Write(message []byte) (int, error) {
	_, err := os.Stderr.WriteString(strings.ReplaceAll(string(message), r.local, r.remote))
	return len(message), err
}
