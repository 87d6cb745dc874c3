package codex

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"picket/internal/agent"
	"picket/internal/agent/hook"
	"picket/internal/agent/setup"
	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/policy"
)

const (
	environmentsFile = "environments.toml"
	fullAccess       = "danger-full-access"

	executorHeading = "# Written by `picket init`. `picket uninstall` removes this file.\n"
	// swapMark follows the line that the swap wrote, and is followed by the line that it replaced, if any.
	swapMark = " # Picket's sandbox stands in; `picket uninstall` puts back: "
)

var _ agent.Sandboxed = Adapter{}

func isOwnExecutor(text string) bool { return strings.HasPrefix(text, executorHeading) }

func executorText() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	program, err := strictjson.Marshal(self) // TOML has JSON's escapes
	const text = "default = \"picket\"\ninclude_local = false\n\n" +
		"[[environments]]\nid = \"picket\"\nprogram = %s\nargs = [\"codex-executor\"]\n"
	return executorHeading + fmt.Sprintf(text, program), err
}

// modes is what a config.toml says of Codex's own sandbox.
type modes struct {
	Sandbox     string `toml:"sandbox_mode"`
	Permissions string `toml:"default_permissions"`
}

func readModes(text string) (read modes) {
	_ = toml.Unmarshal([]byte(text), &read) // Codex does not start with a file that cannot be read
	return read
}

// ConnectSandbox implements [agent.Sandboxed]. The executor serves every project, so --project leaves it alone.
func (a Adapter) ConnectSandbox(plan *setup.Plan, where policy.Where, project bool, limits agent.Limits) (
	[]agent.Offer, error,
) {
	if project || !limits.HasBackend {
		return nil, nil
	}
	folder := filepath.Dir(a.EntryFile(where, false))
	present := hook.ReadSettings(filepath.Join(folder, environmentsFile))
	if present != "" && !isOwnExecutor(present) {
		plan.Note("Picket does not confine Codex's commands, since you have an " + environmentsFile + " of your own.")
		return nil, nil
	}
	chosen := readModes(hook.ReadSettings(filepath.Join(folder, "config.toml")))
	if chosen.Sandbox == fullAccess || present != "" {
		if err := planExecutor(plan, folder); err != nil {
			return nil, err
		}
	}
	if chosen.Sandbox == fullAccess || chosen.Permissions != "" {
		return nil, nil
	}
	const text = "Codex's own sandbox is on, so Picket's stands back. Picket's can take its place: it hides your " +
		"credentials, and lets through the hosts that you allow. That sets sandbox_mode to " + fullAccess +
		", so Codex no longer confines a command, or asks about one that leaves its sandbox."
	swap := func(plan *setup.Plan) error { return planSwap(plan, folder) }
	return []agent.Offer{{Name: agent.OfferSwap, Text: text, Plan: swap}}, nil
}

func planExecutor(plan *setup.Plan, folder string) error {
	text, err := executorText()
	path := filepath.Join(folder, environmentsFile)
	if err == nil && hook.ReadSettings(path) != text {
		plan.Steps = append(plan.Steps, setup.Step{Path: path, After: []byte(text), Shown: text})
	}
	return err
}

// planSwap writes the executor first, so that no failure leaves Codex with neither sandbox.
func planSwap(plan *setup.Plan, folder string) error {
	if err := planExecutor(plan, folder); err != nil {
		return err
	}
	path := filepath.Join(folder, "config.toml")
	content, err := setup.ReadIfPresent(path)
	if err != nil {
		return err
	}
	const line = `sandbox_mode = "` + fullAccess + `"`
	before, marked := strings.CutPrefix(string(content), "\ufeff")
	after := line + swapMark + "\n" + before
	if readModes(before).Sandbox != "" {
		at := regexp.MustCompile(`(?m)^[ \t]*["']?sandbox_mode["']?[ \t]*=`).FindStringIndex(before)
		if at != nil {
			after = before[:at[0]] + line + swapMark + before[at[0]:]
		}
	}
	if readModes(after).Sandbox != fullAccess {
		return hint.Errorf("cannot set sandbox_mode in %s", path).With("set it to %q, and run this again", fullAccess)
	}
	if marked {
		after = "\ufeff" + after
	}
	plan.Steps = append(plan.Steps, setup.Step{Path: path, After: []byte(after), Shown: line})
	return nil
}

// disconnectSandbox gives Codex its own sandbox back before Picket's goes.
func disconnectSandbox(plan *setup.Plan, folder string) error {
	path := filepath.Join(folder, "config.toml")
	content, err := setup.ReadIfPresent(path)
	if err != nil {
		return err
	}
	swapped := regexp.MustCompile(`sandbox_mode = "` + fullAccess + `"` + regexp.QuoteMeta(swapMark) + `\n?`)
	if swapped.Match(content) {
		after := append([]byte{}, swapped.ReplaceAll(content, nil)...) // nil would remove the file
		plan.Steps = append(plan.Steps, setup.Step{Path: path, After: after, Shown: "put sandbox_mode back"})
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
		if read := readModes(hook.ReadSettings(filepath.Join(folder, "config.toml"))); read != (modes{}) {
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
