package e2e

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"picket/internal/cli/doctor"
	"picket/internal/testkit/agenttest"
)

// wantDoctor checks the exit status of picket doctor, and that of the named checks.
func (w world) wantDoctor(status int, want map[string]doctor.Status) {
	w.tb.Helper()
	outcome := w.Run("picket", "doctor", "--json")
	var report doctor.Report
	w.must(json.Unmarshal([]byte(outcome.Stdout), &report))
	for _, check := range report.Checks {
		if want[check.Name] == check.Status {
			delete(want, check.Name)
		}
	}
	if outcome.Status != status || len(want) > 0 || len(report.NotCovered) == 0 {
		w.tb.Errorf("want exit status %d and %v, got %v", status, want, outcome)
	}
}

func TestDoctorProvesThatTheGuardFires(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, version string) {
		w.wantDoctor(0, map[string]doctor.Status{
			"policy": doctor.OK, "daemon": doctor.OK, "journal": doctor.OK, "pi": doctor.Warn, "picket pi": doctor.OK,
			"undo": doctor.OK,
		})
		w.MustRun("picket", "init", "pi", "--yes")
		w.wantIn(w.MustRun("picket", "doctor", "--all"), "ok   pi: the guard fired in Pi "+version, "Not covered:")
		w.wantNotIn(w.MustRun("picket", "report"), "picket_probe", "opened in")
		if requests := w.Model.Requests(); len(requests) > 0 {
			t.Errorf("doctor made %d model requests", len(requests))
		}
	})
}

func TestDoctorFindsWhatIsWrong(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.MustRun("picket", "init", "pi", "--project", "--yes")
	w.SetSetting("defaultProjectTrust", "never")
	w.SetPolicy("[[rules]]\n")
	w.wantDoctor(1, map[string]doctor.Status{"policy": doctor.Fail, "pi": doctor.Fail})
}

func TestDoctorFitsTheTerminal(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	screen := w.Terminal("sh", "-c", "stty columns 60; picket doctor --all; echo ended").WaitFor("ended")
	_, gaps, _ := strings.Cut(screen, "Not covered:")
	unwrapped := strings.Join(strings.Fields(gaps), " ")
	w.wantIn(unwrapped, "A secret in a format that no detector knows, or re-encoded in an unforeseen way.")
	for line := range strings.Lines(gaps) {
		if len(strings.TrimRight(line, " \n")) > 60 {
			t.Errorf("wider than the terminal: %q", line)
		}
	}
}

func TestHelpCompletionAndVersion(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.wantIn(w.MustRun("picket", "--version"), "picket version ")
	for _, shell := range []string{"bash", "zsh", "fish"} {
		w.wantIn(w.MustRun("picket", "completion", shell), "picket")
	}
	offered := w.MustRun("picket", "__completeNoDesc", "")
	w.wantIn(offered, "check\n", "doctor\n", "init\n")
	for _, command := range strings.Fields(offered) {
		if command != "help" && command != "completion" && !strings.HasPrefix(command, ":") {
			help := w.MustRun("picket", "help", command)
			w.wantIn(help, "Examples:")
			for line := range strings.Lines(help) {
				if len(line) > 110 {
					t.Errorf("the help of %s has the overlong line %q", command, line)
				}
			}
		}
	}
}
