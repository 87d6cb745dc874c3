package guard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"picket/internal/base/lazy"
	"picket/internal/core/action"
	"picket/internal/core/forge"
	"picket/internal/core/rule"
)

// forgeWrite is a write by one of a call's runs.
type forgeWrite struct {
	forge.Write
	run       *action.Action
	isForeign bool
}

// markForge gives the runs of git and gh the traits that their writes earn in this project.
func (c *Case) markForge() error {
	for i := range c.Actions {
		run := &c.Actions[i]
		if !forge.Runs(run, "git") && !forge.Runs(run, "gh") {
			continue
		}
		writes := c.writesOf(run)
		remote, addsRemote := forge.AddedRemote(run)
		if writes == nil && !addsRemote {
			continue
		}
		if err := c.remotes().readStored(); err != nil {
			return err
		}
		if addsRemote {
			c.remotes().noteAdded(remote)
		}
		for _, write := range writes {
			c.markWrite(run, write)
		}
	}
	return nil
}

func (c *Case) markWrite(run *action.Action, write forge.Write) {
	isOpen := write.To.Path == "" && write.Elsewhere == ""
	if isOpen && !c.isFurther() {
		write.To = c.remotes().addedOneMeantBy(run)
	}
	traits := write.Traits()
	switch {
	case write.To.Path == "":
	case c.remotes().mayWrite(write.To):
		c.markKnown(run, write.To.Host)
	default:
		traits |= action.Foreign
	}
	run.Traits |= traits
	c.forgeWrites = append(c.forgeWrites, forgeWrite{write, run, traits.Has(action.Foreign)})
}

// markKnown lets a push to the project's own remote pass, though it names that by its address.
func (c *Case) markKnown(run *action.Action, host string) {
	for i := range c.Actions {
		a := &c.Actions[i]
		if a.Kind == action.Connect && a.Host == host && action.RunBehind(a, c.Actions) == run {
			a.Traits |= action.Known
		}
	}
}

// furtherConnections are those that a hand-off has seen, or else those to the hosts in gh's addresses.
func (c *Case) furtherConnections() (connections []action.Action) {
	if c.Request.HandOff != nil {
		return c.Request.HandOff.Connections()
	}
	for i := range c.Actions {
		run := &c.Actions[i]
		if host := forge.HostOf(run); host != "" && !action.IsLocal(host) {
			connections = append(connections,
				action.Action{Kind: action.Connect, Host: host, Traits: action.Web, Span: run.Span})
		}
	}
	return connections
}

var ghRepositoryVariable = lazy.NewRegexp(`\bGH_REPO=['"]?([\w./:@-]+)`)

// writesOf takes a hand-off's word, since that has seen what is really sent.
func (c *Case) writesOf(run *action.Action) []forge.Write {
	if handOff := c.Request.HandOff; handOff != nil && (handOff.Further || handOff.Writes != nil) {
		return handOff.Writes
	}
	write, writes := forge.WriteOf(run, c.ghRepository)
	if !writes {
		return nil
	}
	return []forge.Write{write}
}

// ghRepository returns what GH_REPO holds, or is set to in the command.
func (c *Case) ghRepository() string {
	assignment := ghRepositoryVariable.Compiled().FindStringSubmatch(c.text())
	if assignment != nil {
		return assignment[1]
	}
	return c.variable("GH_REPO")
}

func (c *Case) variable(name string) string { return c.session.originOf(c.Request).Vars[name] }

// aboutWrites has the rules' objections say what is written. One to a foreign write becomes one
// for each place, so that a yes holds for that place, however the write is spelt, and for no other.
func (c *Case) aboutWrites(objections []rule.Objection) (result []rule.Objection) {
	for _, objection := range objections {
		switch {
		case selects(objection, action.Foreign) && objection.Rule.BuiltIn:
			result = append(result, c.byPlace(objection)...)
		case selects(objection, action.Administers):
			result = append(result, c.withRequests(objection))
		case c.isNew(objection):
			result = append(result, objection)
		}
	}
	return result
}

func selects(objection rule.Objection, trait action.Traits) bool {
	r := objection.Rule
	return r != nil && r.Actions != nil && r.Actions.With.Has(trait)
}

func (c *Case) byPlace(general rule.Objection) (objections []rule.Objection) {
	for _, write := range c.forgeWrites {
		if !write.isForeign || !slices.Contains(general.Actions, write.run) {
			continue
		}
		objection := c.objectToPlace(general, write.Write)
		objection.About = []*action.Action{write.run}
		isKnown := slices.ContainsFunc(objections, func(o rule.Objection) bool { return o.Digest == objection.Digest })
		if !isKnown {
			objections = append(objections, objection)
		}
	}
	return objections
}

func (c *Case) objectToPlace(general rule.Objection, write forge.Write) rule.Objection {
	write.To.Host = cmp.Or(write.To.Host, action.HostOf(c.variable("GH_HOST")), forge.GitHub)
	place := cmp.Or(write.Elsewhere, write.To.String())
	shown := c.arguments.Hide(place, c.text())
	objection := rule.Object(general.ID, general.Verdict, fmt.Sprintf("This writes to %s. %s", shown, general.Reason))
	objection.Place = general.Place
	objection.Digest = general.Digest + "\x00" + strings.ToLower(place)
	objection.Covers = "writes by git and gh to this same place"
	objection.General = true
	if write.Elsewhere == "" && shown == place {
		objection.QuietedBy = []rule.Allowance{{Key: rule.KeyRepository, Value: place}}
	}
	return objection
}

// withRequests names what a hand-off has seen. Its arguments need not show that, so a yes holds only once.
func (c *Case) withRequests(objection rule.Objection) rule.Objection {
	if !c.isFurther() {
		return objection
	}
	objection.OnceOnly = true
	for _, write := range c.forgeWrites {
		if write.Administers != "" {
			objection.Reason += " It sends " + c.arguments.Hide(write.Administers) + "."
		}
	}
	return objection
}

// repositoryRepair is the sentence that tells how a repository can be written unasked, after a space.
func (c *Case) repositoryRepair() string {
	for _, objection := range c.Ruling.Objections {
		for _, allowance := range objection.QuietedBy {
			if allowance.Key == rule.KeyRepository && plainRepository.MatchString(allowance.Value) {
				return c.userCan() + " allow it with `picket allow repository " + allowance.Value + "`."
			}
		}
	}
	return ""
}

// plainRepository matches a name that is safe to paste into a shell.
var plainRepository = lazy.NewRegexp(`^\w[\w./~:+-]*$`)
