package git

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"os"
	"os/exec"
	"slices"
	"strings"

	"picket/internal/confine/handoff"
	"picket/internal/confine/handoff/shim"
)

// lfsTransfers are the subcommands that may reach a remote.
var lfsTransfers = []string{
	"pre-push", "push", "fetch", "pull", "smudge", "filter-process", "lock", "locks", "unlock", "prune", "migrate",
}

// runLFS points Git LFS at a socket that the supervisor serves, unless the settings name a server of its own.
func runLFS(s *shim.Shim) (handoff.Reply, error) {
	if len(s.Args) == 0 || !slices.Contains(lfsTransfers, s.Args[0]) || namesLFSServer() {
		return handoff.Reply{Inside: true}, nil
	}
	key := rand.Text()
	return runServed(forLFS, []string{key}, func(local string) *exec.Cmd {
		command := exec.Command(s.Real, s.Args...)
		command.Env = append(os.Environ(), withSettings(lfsSettings(local+key+"/")...))
		command.Stderr = os.Stderr
		return command
	})
}

func namesLFSServer() bool {
	const keys = `^(lfs\.(push)?url|remote\..*\.lfs(push)?url)$`
	for _, source := range []string{"--includes", "--file=.lfsconfig", "--blob=HEAD:.lfsconfig"} {
		named, _ := exec.Command("git", "config", source, "--get-regexp", keys).Output()
		if len(named) > 0 && !strings.Contains(string(named), " http://127.0.0.1:") { // that is an outer run's socket
			return true
		}
	}
	return false
}

func lfsSettings(root string) (added settings) {
	verifies, _ := exec.Command("git", "config", "lfs.locksverify").Output()
	remotes, _ := exec.Command("git", "remote", "--verbose").Output()
	for line := range strings.Lines(string(remotes)) {
		fields := strings.Fields(line)
		if len(fields) < 3 || !mayBeOnNetwork(fields[1]) {
			continue
		}
		endpoint := root + hex.EncodeToString([]byte(fields[1]))
		key := "remote." + fields[0] + ".lfsurl"
		if fields[2] == "(push)" {
			key = "remote." + fields[0] + ".lfspushurl"
		}
		// Left open, this would be found out and then stored under the socket's address.
		locks := setting{"lfs." + endpoint + ".locksverify", cmp.Or(strings.TrimSpace(string(verifies)), "false")}
		added = append(added, setting{key, endpoint}, locks)
	}
	return added
}
