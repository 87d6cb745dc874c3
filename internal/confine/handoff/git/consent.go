package git

import (
	"slices"
	"strings"

	"picket/internal/confine/handoff/git/wire"
)

const (
	branches = "refs/heads/"
	tags     = "refs/tags/"
)

// consent is what the arguments of a git push announce, once they have been judged and allowed.
type consent struct {
	remote string // as it was typed; empty for the branch's own
	// These hold names of refs. One that ends in * stands for all that start with the rest.
	forces, deletes []string
	// forcesOneBranch is set if the arguments leave the branch to git.
	forcesOneBranch bool
}

// plainPushOptions change nothing about which refs may be overwritten.
var plainPushOptions = []string{
	"-u", "--set-upstream", "-q", "--quiet", "-v", "--verbose", "-4", "-6", "--progress", "--porcelain", "--atomic",
	"--no-verify", "--verify", "--follow-tags", "--force-if-includes", "--thin", "--no-thin",
	"--recurse-submodules", "--push-option",
}

// pushArguments are those after git push.
type pushArguments struct {
	words                   []string
	forces, deletes, prunes bool
	wholesale               []string
}

// readConsent returns nil if it meets an option that it does not know, such as --dry-run.
func readConsent(args []string) *consent {
	var p pushArguments
	for _, arg := range splitShortOptions(args) {
		if !p.read(arg) {
			return nil
		}
	}
	c := &consent{}
	if len(p.words) > 0 {
		c.remote = p.words[0]
		p.words = p.words[1:]
	}
	refspecs := slices.Concat(p.words, p.wholesale)
	c.forcesOneBranch = p.forces && len(refspecs) == 0
	for _, refspec := range refspecs {
		c.add(refspec, &p)
	}
	return c
}

func splitShortOptions(args []string) []string {
	var split []string
	for _, arg := range args {
		if !strings.HasPrefix(arg, "-") || strings.HasPrefix(arg, "--") {
			split = append(split, arg)
			continue
		}
		for _, letter := range arg[1:] {
			split = append(split, "-"+string(letter))
		}
	}
	return split
}

func (p *pushArguments) read(arg string) (isKnown bool) {
	if !strings.HasPrefix(arg, "-") {
		p.words = append(p.words, arg)
		return true
	}
	switch arg {
	case "-f", "--force":
		p.forces = true
	case "-d", "--delete":
		p.deletes = true
	case "--prune":
		p.prunes = true
	case "--all", "--branches":
		p.wholesale = append(p.wholesale, branches+"*")
	case "--tags":
		p.wholesale = append(p.wholesale, tags+"*")
	case "--mirror":
		p.wholesale = append(p.wholesale, "+refs/*")
		p.prunes = true
	case "--push-option", "--recurse-submodules": // the next word is its value
		return false
	default:
		name, _, _ := strings.Cut(arg, "=")
		if name == "--force-with-lease" {
			p.forces = true
			return true
		}
		return slices.Contains(plainPushOptions, name)
	}
	return true
}

func (c *consent) add(refspec string, p *pushArguments) {
	refspec, hasPlus := strings.CutPrefix(refspec, "+")
	source, ref, hasColon := strings.Cut(refspec, ":")
	if !hasColon {
		ref = source
	}
	prunes := p.prunes && strings.HasSuffix(ref, "*")
	if p.deletes || source == "" || prunes {
		c.deletes = append(c.deletes, ref)
	}
	switch {
	case !hasPlus && !p.forces:
	case ref == "HEAD" || ref == "@":
		c.forcesOneBranch = true
	default:
		c.forces = append(c.forces, ref)
	}
}

// covers reports whether the arguments announced an update that overwrites or deletes history.
func (c *consent) covers(to remote, u wire.Update) bool {
	if !slices.Contains([]string{"", to.name, to.address}, c.remote) {
		return false
	}
	if u.Deletes() {
		return namesRef(c.deletes, u.Ref)
	}
	if c.forcesOneBranch && !namesRef(c.forces, u.Ref) && strings.HasPrefix(u.Ref, branches) {
		c.forcesOneBranch = false
		c.forces = append(c.forces, u.Ref)
	}
	return namesRef(c.forces, u.Ref)
}

func namesRef(names []string, ref string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		if prefix, ok := strings.CutSuffix(name, "*"); ok {
			return strings.HasPrefix(ref, prefix)
		}
		return slices.Contains([]string{name, "refs/" + name, branches + name, tags + name}, ref)
	})
}
