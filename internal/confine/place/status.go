package place

import (
	"fmt"
	"slices"
	"strings"

	"picket/internal/confine/profile"
	"picket/internal/confine/withhold"
	"picket/internal/policy"
)

// Brief returns a few words for the footer, and a warning if one is due. It
// names the profile only while commands are really held to it.
func (p *Placer) Brief(at Situation) (footer, warning string) {
	d := p.demandAt(at)
	switch {
	case d.profiles == nil:
		return "", ""
	case d.obstacle != "" && d.by != "":
		return "no sandbox, blocking commands", d.refusal()
	case d.obstacle != "":
		return "no sandbox", "commands are not confined, and rules alone judge them: " + d.obstacle + "."
	}
	footer = "sandbox: " + policy.ProfileName(d.profiles)
	var warnings []string
	if d.support.Partial {
		footer += " (partial)"
		warnings = append(warnings, fmt.Sprintf("%s, so %s confines commands.", d.support.Reason, d.support.Title))
	}
	network := networkOf(at.Policy, d.profiles, d.support)
	footer += network.footer()
	if network.fallsShort() {
		warnings = append(warnings, network.describe(d.support))
	}
	if warnings == nil {
		return footer, ""
	}
	return footer, strings.Join(warnings, " ") + " /picket all lists what that leaves open."
}

// Withheld lists the variables that the session's commands do not get.
func (p *Placer) Withheld(at Situation) []string {
	d := p.demandAt(at)
	if d.obstacle != "" {
		return nil
	}
	return WithheldBy(at.Policy, d.profiles, at.Env.Vars)
}

// WithheldBy lists the variables that any of the profiles withholds, in order.
func WithheldBy(current *policy.Policy, profiles []string, vars map[string]string) (names []string) {
	for _, name := range profiles {
		if settings, err := current.Sandbox.Settings(name); err == nil {
			names = append(names, withhold.Names(vars, settings.KeepEnv, settings.HideEnv)...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Summary is [Placer.Status] in one line, without what always stays open.
func (p *Placer) Summary(at Situation) string {
	d := p.demandAt(at)
	isConfined := p.shell.Load().Confines && d.profiles != nil && d.obstacle == ""
	if !isConfined {
		return p.Status(at)[0]
	}
	text := "Sandbox: on, with the profile " + policy.ProfileName(d.profiles) + "."
	if d.support.Partial {
		text += fmt.Sprintf(" It is weaker than usual: %s stands in, since %s.", d.support.Title, d.support.Reason)
	}
	network, isHeld := DescribeNetwork(at.Policy, d.profiles, d.support)
	if isHeld {
		network, _, _ = strings.Cut(strings.TrimSuffix(network, "."), ":") // the rest only explains
		network += "."
	}
	return text + " " + network
}

// Status says in lines what confines the session's commands, and what stays open.
func (p *Placer) Status(at Situation) []string {
	if !p.shell.Load().Confines {
		return []string{"Sandbox: this agent's commands are not confined"}
	}
	heading := "Sandbox: " + at.Policy.Sandbox.Mode.String() + "; "
	d := p.demandAt(at)
	switch {
	case d.profiles == nil:
		return []string{heading + "no command is confined"}
	case d.obstacle != "" && d.by != "":
		return []string{heading + d.refusal()}
	case d.obstacle != "":
		return []string{heading + "no command is confined, since " + d.obstacle}
	}
	heading += fmt.Sprintf("%s confines commands to the profile %s", d.support.Backend, policy.ProfileName(d.profiles))
	network, _ := DescribeNetwork(at.Policy, d.profiles, d.support)
	lines := []string{heading, "  " + network}
	for _, gap := range Gaps(at.Policy, d.support) {
		lines = append(lines, "  "+gap)
	}
	return lines
}

// Gaps lists what stays open while a back end confines commands.
func Gaps(current *policy.Policy, support profile.Support) []string {
	gaps := slices.Clone(support.Gaps)
	if support.Reason != "" {
		gaps = slices.Insert(gaps, 0, support.Title+" stands in, since "+support.Reason+".")
	}
	if listed := current.Sandbox.Outside(); len(listed) > 0 && !support.NoHandOffs {
		gaps = append(gaps, "A confined command can use these with your credentials, unasked: "+
			strings.Join(listed, ", ")+".")
	}
	if !current.Sandbox.Typed {
		gaps = append(gaps, "Commands that you type with ! are not confined. "+
			"typed = true under [sandbox] confines them.")
	}
	return append(gaps, "A background process keeps the profile that it started with, and its allowed hosts.")
}
