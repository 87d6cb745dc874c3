package runner

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"picket/internal/base/home"
	"picket/internal/confine/profile"
)

// The versions of Landlock that brought what the sandbox uses.
const (
	abiRenames  = 2 // the least that ordinary work needs
	abiTruncate = 3
	abiScopes   = 6
	abiSockets  = 9
)

func landlockABI() int {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	return abi
}

// scopeThread keeps all that the calling, locked thread starts from signalling
// other processes and from their abstract sockets, which no mount can hide.
//
// Scoping every thread would not do: before version 8, each gets a scope of its
// own, and so cannot signal what another has started.
func scopeThread(backend profile.Backend) error {
	if landlockABI() < abiScopes {
		return nil
	}
	config, rules := landlock.Config{Scoped: landlock.V6.Scoped}, []landlock.Rule(nil)
	// Once one layer has rules on files, a layer that is silent on renames forbids
	// them. Bubblewrap cannot mount under any rule on files.
	if backend == profile.Landlock {
		config.HandledAccessFS, rules = ll.AccessFSRefer, []landlock.Rule{landlock.PathAccess(ll.AccessFSRefer, "/")}
	}
	ruleset, _, err := config.NewRulesetFD(rules...)
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	return restrictThread(ruleset)
}

func restrictThread(ruleset int) error {
	return cmp.Or(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), ll.LandlockRestrictSelf(ruleset, 0))
}

func landlockGaps(abi int) []string {
	gaps := []string{
		"Where the project is writable, nothing in it is hidden or read-only: its dotenv files can be read, and git's hooks and config, the agents' settings and paths under never rules can be changed. Git then runs that code outside the sandbox.",
		"Hidden folders can be listed, other processes and their arguments can be seen, and the mode, owner and times of files outside can be changed.",
		"A closed network closes loopback too, so a local test server does not work there.",
		"What picket run started survives if picket itself is killed with SIGKILL.",
	}
	if abi < abiSockets {
		gaps = append(gaps, "This kernel cannot tell Unix sockets apart, so a confined command can use none.")
	} else {
		gaps = append(gaps, "Unix sockets in the project can be reached.")
	}
	if abi < abiScopes {
		gaps = append(gaps, "Other processes of yours can be sent signals.")
	}
	if abi < abiTruncate {
		gaps = append(gaps, "Files outside can be truncated.")
	}
	return gaps
}

// leftOpen reports whether Landlock cannot enforce a mount. It can only grant a
// folder whole, and new files in the project need that.
func (p *plan) leftOpen(m mount) bool {
	whole := func(folder string) bool {
		return home.Within(m.path, folder) && p.access(folder) == profile.Writable
	}
	return m.access != profile.Writable && (whole(p.Project) || p.repo != nil && whole(p.repo.Common))
}

// describeOpen names the very paths that Landlock leaves open in this plan.
func (p *plan) describeOpen() string {
	open := map[profile.Access][]string{}
	for _, m := range p.mounts {
		if p.leftOpen(m) {
			open[m.access] = append(open[m.access], p.shown(m.path))
		}
	}
	var text string
	if paths := open[profile.Hidden]; paths != nil {
		text += " Not hidden: " + strings.Join(paths, ", ") + "."
	}
	if paths := open[profile.ReadOnly]; paths != nil {
		text += " Not read-only: " + strings.Join(paths, ", ") + "."
	}
	return text
}

// grant lists the paths that together give an access to a folder, less the holes in it.
func grant(folder string, holes []string) (paths []string) {
	inside := slices.DeleteFunc(slices.Clone(holes), func(hole string) bool { return !home.Within(hole, folder) })
	if len(inside) == 0 {
		return []string{folder}
	}
	if slices.Contains(inside, folder) {
		return nil
	}
	for _, entry := range list(folder) {
		if entry.Type()&os.ModeSymlink == 0 {
			paths = append(paths, grant(filepath.Join(folder, entry.Name()), inside)...)
		}
	}
	return paths
}

func (p *plan) ruleset(abi int) (int, error) {
	const (
		onFiles = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSResolveUnix
		read    = ll.AccessFSExecute | ll.AccessFSReadFile
		write   = ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSMakeDir |
			ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym | ll.AccessFSRefer
	)
	handled := landlock.AccessFSSet(read | write | ll.AccessFSMakeChar | ll.AccessFSMakeBlock)
	if abi < abiTruncate {
		handled &^= ll.AccessFSTruncate
	}
	if abi >= abiSockets {
		handled |= ll.AccessFSResolveUnix
	}
	var rules []landlock.Rule
	allow := func(rights landlock.AccessFSSet, paths ...string) {
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				rules = append(rules, landlock.PathAccess(rights&handled, path).IgnoreIfMissing())
			} else if err == nil {
				rules = append(rules, landlock.PathAccess(rights&handled&onFiles, path).IgnoreIfMissing())
			}
		}
	}
	for _, start := range append([]mount{{"/", profile.ReadOnly, true}}, p.mounts...) {
		if start.access == profile.Hidden || p.leftOpen(start) {
			continue
		}
		holes := []string{"/dev"}
		if start.path != "/" {
			holes = nil
		}
		for _, m := range p.mounts {
			if m.access < start.access && !p.leftOpen(m) && !slices.Contains(p.sockets, m.path) {
				holes = append(holes, m.path)
			}
		}
		allow(map[profile.Access]landlock.AccessFSSet{profile.ReadOnly: read, profile.Writable: read | write}[start.access], grant(start.path, holes)...)
	}
	if p.access(p.Project) == profile.Writable {
		allow(read|write|ll.AccessFSResolveUnix, p.Project) // it may lie in a temp folder, which has no sockets to offer
	}
	allow(read|write|ll.AccessFSResolveUnix, p.env["TMPDIR"])
	allow(read|write, "/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm")
	for path := range listeners() {
		if !p.Closed && isLocalService(path) && abi >= abiSockets {
			allow(ll.AccessFSResolveUnix, path)
		}
	}
	fd, _, err := landlock.Config{HandledAccessFS: handled}.NewRulesetFD(rules...)
	return fd, err
}

// startLandlocked needs a plan with a scratch folder. A session's commands share
// the keeper's scope, so that they can signal each other; any other needs its own.
func startLandlocked(p *plan, c *Command, standard streams, ownScope bool) (pid int, err error) {
	abi := landlockABI()
	families := []uint32{unix.AF_NETLINK}
	if abi >= abiSockets {
		families = append(families, unix.AF_UNIX)
	}
	if !p.Closed {
		families = append(families, unix.AF_INET, unix.AF_INET6)
	}
	filter, err := callFilter(families...)
	if err != nil {
		return 0, err
	}
	program, err := lookUp(c)
	if err != nil {
		return 0, err
	}
	ruleset, err := p.ruleset(abi)
	if err != nil {
		return 0, fmt.Errorf("cannot set Landlock up: %w", err)
	}
	defer unix.Close(ruleset)
	// For a moment one of this process's threads is in the sandbox; this keeps the command from its memory.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return 0, err
	}
	err = onOwnThread(func() error {
		if ownScope {
			err = scopeThread(profile.Landlock)
		}
		if err := cmp.Or(err, restrictThread(ruleset), loadFilter(filter), dropCapabilities()); err != nil {
			return fmt.Errorf("cannot enter the sandbox: %w", err)
		}
		pid, err = spawn(program, c.Argv, c.Dir, p.environ(), standard)
		return err
	})
	return pid, err
}

func dropCapabilities() error {
	header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	var kept uint32
	for _, capability := range rootKeeps() {
		kept |= sets[0].Permitted & (1 << capability)
	}
	sets = [2]unix.CapUserData{{Effective: kept, Permitted: kept}}
	return unix.Capset(&header, &sets[0])
}
