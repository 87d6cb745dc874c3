package cli

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"picket/internal/agent"
	"picket/internal/agent/all"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"picket/internal/agent/transcript"
	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/core/call"
	"picket/internal/core/rule"
	"picket/internal/core/scan"
	"picket/internal/guard"
	"picket/internal/policy"
	"picket/internal/store"
)

func auditCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "audit [PATH...]",
		Short: "Find the secrets and risky calls in past Pi sessions",
		Long: `Reads Pi's session files, or the files and folders that you name. It reports the secrets in them, never
by value, and the calls that today's policy would have stopped. It changes nothing and needs no daemon.
The exit status is 1 if there is anything to report, and 2 if a session could not be read or judged.`,
		Example: `  picket audit
  picket audit --json ~/backup/sessions`,
		RunE: func(_ *cobra.Command, paths []string) error {
			where, err := here()
			if err != nil {
				return err
			}
			if len(paths) == 0 {
				for _, historian := range all.OfKind[agent.Historian]() {
					paths = append(paths, historian.SessionFolders(where)...)
				}
			}
			report, err := audit(where, paths)
			if err != nil {
				return err
			}
			return report.print(asJSON)
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print the whole report as one JSON object")
	return command
}

// An auditor replays sessions through a guard whose store keeps nothing.
type auditor struct {
	where    policy.Where
	guard    *guard.Guard
	progress *progressbar.ProgressBar
	scanners map[string]*scan.Scanner // by working folder
	byValue  map[string]*auditedValue
	counted  map[string]bool // stamps of entries, as forks repeat them
	report   auditReport
}

func audit(where policy.Where, paths []string) (*auditReport, error) {
	db, err := store.OpenMemory()
	if err != nil {
		return nil, err
	}
	defer db.Close()
	files, failures := transcript.Find(paths)
	a := &auditor{
		where:    where,
		guard:    guard.New(guard.Config{Dirs: where.Dirs, Store: db}),
		progress: progressThrough(files),
		scanners: map[string]*scan.Scanner{},
		byValue:  map[string]*auditedValue{},
		counted:  map[string]bool{},
	}
	for _, file := range files {
		if err := a.readFile(file.Path); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", file.Path, err))
		}
	}
	for _, err := range failures {
		a.report.Failures = append(a.report.Failures, hint.Text(err))
	}
	return &a.report, a.progress.Finish()
}

func progressThrough(files []transcript.File) *progressbar.ProgressBar {
	size := int64(1) // the bar refuses a total of 0
	for _, file := range files {
		size += file.Size
	}
	return progressbar.NewOptions64(size,
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetVisibility(isTerminal(os.Stderr)),
		progressbar.OptionSetDescription("Reading sessions"),
		progressbar.OptionShowBytes(true),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionClearOnFinish())
}

// progressWriter drops the bar's complaint about a file that has grown meanwhile.
type progressWriter struct{ bar *progressbar.ProgressBar }

func (w progressWriter) Write(read []byte) (int, error) {
	_ = w.bar.Add(len(read))
	return len(read), nil
}

// A replay is one session on its way through the audit.
type replay struct {
	*auditor
	agent   agent.Historian
	path    string
	scanner *scan.Scanner
	session *guard.Session
}

func (a *auditor) readFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var r *replay
	for entry, err := range transcript.Read(io.TeeReader(file, progressWriter{a.progress})) {
		if err != nil {
			return err
		}
		if r == nil {
			if r, err = a.newReplay(path, entry); err != nil {
				return err
			}
			defer r.session.Close()
		}
		if entry.Damaged {
			a.report.DamagedLines++
		}
		for _, step := range []func(transcript.Entry) error{r.scanEntry, r.judgeCalls} {
			if err := step(entry); err != nil {
				failure := fmt.Sprintf("%s:%d: %s", path, entry.Line, hint.Text(err))
				a.report.Failures = append(a.report.Failures, failure)
			}
		}
	}
	return nil
}

// authorOf returns the agent whose sessions start so, and the session's folder. A
// file that has lost its header is read as the first agent's.
func authorOf(first transcript.Entry) (author agent.Historian, cwd string) {
	historians := all.OfKind[agent.Historian]()
	for _, historian := range historians {
		if cwd, ok := historian.SessionStart(first); ok {
			return historian, cwd
		}
	}
	return historians[0], ""
}

// newReplay takes the policy of the session's own folder, or of the current one
// for a file that has lost its header.
func (a *auditor) newReplay(path string, first transcript.Entry) (*replay, error) {
	author, cwd := authorOf(first)
	where := a.where
	if cwd != "" {
		where.Cwd = cwd
		where.Project = home.Project(cwd)
	}
	if a.scanners[where.Cwd] == nil {
		scanner, err := scannerFor(where, a.guard.Store.Key("placeholder"))
		if err != nil {
			return nil, err
		}
		a.scanners[where.Cwd] = scanner
	}
	opening := guard.Opening{
		Agent: "audit", Session: rand.Text(), Cwd: where.Cwd, PiAgent: where.PiAgent, Env: environment(),
	}
	session, err := a.guard.Open(opening, agent.ForGuard(author))
	if err != nil {
		return nil, err
	}
	a.report.Sessions++
	return &replay{a, author, path, a.scanners[where.Cwd], session}, nil
}

func (r *replay) scanEntry(entry transcript.Entry) error {
	here := auditPlace{r.path, entry.Line}
	for name, text := range entry.Texts() {
		admitted, err := r.scanner.Admit(scan.Input{Text: text, Name: name})
		if err != nil {
			return err
		}
		for _, f := range admitted.Findings {
			found := admitted.Scanned[f.Start:f.End]
			value := r.byValue[found]
			if value == nil {
				value = &auditedValue{Detector: f.Detector}
				r.byValue[strings.Clone(found)] = value
				r.report.Values = append(r.report.Values, value)
			}
			if n := len(value.Places); n == 0 || value.Places[n-1] != here {
				value.Places = append(value.Places, here)
			}
		}
	}
	return nil
}

func (r *replay) judgeCalls(entry transcript.Entry) error {
	calls, stamp := r.agent.PastCalls(entry)
	repeated := r.counted[stamp]
	if len(calls) > 0 && stamp != "" {
		r.counted[stamp] = true
	}
	for _, past := range calls {
		// The call did run, and what it read bears on the calls after it.
		decision, err := rehearse(r.session, past, guard.Once)
		if err != nil {
			return err
		}
		if repeated {
			continue
		}
		r.report.Calls++
		if decision.Verdict != rule.Allow {
			r.report.Stopped = append(r.report.Stopped, auditedCall{
				auditPlace{r.path, entry.Line}, past.Tool.Name, r.subjectOf(past),
				decision.Verdict, answerTo(decision).Rules,
			})
		}
	}
	return nil
}

// subjectOf returns a call's command or path, if that can be admitted.
func (r *replay) subjectOf(past call.Use) string {
	args, _ := past.Input.(map[string]any)
	names := []string{"command", "path", "url"}
	i := slices.IndexFunc(names, func(name string) bool { return args[name] != nil })
	if i < 0 {
		return ""
	}
	text, _ := args[names[i]].(string)
	admitted, err := r.scanner.Admit(scan.Input{Text: text})
	if _, denied := scan.Denied(admitted.Findings); denied || err != nil {
		return ""
	}
	// Placeholders under the audit's throw-away key would match none that the user sees elsewhere.
	var subject strings.Builder
	done := 0
	for _, f := range admitted.Findings {
		subject.WriteString(admitted.Scanned[done:f.Start] + "[" + f.Detector + "]")
		done = f.End
	}
	return subject.String() + admitted.Scanned[done:]
}
