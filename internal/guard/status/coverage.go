package status

import (
	"fmt"

	"picket/internal/policy"
)

// NotCovered lists what Picket does not protect under a policy, with these known values.
func NotCovered(current *policy.Policy, known *policy.Known) []string {
	gaps := []string{
		"Code that already runs with your rights: other extensions, MCP servers, " +
			"and whatever an unconfined command starts.",
		"PowerShell, which is not parsed: no rule on actions can see into it, so every such call asks.",
		"In Pi, rules do not judge the commands that you type yourself with !. " +
			"Their text and output are scanned for secrets.",
		"Outside text that no call is seen to fetch: what an unconfined script downloads, or another session saved, " +
			"does not count as read.",
		"A secret in a format that no detector knows, or re-encoded in an unforeseen way.",
		"Pi writes a long result of MCP, codemode or another extension's bash to a temp file before Picket can " +
			"clean it, and binary MCP resources stay as they came.",
		"What you type stays in Pi's editor history (the Up key) until Pi exits.",
		"What a session file held before Picket opened it, a --name given with --continue included. " +
			"`picket audit` lists it.",
		egressGap(current),
	}
	if !current.Admission.RefuseImages {
		gaps = append(gaps, `Images, which pass unscanned. images = "refuse" under [admission] keeps them out.`)
	}
	if current.LacksGoodVersion() {
		gaps = append(gaps, "The rules and detectors of the policy file that does not load.")
	} else if current.FailsToLoad() {
		gaps = append(gaps, "What was added to the policy file that does not load, since its last good version.")
	}
	return append(gaps, CurrentGaps(current, known)...)
}

// CurrentGaps are those that this policy or project opens, and that no warning names.
func CurrentGaps(current *policy.Policy, known *policy.Known) (gaps []string) {
	if !current.FreezeArguments {
		gaps = append(gaps, "Edits that a later extension makes to a call, since governor.json switches freezing off.")
	}
	for _, err := range known.Unread() {
		gaps = append(gaps, fmt.Sprintf("The values in a dotenv file that cannot be read (%v), "+
			"unless a detector finds them.", err))
	}
	return gaps
}

// egressGap says what the egress leaves open under a policy.
func egressGap(current *policy.Policy) string {
	const unguarded = "A Pi started without the extension (pi -ne, or a failed reload)"
	if len(current.Egress.Providers) == 0 {
		return unguarded + ". With a [[provider]], it would have no key."
	}
	if current.Egress.Direct() {
		return unguarded + ", unless OpenShell calls the middleware, which cannot be seen from here."
	}
	return unguarded + ", if it holds a key of its own or uses a provider that has no [[provider]]."
}
