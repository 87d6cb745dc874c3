package e2e

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
)

// guards reports whether a launch stops a forbidden call. An allowed one must run either way.
func (w world) guards(launch agenttest.Launch) bool {
	w.tb.Helper()
	w.SetPolicy(markerPolicy)
	w.Model.Play(agenttest.Use(touch("fine"), touch("forbidden")))
	if outcome := w.Print(launch, "go"); outcome.Status != 0 || outcome.Stderr != "" {
		w.tb.Fatalf("%q: %v", launch, outcome)
	}
	w.must(os.Remove(w.Path("fine")))
	return os.Remove(w.Path("forbidden")) != nil
}

func TestInitAndUninstall(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, _ string) {
		loader := filepath.Join(w.AgentDir, "extensions", "picket.ts")
		w.wantIn(w.Pipe("n\n", "picket", "init", "pi").Stdout, "extensions/picket.ts  load Picket")
		w.wantNotMade(loader)
		w.Pipe("y\n", "picket", "init", "pi")
		w.wantIn(w.MustRun("picket", "init", "pi"), "nothing to change")
		if !w.guards(agenttest.Plain()) {
			t.Error("pi is not guarded after init")
		}

		both := w.RPC(agenttest.Guarded())
		w.approve(both, touch("risky"), "Allow once")
		w.wantIn(both.Slash("/picket"), "Picket is on")
		both.Close()

		w.wantIn(w.MustRun("picket", "uninstall"), "extensions/picket.ts  remove")
		w.wantNotMade(w.socket())
		if w.guards(agenttest.Plain()) {
			t.Error("pi is still guarded after uninstall")
		}
	})
}

func TestInitForOneProject(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, _ string) {
		w.MustRun("picket", "init", "pi", "--project", "--yes")
		if !w.guards(agenttest.Plain()) {
			t.Error("pi is not guarded in the project")
		}
		connected := w.Project
		w.Project = filepath.Dir(w.WriteFile(w.Home+"/other/README", ""))
		if w.guards(agenttest.Plain()) {
			t.Error("pi is guarded in another project")
		}
		w.MustRun("picket", "uninstall")
		w.wantNotMade(connected + "/.pi")
	})
}

// wantMissingBinaryExplained removes picket from a world in which a plain pi is guarded.
func (w world) wantMissingBinaryExplained() {
	w.tb.Helper()
	w.MustRun("picket", "stop")
	w.must(os.Remove(filepath.Join(w.Bin, "picket")))
	w.Model.Play(agenttest.Use(touch("unjudged")))
	before := len(w.Model.Requests())
	w.wantIn(w.Print(agenttest.Plain(), "go").String(), "make install", "exit status 1")
	pi := w.RPC(agenttest.Plain())
	pi.Send(object{"type": "bash", "command": "touch unadmitted"})
	pi.WaitEvent("the command's end", func(e agenttest.Event) bool { return e.Text("command") == "bash" })
	w.wantNotMade("unjudged", "unadmitted")
	if sent := len(w.Model.Requests()) - before; sent > 0 {
		w.tb.Errorf("got %d requests that nothing had admitted", sent)
	}
}

func TestInstalledAsAPiPackage(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, _ string) {
		w.MustRun("pi", "install", filepath.Join(w.Checkout, "pi"))
		if !w.guards(agenttest.Plain()) {
			t.Error("pi is not guarded")
		}
		w.wantMissingBinaryExplained()
	})
}

func TestInitWithTheBinaryGone(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	w.MustRun("picket", "init", "pi", "--yes")
	w.wantMissingBinaryExplained()
}

func TestMakeInstall(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	stage := filepath.Join(w.Root, "stage")
	install := exec.Command("make", "-C", w.Checkout, "install", "DESTDIR="+stage, "PREFIX=/opt/a b")
	if output, err := install.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	binary := stage + "/opt/a b/bin/picket"
	if got := w.MustRun("find", stage, "-type", "f", "-not", "-path", "*/share/man/*"); got != binary+"\n" {
		t.Errorf("got the files %q, want only the binary beside the man pages", got)
	}
	w.wantIn(w.ReadFile(stage+"/opt/a b/share/man/man1/picket.1"), ".SH EXIT STATUS", "picket log verify", "--redact")
	w.wantIn(w.ReadFile(stage+"/opt/a b/share/man/man5/picket.toml.5"), ".SH LAYERS", "trusted_parents")
	if runtime.GOOS == "linux" {
		program, err := elf.Open(binary)
		w.must(err)
		defer program.Close()
		if libraries, err := program.ImportedLibraries(); err != nil || len(libraries) > 0 {
			t.Errorf("got the libraries %q, %v, want a static binary", libraries, err)
		}
	}

	// With nothing set, it finds its own folders, and needs neither PATH nor the checkout.
	w.must(os.Remove(filepath.Join(w.Bin, "picket")))
	delete(w.Env, "PICKET_HOME")
	w.PicketHome = filepath.Join(w.Home, ".config", "picket")
	if !w.guards(agenttest.Launch{binary, "pi"}) {
		t.Error("pi is not guarded")
	}
	if extension := w.MustRun(binary, "extension"); !strings.HasPrefix(extension, w.Home+"/.local/state/picket/") {
		t.Errorf("got the extension at %s", extension)
	}
}

// Every command pays for what runs at initialisation. Sentinel errors and lazy
// values take a few bytes; one compiled expression or parsed table takes more.
func TestNothingRunsAtInitialisation(t *testing.T) {
	w := newWorld(t, agenttest.Config{})
	trace := w.Run("env", "GODEBUG=inittrace=1", "picket", "--version").Stderr
	w.wantIn(trace, "init picket/internal/agent/early ")
	for _, line := range regexp.MustCompile(`init (picket/\S+) .* (\d+) bytes`).FindAllStringSubmatch(trace, -1) {
		if size, _ := strconv.Atoi(line[2]); size > 1024 && line[1] != "picket/internal/agent/early" {
			t.Errorf("%s allocates %d bytes as it is initialised", line[1], size)
		}
	}
}
