package pi

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"picket/internal/agent"
	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/policy"
)

// probeReport is what pi/src/probe.ts saw.
type probeReport struct {
	Version string `json:"version"`
	Tested  bool   `json:"tested"`
	Session string `json:"session"`
	Ran     bool   `json:"ran"`
	Told    string `json:"told"`
	// OtherBash is the extension that replaces Pi's bash tool, if one does.
	OtherBash string   `json:"otherBash"`
	Providers []string `json:"providers"`
}

func warning(name, detail, repair string) agent.Check {
	return agent.Check{Name: name, Status: agent.Warn, Detail: detail, Hint: repair}
}

// Probe implements [agent.Adapter]. It starts the user's own Pi, with a model that calls a forbidden tool.
func (a Adapter) Probe(trial agent.Trial) []agent.Check {
	if _, err := exec.LookPath("pi"); err != nil {
		return []agent.Check{warning(ID, "pi is not on PATH, so the guard was not tried in it", "")}
	}
	entry, err := Unpack(trial.Where.Dirs)
	if err != nil {
		return []agent.Check{agent.Failed(ID, err)}
	}
	probe := filepath.Join(filepath.Dir(entry), "probe.ts")
	seen, err := runProbe("-e", probe)
	if err != nil {
		return []agent.Check{agent.Failed(ID, err)}
	}
	checks := seen.warnings(trial.Policy.Egress.Providers)
	if !seen.Ran {
		return append(checks, seen.judge(trial, ID))
	}

	checks = append(checks, a.unguarded(trial.Where))
	seen, err = runProbe("-e", entry, "-e", probe)
	if err != nil {
		return append(checks, agent.Failed(launcher, err))
	}
	return append(checks, seen.judge(trial, launcher))
}

func (a Adapter) unguarded(where policy.Where) agent.Check {
	check := warning(ID, "a plain `pi` here is not guarded", "run `picket init pi`")
	if path, ok := a.installedLoader(where); ok {
		check.Status = agent.Fail
		check.Hint = "Pi did not load " + path + ": trust this folder in Pi, or enable the extension in `pi config`"
	}
	return check
}

func (r probeReport) warnings(providers []policy.Provider) []agent.Check {
	var checks []agent.Check
	if r.OtherBash != "" {
		detail := display.Line(r.OtherBash) + " replaces it, so no command is confined"
		check := warning("pi's bash tool", detail, "remove that extension to use Picket's sandbox")
		check.Unconfined = true
		checks = append(checks, check)
	}
	if !r.Tested {
		checks = append(checks, warning("pi version", "Pi "+r.Version+" is untested with this Picket", ""))
	}
	for _, provider := range providers {
		if !slices.Contains(r.Providers, provider.Name) {
			detail := fmt.Sprintf("Pi has no provider %q, so that [[provider]] guards nothing in it", provider.Name)
			checks = append(checks, warning("egress", detail, hint.Choose(provider.Name, r.Providers)))
		}
	}
	return checks
}

func (r probeReport) judge(trial agent.Trial, name string) agent.Check {
	if r.Ran {
		err := hint.Errorf("Pi %s ran a forbidden call", r.Version).With("use a tested version of Pi")
		return agent.Failed(name, err)
	}
	if trial.BlockRecorded(r.Session) != nil {
		return agent.Failed(name, fmt.Errorf("the probe was stopped, but not by its rule: %s", r.Told))
	}
	detail := fmt.Sprintf("the guard fired in Pi %s: a forbidden call did not run", r.Version)
	return agent.Check{Name: name, Status: agent.OK, Detail: detail}
}

func runProbe(extensions ...string) (seen probeReport, err error) {
	dir, err := os.MkdirTemp("", "picket-doctor-")
	if err != nil {
		return seen, err
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithTimeout(context.Background(), agent.ProbeTimeout)
	defer cancel()
	options := []string{"--offline", "--no-session", "--model", agent.ProbeTool + "/model", "-p", "probe"}
	command := exec.CommandContext(ctx, "pi", slices.Concat(extensions, options)...)
	command.Env = append(os.Environ(), "PICKET_PROBE_REPORT="+filepath.Join(dir, "report"))
	command.WaitDelay = time.Second
	output, ended := command.CombinedOutput()
	report, err := os.ReadFile(filepath.Join(dir, "report"))
	if err != nil {
		said := display.Clip(strings.TrimSpace(string(output)), 1000, 10)
		return seen, hint.Errorf("Pi did not run the probe (%s): %s", fmt.Sprint(ended), said).
			With("mend what it reports, so that `pi -p hello` starts")
	}
	return seen, strictjson.Unmarshal(report, &seen)
}
