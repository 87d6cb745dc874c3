package claude

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"picket/internal/agent"
	"picket/internal/agent/hook"
	"picket/internal/base/strictjson"
	"picket/internal/policy"
)

var _ agent.LaunchConfiner = Adapter{}

// ConfineLaunch implements [agent.LaunchConfiner]. It fixes Claude Code's own sandbox as the person has set
// it. A project that switched it on would keep commands out of Picket's, and could set it up to stop nothing.
func (a Adapter) ConfineLaunch(where policy.Where, args []string, machine agent.Machine) ([]string, error) {
	settings, rest, err := takeSettings(args)
	if err != nil {
		return nil, err
	}
	given, err := strictjson.Marshal(settings)
	if err != nil {
		return nil, err
	}
	user := hook.ReadSettings(a.EntryFile(where, false))
	persons := []string{user}
	for _, folder := range []string{where.Project, where.Cwd} {
		// /sandbox saves the person's choice in this file, but a repository can bring one too.
		local := filepath.Join(folder, ".claude", "settings.local.json")
		shipped, err := machine.Staged(local)
		if err == nil && parseShellSettings(shipped).Sandbox.Enabled == nil {
			persons = append(persons, hook.ReadSettings(local))
		}
	}
	persons = append(persons, string(given))
	for _, path := range managedSettings {
		persons = append(persons, hook.ReadSettings(path))
	}

	isOn := switchesSandboxOn(persons)
	prefix := cmp.Or(prefixIn(string(given)), prefixIn(user), os.Getenv(prefixVariable))
	takesItsPlace := func() bool { return canSetPrefix(prefix, launchPrefix(where.Dirs)) && machine.Confines() }
	if !isOn && !takesItsPlace() {
		return args, nil
	}
	member(settings, "sandbox")["enabled"] = isOn
	given, err = strictjson.Marshal(settings)
	return append([]string{"--settings", string(given)}, rest...), err // Launch moves them into a file
}

// switchesSandboxOn takes the weakest settings first.
func switchesSandboxOn(settings []string) bool {
	for _, text := range slices.Backward(settings) {
		if enabled := parseShellSettings(text).Sandbox.Enabled; enabled != nil {
			return *enabled
		}
	}
	return false
}
