package codex

import (
	"regexp"
	"slices"
	"strings"

	"picket/internal/agent"
	"picket/internal/agent/setup"
	"picket/internal/base/hint"
	"picket/internal/base/lazy"
	"picket/internal/policy/wire"
)

// wireMark ends a line that the wire adds to config.toml. What follows it is the line that was replaced, if any.
const wireMark = " # Picket's wire; `picket uninstall` leaves:"

var (
	wireLine     = lazy.NewRegexp("[^\n\ufeff]*" + regexp.QuoteMeta(wireMark) + `(\r?\n)?`)
	providerLine = lazy.NewRegexp(`(?m)^[ \t]*["']?model_provider["']?[ \t]*=`)
)

// withoutWire returns a config.toml as the person wrote it.
func withoutWire(text string) string {
	if strings.Contains(text, wireMark) {
		text = wireLine.Compiled().ReplaceAllString(text, "")
	}
	return wire.Unwrap(text)
}

// ConnectWire implements [agent.Wired].
func (Adapter) ConnectWire(plan *setup.Plan, start agent.Start, detour agent.Detour) error {
	path := userConfig(start)
	content, err := plan.Read(path)
	if err != nil {
		return err
	}
	text, isMarked := strings.CutPrefix(withoutWire(string(content)), "\ufeff")
	if detour.BaseURL != "" {
		text, err = withWire(start, text, detour)
		if err != nil {
			return err
		}
	}
	if isMarked {
		text = "\ufeff" + text
	}
	planConfig(plan, path, string(content), text, detour)
	return nil
}

// disconnectWire follows any other step on the file.
func disconnectWire(plan *setup.Plan, path string) error {
	content, err := plan.Read(path)
	planConfig(plan, path, string(content), withoutWire(string(content)), agent.Detour{})
	return err
}

func planConfig(plan *setup.Plan, path, before, after string, detour agent.Detour) {
	if sameLines(before, after) {
		return
	}
	step := setup.Step{Path: path, Does: detour.Does()}
	if detour.BaseURL != "" {
		step.Shown = "set the base URL to " + detour.BaseURL
	}
	if after != "" { // or else the file held only the wire's lines, and goes
		step.After = []byte(after)
	}
	plan.Steps = append(plan.Steps, step)
}

// sameLines disregards their order, since other lines of Picket's also go to the top.
func sameLines(before, after string) bool {
	return slices.Equal(slices.Sorted(strings.Lines(before)), slices.Sorted(strings.Lines(after)))
}

// withWire tries each place in which the detour could belong, and keeps the one that Codex would follow.
func withWire(start agent.Start, text string, detour agent.Detour) (string, error) {
	own := chosenProvider(start, text)
	var drafts []string
	switch {
	case detour.PassFile != "":
		lines, err := own.heldSettings(detour)
		if err != nil {
			return "", err
		}
		drafts = withProviderLines(text, strings.Join(lines, wireMark+"\n")+wireMark)
	case own.baseURL == "":
		drafts = []string{own.baseURLKey() + " = " + quote(detour.BaseURL) + wireMark + "\n" + text}
	default:
		drafts = withEachReplaced(text, own.baseURL, detour.BaseURL)
	}
	for _, draft := range drafts {
		if chosenProvider(start, draft).baseURL == detour.BaseURL && withoutWire(draft) == text {
			return draft, nil
		}
	}
	return "", hint.Errorf("Picket cannot change the base URL in %s", userConfig(start)).
		With("`picket codex` uses the wire without that")
}

// withProviderLines puts lines at the top, or in the place of each line that chooses a provider.
func withProviderLines(text, lines string) []string {
	drafts := []string{lines + "\n" + text}
	for _, at := range providerLine.Compiled().FindAllStringIndex(text, -1) {
		drafts = append(drafts, text[:at[0]]+lines+text[at[0]:])
	}
	return drafts
}

func withEachReplaced(text, old, replacement string) (drafts []string) {
	pieces := strings.Split(text, old)
	for i := 1; i < len(pieces); i++ {
		drafts = append(drafts, strings.Join(pieces[:i], old)+replacement+strings.Join(pieces[i:], old))
	}
	return drafts
}
