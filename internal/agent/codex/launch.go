package codex

import (
	"fmt"
	"slices"
	"strings"

	"picket/internal/agent"
	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/policy"
)

var _ agent.Launchable = Adapter{}

// flagsFile is how Codex names the command line among its files of settings.
const flagsFile = "/<session-flags>/config.toml"

// Launch implements [agent.Launchable]. What -c says beats a project's settings and the user's.
func (a Adapter) Launch(where policy.Where, args []string) ([]string, error) {
	position, err := placeForSettings(agent.Options(args))
	if err != nil {
		return nil, err
	}
	settings, err := a.launchSettings(where)
	if err != nil {
		return nil, err
	}
	var flags []string
	for _, setting := range settings {
		flags = append(flags, "-c", setting)
	}
	return slices.Concat(args[:position], flags, args[position:]), nil
}

// launchSettings is the one place that says what a launch sets. It trusts Picket's hooks and no others.
func (a Adapter) launchSettings(where policy.Where) ([]string, error) {
	handler, err := a.Hooks().OwnHandler()
	if err != nil {
		return nil, err
	}
	settings := []string{"features.hooks=true"}
	var states []string
	for _, event := range a.Hooks().Events {
		settings = append(settings, fmt.Sprintf("hooks.%s=[{hooks=[{type=%q,command=%s,timeout=%v,onFailure=%q}]}]",
			event, handler.Type, quote(handler.Command), handler.Timeout, handler.OnFailure))
		states = append(states, fmt.Sprintf("%s={enabled=true,trusted_hash=%q}",
			quote(stateKey(flagsFile, event, 0, 0)), trustHash(snakeCase(event), handler)))
	}
	// Codex would also run those that init registered, and only one hook can spend an approval.
	for _, path := range slices.Compact([]string{a.EntryFile(where, false), a.EntryFile(where, true)}) {
		registered, _ := a.Hooks().Registrations(path) // Codex skips a file that cannot be read
		for _, hook := range registered {
			states = append(states, quote(stateKey(path, hook.Event, hook.Group, hook.Index))+"={enabled=false}")
		}
	}
	return append(settings, "hooks.state={"+strings.Join(states, ",")+"}"), nil
}

// quote makes a TOML string, which has JSON's escapes.
func quote(text string) string {
	quoted, _ := strictjson.Marshal(text) // a string always has a JSON form
	return string(quoted)
}

// placeForSettings returns the position after the person's last -c, since Codex drops
// those that stand before a subcommand if there are any after it.
func placeForSettings(options []string) (position int, err error) {
	for i := 0; i < len(options); i++ {
		name, value := splitOption(options[i])
		if name == "" {
			continue
		}
		if value == "" && i+1 < len(options) {
			i++
			value = options[i]
		}
		if strings.HasPrefix(strings.TrimPrefix(value, "codex_"), "hooks") {
			return 0, hint.Errorf("%s %s would clash with Picket's hooks", name, value).
				With("leave it out; hooks of your own can go in hooks.json")
		}
		if name != "--disable" {
			position = i + 1
		}
	}
	return position, nil
}

// splitOption reads the options that change settings, with any value that is attached. For other words it is empty.
func splitOption(word string) (name, value string) {
	for _, name := range []string{"--config", "--disable", "-c"} {
		if rest, ok := strings.CutPrefix(word, name); ok {
			return name, strings.TrimPrefix(rest, "=")
		}
	}
	return "", ""
}
