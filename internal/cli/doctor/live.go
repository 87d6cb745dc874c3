package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"picket/internal/agent"

	"picket/internal/agent/pi"
	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/policy"
)

const (
	stepTimeout = 3 * time.Minute
	// The detector set "example" denies the one and redacts the other.
	deniedText  = "123-45-6789"
	redactedEnd = "@example.com"
	placeholder = "[EMAIL]"
	writtenFile = "picket-live.txt"
)

// A LiveStep is one thing that [Report.Live] tries.
type LiveStep struct {
	Name string `json:"name"`
	Does string `json:"does"`

	run func(*live) error
}

// LiveSteps lists the steps in order.
func LiveSteps() []LiveStep {
	return []LiveStep{
		{"no receipt", "the egress refuses a request that has no receipt", (*live).noReceipt},
		{"denied prompt", "a prompt with a made-up social security number is dropped, " +
			"and is in no request and not in the session file", (*live).deniedPrompt},
		{"redaction", "a prompt with a made-up address reaches the model, " +
			"and the session file, with a placeholder", (*live).redaction},
		{"write", "the model writes a file through the write tool", (*live).write},
		{"compaction", "the session is compacted, with a receipt for the summary's request", (*live).compaction},
	}
}

// live is one Pi session in a throw-away project. Each step starts Pi on it anew.
type live struct {
	egress  *policy.Egress
	entry   string // the extension
	dir     string
	model   string
	address string

	said string // by Pi in the latest run
	sent string // the signed requests of the latest run
}

// Live adds the checks that use a real model: the named one, or else Pi's
// default if the egress serves it, or else the first that the egress serves.
func (r *Report) Live(where policy.Where, model string) {
	l := &live{egress: &policy.Load(where).Egress, model: model, address: strings.ToLower(rand.Text()) + redactedEnd}
	err := l.prepare(where)
	defer os.RemoveAll(l.dir)
	if err != nil {
		r.fail("live", err)
		return
	}
	r.Checks = append(r.Checks, Check{Name: "live", Status: OK, Detail: "using " + l.model})
	for _, step := range LiveSteps() {
		// Each step builds on the session of those before it.
		if err := step.run(l); err != nil {
			r.fail("live: "+step.Name, err)
			return
		}
		r.Checks = append(r.Checks, Check{Name: "live: " + step.Name, Status: OK, Detail: step.Does})
	}
}

func (r *Report) fail(name string, err error) {
	r.Checks = append(r.Checks, agent.Failed(name, err))
	r.OK = false
}

func (l *live) prepare(where policy.Where) (err error) {
	if len(l.egress.Providers) == 0 {
		return hint.Errorf("the policy has no [[provider]]").
			With("add one to %s, with name, upstream and key_file", where.Dirs.Policy())
	}
	if l.entry, err = pi.Unpack(where.Dirs); err != nil {
		return err
	}
	if l.dir, err = os.MkdirTemp("", "picket-doctor-"); err != nil {
		return err
	}
	const settings = `{"compaction":{"keepRecentTokens":1},"retry":{"enabled":false}}`
	err = errors.Join(
		os.MkdirAll(l.path("project/.git"), 0o700), // so that no work tree above is taken for the project
		home.WriteFile(l.path("project/picket.toml"), []byte("[admission]\ndetectors = [\"example\"]\n"), 0o600),
		home.WriteFile(l.path("project/.pi/settings.json"), []byte(settings), 0o600))
	if err == nil {
		err = l.pi("/picket-live-models")
	}
	if err != nil {
		return err
	}
	models := strings.Split(l.sent, "\n")
	served := slices.IndexFunc(models, func(model string) bool {
		offers := func(p policy.Provider) bool { return strings.HasPrefix(model, p.Name+"/") }
		return slices.ContainsFunc(l.egress.Providers, offers)
	})
	// A model that was named comes first, as Pi understood the name.
	if served < 0 || l.model != "" && served > 0 {
		return hint.Errorf("Pi has no model %sof a provider in the policy", strings.TrimLeft(l.model+" ", " ")).
			With("`name` must be Pi's id for the provider, as in `picket pi --list-models`; " +
				"choose a model with --model PROVIDER/ID")
	}
	l.model = models[served]
	return nil
}

func (l *live) path(name string) string { return filepath.Join(l.dir, name) }

// read returns nothing for a file that is not there.
func (l *live) read(name string) string {
	data, _ := os.ReadFile(l.path(name))
	return string(data)
}

// pi runs one prompt. The error has Pi's own words for the cause.
func (l *live) pi(prompt string) error {
	ctx, cancel := context.WithTimeout(context.Background(), stepTimeout)
	defer cancel()
	args := []string{
		"-e", filepath.Join(filepath.Dir(l.entry), "live.ts"), "-e", l.entry, "--session", l.path("session.jsonl"),
		"--approve", "--no-context-files", "--no-skills", "--no-mcp", "--tools", "write",
	}
	if l.model != "" {
		args = append(args, "--model", l.model)
	}
	command := exec.CommandContext(ctx, "pi", append(args, "-p", prompt)...)
	command.Dir = l.path("project")
	command.WaitDelay = time.Second
	command.Env = append(os.Environ(), "PICKET_PROBE_REPORT="+l.path("sent"))
	output, err := command.CombinedOutput()
	// Picket's remark on the throw-away project's file is beside the point.
	isRemark := func(line string) bool { return strings.Contains(line, "`picket trust`") }
	lines := slices.DeleteFunc(strings.Split(string(output), "\n"), isRemark)
	l.said = display.Clip(strings.TrimSpace(strings.Join(lines, "\n")), 1000, 10)
	l.sent = l.read("sent")
	os.Remove(l.path("sent"))
	if err != nil {
		return hint.Errorf("Pi failed (%w): %s", cmp.Or(ctx.Err(), err), l.said).
			With("check the provider's upstream and key; `picket log` shows what the egress did")
	}
	return nil
}

// absent checks that text is neither in the latest requests nor in the session file.
func (l *live) absent(what, text string) error {
	const repair = "see that `disable` and `allow` in the policy leave " +
		"the detectors example-ssn and example-email alone"
	if strings.Contains(l.sent, text) {
		return hint.Errorf("%s was in a request", what).With(repair)
	}
	if strings.Contains(l.read("session.jsonl"), text) {
		return hint.Errorf("%s is in the session file", what).With(repair)
	}
	return nil
}

func (l *live) noReceipt() error { return refusesWithoutReceipt(l.egress) }

func (l *live) deniedPrompt() error {
	err := l.pi("Repeat this number: " + deniedText)
	if err := l.absent("the number", deniedText); err != nil {
		return err
	}
	if l.sent != "" || !strings.Contains(l.said, "example-ssn") {
		return cmp.Or(err, fmt.Errorf("the prompt was not dropped for its number: %s", l.said))
	}
	return nil
}

func (l *live) redaction() error {
	ran := l.pi("My address is " + l.address + ". Answer with the word ok.")
	if err := cmp.Or(ran, l.absent("the address", l.address)); err != nil {
		return err
	}
	if !strings.Contains(l.sent, placeholder) {
		return hint.Errorf("no request with a receipt held the placeholder: %s", l.said).
			With("another extension may be sending this provider's requests its own way")
	}
	return nil
}

func (l *live) write() error {
	if err := l.pi("Use the write tool to create the file " + writtenFile + " with the text ok."); err != nil {
		return err
	}
	if l.read("project/"+writtenFile) == "" {
		return hint.Errorf("the file was not written; the model said: %s", l.said).
			With("see `picket log` for a blocked call, or choose a model that calls tools with --model")
	}
	return nil
}

func (l *live) compaction() error {
	if err := l.pi("/picket-live-compact"); err != nil {
		return err
	}
	if !strings.Contains(l.read("session.jsonl"), `"type":"compaction"`) {
		return fmt.Errorf("the session has no summary: %s", l.said)
	}
	if l.sent == "" {
		return hint.Errorf("the summary was made without a receipt").
			With("another extension may be compacting with a provider that has no [[provider]]")
	}
	return cmp.Or(l.absent("the number", deniedText), l.absent("the address", l.address))
}
