package codex

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"picket/internal/agent"
	"picket/internal/agent/hook"
	"picket/internal/agent/setup"
	"picket/internal/base/disk"
	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
)

const (
	fullAccess     = "danger-full-access"
	workspaceWrite = "workspace-write"

	// ownMark ends each line that Picket writes in config.toml. What follows it is the line that was replaced, if any.
	ownMark = " # by Picket; `picket uninstall` puts back:"
)

// modes is what a config.toml says of Codex's own sandbox.
type modes struct {
	Sandbox     string    `toml:"sandbox_mode"`
	Permissions string    `toml:"default_permissions"`
	Adjusted    *struct{} `toml:"sandbox_workspace_write"`
}

func readModes(text string) (read modes) {
	_ = toml.Unmarshal([]byte(text), &read) // Codex does not start with a file that cannot be read
	return read
}

// sandboxIn returns the mode that a command line's flags choose, if they choose one.
func sandboxIn(argv []string) string {
	options := agent.Options(argv)
	if slices.Contains(options, "--dangerously-bypass-approvals-and-sandbox") || slices.Contains(options, "--yolo") {
		return fullAccess
	}
	chosen := ""
	for _, setting := range hook.SingleValues(options, "-c", "--config") {
		name, value, _ := strings.Cut(setting, "=")
		if strings.TrimSpace(name) == "sandbox_mode" {
			chosen = strings.Trim(value, ` "'`)
		}
	}
	return cmp.Or(append(hook.SingleValues(options, "-s", "--sandbox"), chosen)...)
}

// isPlainWorkspace reports whether permissions of Picket's could stand in for the mode, and only tighten it.
func (m modes) isPlainWorkspace() bool { return m == modes{Sandbox: workspaceWrite} }

// hidingLines choose permissions like the mode workspace-write, with paths hidden.
func hidingLines(limits agent.Limits) []string {
	var denied []string
	for _, path := range limits.Hidden {
		if disk.Exists(path) {
			quoted, _ := strictjson.Marshal(path) // TOML has JSON's escapes
			denied = append(denied, fmt.Sprintf(`%s = "deny"`, quoted))
		}
	}
	return []string{
		`permissions.picket = { extends = ":workspace", filesystem = { ` + strings.Join(denied, ", ") + " } }",
		`default_permissions = "picket"`,
	}
}

// planMode puts lines in the place of sandbox_mode. They must give the wanted modes.
func planMode(plan *setup.Plan, folder string, wanted modes, lines ...string) error {
	path := filepath.Join(folder, "config.toml")
	content, err := setup.ReadIfPresent(path)
	if err != nil {
		return err
	}
	before, marked := strings.CutPrefix(string(content), "\ufeff")
	written := strings.Join(lines, ownMark+"\n") + ownMark
	after := written + "\n" + before
	at := regexp.MustCompile(`(?m)^[ \t]*["']?sandbox_mode["']?[ \t]*=`).FindStringIndex(before)
	if at != nil && readModes(before).Sandbox != "" {
		after = before[:at[0]] + written + before[at[0]:]
	}
	if got := readModes(after); got.Sandbox != wanted.Sandbox || got.Permissions != wanted.Permissions {
		return hint.Errorf("cannot change sandbox_mode in %s", path).With("write this yourself: %s", lines)
	}
	if marked {
		after = "\ufeff" + after
	}
	step := setup.Step{Path: path, After: []byte(after), Does: "change its sandbox", Shown: strings.Join(lines, "\n")}
	plan.Steps = append(plan.Steps, step)
	return nil
}

// restoreMode undoes [planMode].
func restoreMode(plan *setup.Plan, folder string) error {
	path := filepath.Join(folder, "config.toml")
	content, err := setup.ReadIfPresent(path)
	own := regexp.MustCompile("[^\n\ufeff]*" + regexp.QuoteMeta(ownMark) + `(\r?\n)?`)
	if err == nil && own.Match(content) {
		after := append([]byte{}, own.ReplaceAll(content, nil)...) // nil would remove the file
		plan.Steps = append(plan.Steps, setup.Step{Path: path, After: after, Does: "put sandbox_mode back"})
	}
	return err
}
