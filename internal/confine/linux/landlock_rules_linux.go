package linux

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"picket/internal/base/home"
	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
)

// Sets of Landlock's rights.
const (
	mayRead  = ll.AccessFSExecute | ll.AccessFSReadFile
	mayWrite = ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile |
		ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym |
		ll.AccessFSRefer
	mayConnect = ll.AccessFSResolveUnix
	// rightsOfFiles are those that a rule can give on what is no folder.
	rightsOfFiles = mayRead | mayConnect | ll.AccessFSWriteFile | ll.AccessFSTruncate
)

var usableDevices = []string{
	"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom",
	"/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm",
}

// grants gathers the rules of a ruleset.
type grants struct {
	handled landlock.AccessFSSet // the rights that are denied unless a rule gives them
	rules   []landlock.Rule
}

// newRuleset needs a plan with a scratch folder.
func newRuleset(p *plan.Plan, abi int) (fd int, err error) {
	g := &grants{handled: handledRights(abi)}
	g.allowMounts(p)
	if p.Access(p.Project) == profile.Writable {
		g.allow(mayRead|mayWrite|mayConnect, p.Project) // it may lie in a temp folder, which has no sockets to offer
	}
	g.allow(mayRead|mayWrite|mayConnect, p.Env["TMPDIR"])
	g.allow(mayRead|mayWrite, usableDevices...)
	g.allow(mayRead|mayWrite, gpus("/dev")...)
	for _, shown := range p.Shown {
		g.allow(mayRead|mayConnect, shown.Path)
	}
	if !p.Closed && abi >= abiSockets {
		for path := range listeners() {
			if isLocalService(p, path) {
				g.allow(mayConnect, path)
			}
		}
	}
	config := landlock.Config{HandledAccessFS: g.handled}
	if p.Filtered() {
		config.HandledAccessNet = ll.AccessNetConnectTCP
	}
	if p.Filtered() && abi >= abiUDP {
		config.HandledAccessNet |= ll.AccessNetConnectSendUDP
	}
	fd, _, err = config.NewRulesetFD(g.rules...)
	return fd, err
}

func handledRights(abi int) landlock.AccessFSSet {
	handled := landlock.AccessFSSet(mayRead | mayWrite | ll.AccessFSMakeChar | ll.AccessFSMakeBlock)
	if abi < abiTruncate {
		handled &^= ll.AccessFSTruncate
	}
	if abi >= abiSockets {
		handled |= mayConnect
	}
	return handled
}

func (g *grants) allowMounts(p *plan.Plan) {
	// A socket needs no hole: it is closed unless a rule opens it.
	enforced := slices.DeleteFunc(slices.Clone(p.Mounts), func(m plan.Mount) bool {
		return m.Socket || !landlockEnforces(p, m)
	})
	root := plan.Mount{Path: "/", Access: profile.ReadOnly, Dir: true}
	for _, m := range append([]plan.Mount{root}, enforced...) {
		switch m.Access {
		case profile.ReadOnly:
			g.allow(mayRead, around(m.Path, holesIn(m, enforced))...)
		case profile.Writable:
			g.allow(mayRead|mayWrite, around(m.Path, holesIn(m, enforced))...)
		}
	}
}

// holesIn lists the paths that must not get a mount's access.
func holesIn(outer plan.Mount, mounts []plan.Mount) []string {
	var holes []string
	if outer.Path == "/" {
		holes = append(holes, "/dev")
	}
	for _, m := range mounts {
		if m.Access < outer.Access {
			holes = append(holes, m.Path)
		}
	}
	return holes
}

// around lists the paths that together make up a folder, less the holes in it.
func around(folder string, holes []string) []string {
	inside := slices.DeleteFunc(slices.Clone(holes), func(hole string) bool { return !home.Within(hole, folder) })
	if len(inside) == 0 {
		return []string{folder}
	}
	if slices.Contains(inside, folder) {
		return nil
	}
	var paths []string
	for _, entry := range plan.List(folder) {
		if entry.Type()&os.ModeSymlink == 0 {
			paths = append(paths, around(filepath.Join(folder, entry.Name()), inside)...)
		}
	}
	return paths
}

func (g *grants) allow(rights landlock.AccessFSSet, paths ...string) {
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			continue
		}
		given := rights & g.handled
		if !info.IsDir() {
			given &= rightsOfFiles
		}
		g.rules = append(g.rules, landlock.PathAccess(given, path).IgnoreIfMissing())
	}
}
