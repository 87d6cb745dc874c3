package shell

import (
	"cmp"
	"strings"

	"picket/internal/core/action"
	"picket/internal/core/hole"
)

// varBranch, with a folder after it, holds the branch that the command has switched to there.
const varBranch = "-branch "

// gitSwitch remembers the branch that a later push will send.
func (v *invocation) gitSwitch() {
	if !v.mayPush || v.Dashes >= 0 {
		return
	}
	name := v.operand(0)
	for _, option := range [...]string{"-b", "--create", "--orphan"} {
		created, ok := v.ValueOf(option)
		if ok {
			name = created.Text
		}
	}
	isPath := name == "." || v.isFile(name)
	if name == "" || name == "-" || isPath {
		return
	}
	v.result = &outcome{ok: states{v.state.set(varBranch+v.dir, name)}, failed: states{v.state}}
}

// gitDestinations spells a push as "git push REMOTE BRANCH" for each branch that it may change.
func (v *invocation) gitDestinations() {
	if v.remote || v.Branch == nil {
		return
	}
	current := v.Branch(v.dir, v.value(v.state, varBranch+v.dir))
	remote := cmp.Or(v.operand(0), current.Remote, "origin")
	switch {
	case v.Has("--all", "--mirror", "--branches"):
		v.AddSpellingForAny(remote)
	case len(v.Operands) > 1:
		for _, refspec := range v.Operands[1:min(len(v.Operands), stepWork)] {
			v.addDestination(remote, refspec.Text, current)
		}
	case !v.Has("--tags"):
		v.AddSpelling(remote, cmp.Or(current.PushesTo, current.Name))
	}
}

func (v *invocation) addDestination(remote, refspec string, current action.Branch) {
	name := strings.TrimPrefix(afterLast(refspec, ':'), "+")
	name = strings.TrimPrefix(strings.TrimPrefix(name, "refs/"), "heads/")
	switch {
	case name == "" || strings.Contains(name, "*"):
		v.AddSpellingForAny(remote)
	case name == "HEAD" || name == "@" || hole.StartsUnknown(name):
		v.AddSpelling(remote, current.Name)
	default:
		v.AddSpelling(remote, name)
	}
}
