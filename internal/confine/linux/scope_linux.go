package linux

import (
	"os/exec"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// scopeUse says what is to follow inside a scope. Once one layer of Landlock has
// rules on files, a layer that is silent on renames forbids them; but nothing
// can be mounted under any rule on files.
type scopeUse int

const (
	forMounts scopeUse = iota
	forFileRules
)

// scopeThread keeps all that the calling, locked thread starts from signalling
// other processes and from their abstract sockets, which no mount can hide.
//
// Scoping every thread would not do: before version 8, each gets a scope of its
// own, and so cannot signal what another has started.
func scopeThread(use scopeUse) error {
	if landlockABI() < abiScopes {
		return nil
	}
	config := landlock.Config{Scoped: landlock.V6.Scoped}
	var rules []landlock.Rule
	if use == forFileRules {
		config.HandledAccessFS = ll.AccessFSRefer
		rules = append(rules, landlock.PathAccess(ll.AccessFSRefer, "/"))
	}
	ruleset, _, err := config.NewRulesetFD(rules...)
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	return restrictThread(ruleset)
}

// newDomain returns a ruleset that forbids no use of a file. What enters it still
// cannot trace a process outside it, nor reach that one's files or memory through /proc.
// It also withholds the given rights on the network.
func newDomain(scoped bool, denied landlock.AccessNetSet) (ruleset int, err error) {
	config := landlock.Config{HandledAccessFS: ll.AccessFSRefer, HandledAccessNet: denied}
	if landlockABI() >= abiScopes {
		// Any rule on files would make the session's scope, which is silent on renames, forbid them.
		config = landlock.Config{Scoped: ll.ScopeAbstractUnixSocket, HandledAccessNet: denied}
		if scoped {
			config.Scoped = landlock.V6.Scoped
		}
		ruleset, _, err = config.NewRulesetFD()
		return ruleset, err
	}
	ruleset, _, err = config.NewRulesetFD(landlock.PathAccess(ll.AccessFSRefer, "/"))
	return ruleset, err
}

func restrictThread(ruleset int) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	return ll.LandlockRestrictSelf(ruleset, 0)
}

// startInScope has a process born in a scope, so that all its threads and children share that one.
func startInScope(command *exec.Cmd, use scopeUse) error {
	return onOwnThread(func() error {
		if err := scopeThread(use); err != nil {
			return err
		}
		return command.Start()
	})
}
