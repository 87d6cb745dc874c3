package codex

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"picket/internal/agent"
	"picket/internal/agent/hook"
	"picket/internal/agent/setup"
	"picket/internal/base/strictjson"
	"picket/internal/policy"
)

const (
	environmentsFile = "environments.toml"
	environmentID    = "confined" // Codex calls the first by name its primary one, and the other is "local"
	executorHeading  = "# Written by `picket init`. `picket uninstall` removes this file.\n"
)

// addDirAdvice goes with the executor. Codex's terminal takes the flag only while it has no environment but its own.
const addDirAdvice = "With Picket's sandbox, Codex refuses to start as `codex --add-dir DIR`. " +
	"Use `picket codex --add-dir DIR` instead."

var _ agent.Sandboxed = Adapter{}

func isOwnExecutor(text string) bool { return strings.HasPrefix(text, executorHeading) }

func executorText() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	program, err := strictjson.Marshal(self) // TOML has JSON's escapes
	const text = "default = %[1]q\ninclude_local = true\n\n" +
		"[[environments]]\nid = %[1]q\nprogram = %[2]s\nargs = [\"codex-executor\"]\n"
	return executorHeading + fmt.Sprintf(text, environmentID, program), err
}

// ConnectSandbox implements [agent.Sandboxed]. The executor serves every project, so --project leaves it alone.
func (a Adapter) ConnectSandbox(plan *setup.Plan, where policy.Where, project bool, limits agent.Limits) (
	offers []agent.Offer, err error,
) {
	if project {
		return nil, nil
	}
	folder := filepath.Dir(a.EntryFile(where, false))
	present := hook.ReadSettings(filepath.Join(folder, environmentsFile))
	chosen := modesIn(folder)
	switch {
	case present != "" && !isOwnExecutor(present):
		plan.Note("Picket does not confine Codex's commands, since you have an " + environmentsFile + " of your own.")
	case !limits.HasBackend:
	case chosen.Sandbox == fullAccess || present != "":
		plan.Note(addDirAdvice)
		err = planExecutor(plan, folder)
	case chosen.Permissions == "":
		offers = append(offers, offerSwap(folder))
	}
	return append(offers, offerLimits(folder, limits)), err
}

func modesIn(folder string) modes {
	return readModes(hook.ReadSettings(filepath.Join(folder, "config.toml")))
}

func offerSwap(folder string) agent.Offer {
	const text = "Picket's sandbox hides your credentials and asks about new hosts. To use it, " +
		"Codex's own is switched off: sandbox_mode becomes " + fullAccess + "."
	return agent.Offer{Name: agent.OfferSwap, Text: text, Plan: func(plan *setup.Plan) error {
		plan.Note(addDirAdvice)
		// The executor comes first, so that no failure leaves Codex with neither sandbox.
		if err := planExecutor(plan, folder); err != nil {
			return err
		}
		return planMode(plan, folder, modes{Sandbox: fullAccess}, `sandbox_mode = "`+fullAccess+`"`)
	}}
}

// offerLimits plans nothing once the swap has been made.
func offerLimits(folder string, limits agent.Limits) agent.Offer {
	const text = "Codex's own sandbox lets commands read your credentials. Picket can hide them."
	return agent.Offer{Name: agent.OfferLimits, Text: text, Plan: func(plan *setup.Plan) error {
		if !modesIn(folder).isPlainWorkspace() {
			return nil
		}
		return planMode(plan, folder, modes{Permissions: "picket"}, hidingLines(limits)...)
	}}
}

func planExecutor(plan *setup.Plan, folder string) error {
	text, err := executorText()
	path := filepath.Join(folder, environmentsFile)
	if err == nil && hook.ReadSettings(path) != text {
		step := setup.Step{Path: path, After: []byte(text), Does: "run commands through Picket", Shown: text}
		plan.Steps = append(plan.Steps, step)
	}
	return err
}

// disconnectSandbox gives Codex its own sandbox back before Picket's goes.
func disconnectSandbox(plan *setup.Plan, folder string) error {
	if err := restoreMode(plan, folder); err != nil {
		return err
	}
	executor := filepath.Join(folder, environmentsFile)
	if isOwnExecutor(hook.ReadSettings(executor)) {
		plan.Steps = append(plan.Steps, setup.Step{Path: executor})
	}
	return nil
}

// checkSandbox says whose sandbox holds the commands in this folder, unless a flag chooses another.
func (a Adapter) checkSandbox(trial agent.Trial) agent.Check {
	where := trial.Where
	var chosen modes
	for _, folder := range []string{a.Folder(where), where.Project + "/.codex", where.Cwd + "/.codex"} {
		read := modesIn(folder)
		if read.Sandbox != "" || read.Permissions != "" {
			chosen = read
		}
	}
	present := hook.ReadSettings(filepath.Join(a.Folder(where), environmentsFile))
	wanted, _ := executorText() // without it, no file is this Picket's
	switch {
	case isOwnExecutor(present) && present != wanted:
		detail := "the executor in " + environmentsFile + " is not this Picket"
		return agent.Check{Name: ID, Status: agent.Fail, Detail: detail, Hint: "run `picket init codex`"}
	case chosen.Sandbox != fullAccess:
		return trial.Unconfined(ID, ownSandboxIsOn, "`picket init codex --accept swap` puts Picket's in its place")
	case present != wanted:
		return trial.Unconfined(ID, "Picket is not its executor, and it has no sandbox of its own",
			"on Linux, run `picket init codex`")
	}
	return agent.Confined(ID)
}
