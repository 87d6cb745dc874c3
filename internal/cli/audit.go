package cli

import (
	"fmt"
	"os"
	"time"

	"picket/internal/agent"
	"picket/internal/agent/all"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"picket/internal/agent/transcript"
	"picket/internal/base/hint"
	"picket/internal/core/scan"
	"picket/internal/guard"
	"picket/internal/policy"
	"picket/internal/store"
)

func auditCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "audit [PATH...]",
		Short: "Find the secrets and risky calls in past sessions",
		Long: `Reads every agent's session files, or the files and folders that you name. It reports the secrets in
them, never by value, and the calls that today's policy would have stopped. It changes nothing and needs
no daemon. The exit status is 1 if there is anything to report, and 2 if a session could not be read or
judged.`,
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
	counted  map[string]bool // calls, as forks repeat them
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
