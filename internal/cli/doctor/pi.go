package doctor

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"picket/internal/agent/setup"
	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/policy"
)

const probeTimeout = time.Minute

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

// checkPi starts the user's own Pi, with a model that calls a forbidden tool.
func checkPi(where policy.Where, egress *policy.Egress) []Check {
	if _, err := exec.LookPath("pi"); err != nil {
		return []Check{{Name: "pi", Status: Warn, Detail: "pi is not on PATH, so the guard was not tried in it"}}
	}
	entry, err := setup.Unpack(where.Dirs)
	if err != nil {
		return []Check{failed("pi", err)}
	}
	probe := filepath.Join(filepath.Dir(entry), "probe.ts")
	seen, err := runProbe("-e", probe)
	if err != nil {
		return []Check{failed("pi", err)}
	}

	checks := checkBashTool(seen)
	if !seen.Tested {
		checks = append(checks, Check{Name: "pi version", Status: Warn, Detail: "Pi " + seen.Version + " is untested with this Picket"})
	}
	for _, provider := range egress.Providers {
		if !slices.Contains(seen.Providers, provider.Name) {
			checks = append(checks, Check{
				Name: "egress", Status: Warn, Detail: fmt.Sprintf("Pi has no provider %q, so that [[provider]] guards nothing in it", provider.Name),
				Hint: hint.Choose(provider.Name, seen.Providers),
			})
		}
	}
	if !seen.Ran {
		return append(checks, judgeProbe(where, "pi", seen))
	}
	plain := Check{Name: "pi", Status: Warn, Detail: "a plain `pi` here is not guarded", Hint: "run `picket init pi`"}
	if loaders := setup.PiLoaders(where); len(loaders) > 0 {
		plain.Status, plain.Hint = Fail, fmt.Sprintf("Pi did not load %s: trust this folder in Pi, or enable the extension in `pi config`", loaders[0])
	}
	if seen, err = runProbe("-e", entry, "-e", probe); err != nil {
		return append(checks, plain, failed("picket pi", err))
	}
	return append(checks, plain, judgeProbe(where, "picket pi", seen))
}

func judgeProbe(where policy.Where, name string, seen probeReport) Check {
	if seen.Ran {
		return failed(name, hint.Errorf("Pi %s ran a forbidden call", seen.Version).With("use a tested version of Pi"))
	}
	if blockRecorded(where, seen.Session) != nil {
		return failed(name, fmt.Errorf("the probe was stopped, but not by its rule: %s", seen.Told))
	}
	return Check{Name: name, Status: OK, Detail: fmt.Sprintf("the guard fired in Pi %s: a forbidden call did not run", seen.Version)}
}

func runProbe(extensions ...string) (seen probeReport, err error) {
	dir, err := os.MkdirTemp("", "picket-doctor-")
	if err != nil {
		return seen, err
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, "pi", append(extensions, "--offline", "--no-session", "--model", probeTool+"/model", "-p", "probe")...)
	command.Env = append(os.Environ(), "PICKET_PROBE_REPORT="+filepath.Join(dir, "report"))
	command.WaitDelay = time.Second
	output, ended := command.CombinedOutput()
	report, err := os.ReadFile(filepath.Join(dir, "report"))
	if err != nil {
		said := display.Clip(strings.TrimSpace(string(output)), 1000, 10)
		return seen, hint.Errorf("Pi did not run the probe (%v): %s", ended, said).With("mend what it reports, so that `pi -p hello` starts") //nolint:errorlint // it may be nil
	}
	return seen, strictjson.Unmarshal(report, &seen)
}
