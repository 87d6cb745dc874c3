package guard

import (
	"path/filepath"
	"slices"

	"picket/internal/confine/gitrepo"
	"picket/internal/confine/profile"
	"picket/internal/core/action"
	"picket/internal/core/forge"
	"picket/internal/core/rule"
	"picket/internal/guard/state"
	"picket/internal/store"
)

// projectRemotes finds out, as far as one call needs it, which remotes are the project's own.
//
// A confined command cannot give the project a remote unasked. One that is not confined
// can, so the guard remembers each that a call's words add.
type projectRemotes struct {
	c    *Case
	repo *gitrepo.Repo // nil if the project is none

	stored  []forge.Remote // that agents have added
	fresh   []forge.Remote // that this call adds
	wasRead bool
}

func (c *Case) remotes() *projectRemotes {
	if c.projectRemotes == nil {
		c.projectRemotes = &projectRemotes{c: c, repo: gitrepo.Find(c.session.project)}
	}
	return c.projectRemotes
}

// key is the same in all the worktrees that share a config.
func (p *projectRemotes) key() string {
	if p.repo != nil {
		return p.repo.Common
	}
	return filepath.Join(p.c.session.project, ".git")
}

func (p *projectRemotes) readStored() (err error) {
	if !p.wasRead {
		p.stored, _, err = state.AddedRemotes.Get(p.c.session.guard.Store, p.key())
		p.wasRead = err == nil
	}
	return err
}

// git is false if there is no repository, or no git that is out of a confined command's reach.
func (p *projectRemotes) git() (gitrepo.Git, bool) {
	s := p.c.session
	if p.repo == nil {
		return gitrepo.Git{}, false
	}
	limits := profile.Widest(p.c.Policy, s.surroundings(p.c.Policy, s.cwd, s.env))
	program, _ := limits.Program("git", s.env["PATH"])
	return gitrepo.Git{Program: program, Env: s.env}, program != ""
}

// configured returns those in git's config, whoever put them there.
func (p *projectRemotes) configured() []forge.Repository {
	if handOff := p.c.Request.HandOff; handOff != nil && handOff.Writes != nil {
		return handOff.Remotes
	}
	git, ok := p.git()
	if !ok {
		return nil
	}
	return forge.ParseAddresses(git.OwnRemotes(p.repo))
}

// own returns those that no agent has added.
func (p *projectRemotes) own() []forge.Repository {
	if p.readStored() != nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.configured()), p.isAdded)
}

// forgeHosts returns the hosts of the project's own remotes. It starts git.
func (c *Case) forgeHosts() (hosts []string) {
	for _, repository := range c.remotes().own() {
		hosts = append(hosts, repository.Host)
	}
	return hosts
}

// repoAround returns the project's work tree that holds a folder, or nil if that is in another repository.
func (p *projectRemotes) repoAround(dir string) *gitrepo.Repo {
	for ; p.repo != nil && len(dir) > 1; dir = filepath.Dir(dir) {
		repo := gitrepo.Find(dir)
		switch {
		case repo == nil:
		case repo.Common == p.repo.Common:
			return repo
		default:
			return nil
		}
	}
	return nil
}

func (p *projectRemotes) added() []forge.Remote { return slices.Concat(p.stored, p.fresh) }

func (p *projectRemotes) isAdded(repository forge.Repository) bool {
	shown := p.hide(repository)
	return slices.ContainsFunc(p.added(), func(added forge.Remote) bool { return shown.Is(added.Repository) })
}

// hide returns a repository as it may be stored.
func (p *projectRemotes) hide(repository forge.Repository) forge.Repository {
	repository.Path = p.c.arguments.Hide(repository.Path)
	return repository
}

func (p *projectRemotes) mayWrite(repository forge.Repository) bool {
	for _, name := range p.c.Policy.Allowed(rule.KeyRepository) {
		allowed, _ := forge.ParseName(name)
		if repository.Is(allowed) {
			return true
		}
	}
	return slices.ContainsFunc(p.own(), repository.Is)
}

// noteAdded is called for each run that gives a remote an address, in order.
func (p *projectRemotes) noteAdded(remote forge.Remote) {
	if p.c.Request.HandOff == nil && !p.mayWrite(remote.Repository) {
		remote.Name = p.c.arguments.Hide(remote.Name)
		remote.Repository = p.hide(remote.Repository)
		p.fresh = append(p.fresh, remote)
	}
}

// ghRemotes are the names that gh looks for when it is given no repository.
var ghRemotes = []string{"upstream", "github", "origin"}

// addedOneMeantBy returns where a run that names no address writes, if an agent added that remote.
func (p *projectRemotes) addedOneMeantBy(run *action.Action) forge.Repository {
	if p.added() == nil {
		return forge.Repository{}
	}
	names := ghRemotes
	if push, pushes := forge.PushOf(run); pushes {
		names = []string{p.orUsual(push.Remote)}
	}
	for _, remote := range slices.Backward(p.added()) {
		if slices.Contains(names, remote.Name) && p.stillStands(remote) {
			return remote.Repository
		}
	}
	return forge.Repository{}
}

func (p *projectRemotes) orUsual(name string) string {
	if name != "" {
		return name
	}
	if git, ok := p.git(); ok {
		return git.PushRemote(p.repo)
	}
	return "origin"
}

// stillStands is false once git's config has another address under the remote's name.
func (p *projectRemotes) stillStands(remote forge.Remote) bool {
	git, ok := p.git()
	if !ok || slices.Contains(p.fresh, remote) {
		return true
	}
	addresses := forge.ParseAddresses(git.Addresses(p.repo, remote.Name))
	isSame := func(address forge.Repository) bool { return p.hide(address).Is(remote.Repository) }
	return addresses == nil || slices.ContainsFunc(addresses, isSame)
}

// stage is an [Opinion.Stage]. Once the person has been asked about a new remote, their answer is in git's config.
func (p *projectRemotes) stage(entry *store.Entry, change *store.Change) error {
	kept := slices.Clone(p.stored)
	if Outcome(entry.Outcome) == Run || p.c.Request.Asking == AskDelegated {
		kept = append(kept, p.fresh...)
	}
	if handOff := p.c.Request.HandOff; handOff != nil && Outcome(entry.Outcome) != Ask {
		kept = slices.DeleteFunc(kept, func(remote forge.Remote) bool {
			return slices.ContainsFunc(handOff.NewRemotes, remote.Repository.Is)
		})
	}
	kept = slices.Compact(kept)
	if !slices.Equal(kept, p.stored) {
		change.States = append(change.States, state.AddedRemotes.Put(p.key(), kept, p.c.session.guard.Now()))
		change.Sync = true
	}
	return nil
}
