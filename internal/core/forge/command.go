package forge

import (
	"cmp"
	"slices"
	"strings"

	"picket/internal/base/lazy"
	"picket/internal/core/action"
	"picket/internal/core/hole"
	"picket/internal/core/program"
)

// Runs reports whether an action runs a program on this machine.
func Runs(a *action.Action, name string) bool {
	return a.Command != nil && a.Command.Name == name && !a.Traits.Has(action.Remote)
}

// WriteOf returns what the words of a run show it to write. defaultRepository gives the value of GH_REPO.
func WriteOf(run *action.Action, defaultRepository func() string) (write Write, writes bool) {
	if Runs(run, "gh") {
		return ghWrite(run.Command, defaultRepository)
	}
	push, pushes := PushOf(run)
	if repository, isAddress := ParseAddress(push.Remote); isAddress && !hole.In(repository.String()) {
		write.To = repository
	}
	return write, pushes
}

// Push is a git push.
type Push struct {
	Remote string // a name or an address; empty for the branch's own
	// Sources are the revisions that it sends, as git log takes them.
	Sources []string
}

// PushOf is false for a dry run, which sends no commit.
func PushOf(run *action.Action) (push Push, pushes bool) {
	if !runsGit(run, "push") || run.Traits.Has(action.DryRun) {
		return push, false
	}
	c := run.Command
	option, _ := c.ValueOf("--repo")
	operands := append(program.Texts(c.OperandWords()), "")
	push.Remote = cmp.Or(operands[0], option.Text)
	for _, refspec := range operands[1:] {
		source, _, _ := strings.Cut(strings.TrimPrefix(refspec, "+"), ":")
		if plainRevision.MatchString(source) {
			push.Sources = append(push.Sources, source)
		}
	}
	switch {
	case c.Has("--delete"):
		push.Sources = nil
	case c.Has("--all", "--branches", "--mirror"):
		push.Sources = []string{"--branches"}
	case c.Has("--tags"):
		push.Sources = append(push.Sources, "--tags")
	case len(c.Operands) < 2:
		push.Sources = []string{"HEAD"}
	}
	return push, true
}

var plainRevision = lazy.NewRegexp(`^[\w@][\w@./~^+-]*$`)

func runsGit(run *action.Action, subcommand string) bool {
	return Runs(run, "git") && slices.Index(run.Command.Subcommands, subcommand) == 0
}

// Remote is a repository under the name that git's config gives it.
type Remote struct {
	Name       string     `json:"name"`
	Repository Repository `json:"repository"`
}

var addressKey = lazy.NewRegexp(`(?i)^remote\.(.+)\.(push)?url$`)

// AddedRemote returns the remote to which a run gives an address.
func AddedRemote(run *action.Action) (Remote, bool) {
	setsRemote := runsGit(run, "remote")
	if !setsRemote && !runsGit(run, "config") {
		return Remote{}, false
	}
	words := slices.Concat(run.Command.Subcommands[1:], program.Texts(run.Command.OperandWords()))
	givesAddress := len(words) > 0 && (words[0] == "add" || words[0] == "set-url")
	if setsRemote && (!givesAddress || run.Command.Has("--delete")) {
		return Remote{}, false
	}
	for i := 1; i < len(words); i++ {
		repository, isAddress := ParseAddress(words[i])
		key := addressKey.Compiled().FindStringSubmatch(words[i-1])
		switch {
		case isAddress && setsRemote:
			return Remote{Name: words[i-1], Repository: repository}, true
		case isAddress && key != nil:
			return Remote{Name: key[1], Repository: repository}, true
		}
	}
	return Remote{}, false
}
