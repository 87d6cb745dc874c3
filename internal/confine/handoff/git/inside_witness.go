package git

import (
	"bufio"
	"fmt"
	"net/http/httputil"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/sys/unix"

	"picket/internal/confine/handoff"
	"picket/internal/confine/handoff/shim"
	"picket/internal/core/forge"
)

// sendWithWitness makes a request during which the supervisor may ask about commits.
func sendWithWitness(files []shim.File, purpose string, args ...string) (handoff.Reply, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return handoff.Reply{}, err
	}
	unix.CloseOnExec(pair[0])
	unix.CloseOnExec(pair[1])
	go witness(os.NewFile(uintptr(pair[0]), "witness"))
	return send(append(files, shim.File{Own: pair[1], As: witnessFile}), purpose, args...)
}

func witness(conn *os.File) {
	defer conn.Close()
	requests := bufio.NewReader(conn)
	for {
		line, err := requests.ReadString('\n')
		if err != nil {
			return
		}
		kind, revisions, _ := strings.Cut(strings.TrimSpace(line), " ")
		if kind == askAncestry {
			showAncestry(conn, revisions)
		} else if showNew(conn, revisions) != nil {
			return
		}
	}
}

func showAncestry(conn *os.File, span string) {
	const script = `git rev-list --ancestry-path "$0" | git cat-file --batch`
	command := exec.Command("/bin/sh", "-c", script, span)
	command.Env = append(os.Environ(), "GIT_NO_REPLACE_OBJECTS=1")
	command.Stdout = conn
	_ = command.Run() // the update is then judged as a forced one
	fmt.Fprintln(conn, "end")
}

func showNew(conn *os.File, revisions string) error {
	// The log passes over what it lacks, which is meant only for the remote's own commits.
	first, _, _ := strings.Cut(revisions, " ")
	if err := exec.Command("git", "cat-file", "-e", first).Run(); err != nil {
		return err
	}
	chunks := httputil.NewChunkedWriter(conn)
	command := exec.Command("git", forge.LogArguments("--stdin")...)
	command.Stdin = strings.NewReader(strings.ReplaceAll(revisions, " ", "\n") + "\n")
	command.Stdout = chunks
	command.Stderr = os.Stderr
	if err := command.Run(); err != nil {
		return err
	}
	return chunks.Close()
}
