package doctor

import (
	"slices"

	"picket/internal/agent/hook"
	"picket/internal/agent/setup"
)

// Kept is how far a promise holds.
type Kept string

// A promise that holds partly has its limits in [Coverage.NotCovered], or in a check.
const (
	Yes    Kept = "yes"
	Partly Kept = "partly"
	No     Kept = "no"
)

// Promises are Picket's five.
type Promises struct {
	Rules     Kept `json:"rules"`
	Admission Kept `json:"admission"`
	Flow      Kept `json:"flow"`
	Sandbox   Kept `json:"sandbox"`
	Egress    Kept `json:"egress"`
}

// Coverage is what holds for one agent, started in this folder.
type Coverage struct {
	Agent      string   `json:"agent"`
	Promises   Promises `json:"promises"`
	NotCovered []string `json:"notCovered"`
}

// kept sums up the checks of one name. What was not tried does not hold.
func (r *Report) kept(name string) Kept {
	has := func(status Status) bool {
		return slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Name == name && c.Status == status })
	}
	switch {
	case has(Fail) || !has(OK):
		return No
	case has(Warn):
		return Partly
	}
	return Yes
}

// coverage follows from the checks. Broken says that a policy file does not load.
func (r *Report) coverage(broken bool) (all []Coverage) {
	whole := Yes
	if broken {
		whole = Partly
	}
	for _, agent := range []string{setup.Pi, "picket pi", hook.ClaudeCode, hook.Codex} {
		row := Coverage{Agent: agent, Promises: Promises{No, No, No, No, No}}
		i := slices.IndexFunc(r.Checks, func(c Check) bool { return c.Name == agent })
		switch {
		case i < 0 && agent == "picket pi": // tried only where a plain pi is not guarded
			continue
		case i < 0: // not installed, so its row says all there is to say
		case r.kept(agent) == No:
			row.NotCovered = []string{"Everything: " + r.Checks[i].Detail + "."}
		case agent == hook.ClaudeCode:
			row.Promises, row.NotCovered = Promises{whole, Partly, Partly, No, No}, claudeGaps()
		case agent == hook.Codex:
			row.Promises, row.NotCovered = Promises{Partly, Partly, Partly, No, No}, codexGaps()
		default:
			row.Promises = Promises{whole, whole, whole, r.sandboxKept(), r.kept("egress")}
		}
		all = append(all, row)
	}
	return all
}

const (
	unconfined = "Sandbox and egress: Picket does not confine its commands, and its model requests carry no receipt."
	cleanFork  = "Flow: a forked session starts with a clean label, and an appa.toml does not apply."
)

func claudeGaps() []string {
	return []string{
		"A project whose settings set disableAllHooks, and claude --bare or --safe-mode: no hook runs.",
		"A settings file with a value that Claude Code rejects: it skips all of that file, Picket's hooks included.",
		"Admission: the session file keeps a dropped prompt, and a value that Write had put back.",
		"Admission: the model's own text, and what Claude Code attaches by itself, such as CLAUDE.md, are not scanned.",
		"Admission: a finding in a failed result that cannot be replaced stops the turn, and stays in the conversation.",
		cleanFork, unconfined,
	}
}

func codexGaps() []string {
	return []string{
		"An untrusted hook, and a project or a flag that switches hooks off: Codex skips them with no warning.",
		"Rules and flow: text typed into a running command, and hosted web search, reach no hook. Starting a bare shell asks.",
		"Admission: Codex's own session files keep every original.",
		"Admission: the output of a command that is still running, the model's own text and AGENTS.md are not scanned.",
		cleanFork, unconfined,
	}
}
