package runner

import (
	"fmt"
	"strings"
	"testing"
)

// allowing runs a command, says yes to each of its hand-offs until one holds the word, and returns its output.
func (s *client) allowing(refused, script string) (output string) {
	s.Helper()
	s.begin("workspace", script)
	for {
		e := s.next()
		output += string(e.Data)
		if e.HandOff != nil {
			allowed := !strings.Contains(fmt.Sprint(e.HandOff.Argv), refused)
			s.send(request{ID: e.ID, Verdict: &verdict{Question: e.Question, Allowed: allowed, Reason: "no"}})
		}
		if e.Exit != nil {
			return output
		}
	}
}

// From a session's third call on, gh gets a sandbox that was made ahead.
func TestASandboxThatIsMadeAheadIsAsGoodAsANewOne(t *testing.T) {
	each(t, fullBackends, func(r *rig) {
		r.withGh()
		r.policy("[sandbox]\nhide = ['*.key']")
		r.write("visit", `
			test -z "$(ls -A /dev/shm; ls -A $XDG_CACHE_HOME; ipcs -q | grep 0x)" || echo left over
			test "$(ls /proc/self/fd | xargs)" = "0 1 2 3" || echo further files
			grep -qs 'sleep' /proc/[0-9]*/comm && echo further processes
			cat ~/.ssh/id_ed25519 2>/dev/null; cat *.key 2>/dev/null | grep -v Picket
			test -w ~ -o -w .git/config -o -w /proc/sys/vm/swappiness && echo writable
			unshare -U true 2>/dev/null && echo unfiltered
			touch /dev/shm/left $XDG_CACHE_HOME/left; ipcmk -Q > /dev/null; setsid sleep 300 > /dev/null 2>&1 &
			echo "visited ${PWD##*/}"`)
		s := r.session()
		const visits = `for n in 1 2 3 4; do gh ". ~/project/visit"; done`
		want := func(got, want string) {
			r.Helper()
			if got != want {
				r.Errorf("got\n%s\nwant\n%s", got, want)
			}
		}
		want(s.allowing("never", visits), strings.Repeat("visited project\n", 4))
		r.write("sub/file", "")
		r.write("new.key", "a key\n")
		want(s.allowing("never", "cd sub; "+visits+"; cd ..; "+visits),
			strings.Repeat("visited sub\n", 4)+strings.Repeat("visited project\n", 4))
		r.write("~/.config/gh/hosts.yml", "github.com: {user: other}\n")
		want(s.allowing("never", `gh 'grep -o "user: .*" $GH_CONFIG_DIR/hosts.yml'`), "user: other\n")
		want(s.allowing("ran", `gh 'touch ran' 2>/dev/null || echo $?; gh 'exit 7' || echo $?; ls ran 2>/dev/null`),
			"126\n7\n")
		want(s.allowing("never", `gh 'echo $#; cat $2' <(echo piped); gh 'echo $#' $(seq 2000)`), "2\npiped\n2001\n")
	})
}
