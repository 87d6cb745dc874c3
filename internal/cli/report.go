package cli

import (
	"bytes"
	"errors"
	"math"
	"os"
	"time"

	"github.com/spf13/cobra"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/cli/doctor"
	"picket/internal/cli/report"
	"picket/internal/policy"
	"picket/internal/store"
)

func reportCommand() *cobra.Command {
	var filter logFilter
	var output, since string
	command := &cobra.Command{
		Use:   "report",
		Short: "Write the journal as one HTML page",
		Long: `Writes one page that needs no network: each session's timeline, what was asked, stopped and redacted,
and the rules that interrupt most. It goes to picket-report.html, or to standard output if that is not
a terminal.`,
		Example: `  picket report
  picket report --since 7d -o /tmp/week.html`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := filter.setSince(since); err != nil {
				return err
			}
			var page bytes.Buffer
			if err := withStore(func(db *store.Store) error { return writeReport(&page, db, filter) }); err != nil {
				return err
			}
			if output == "-" || output == "" && !isTerminal(os.Stdout) {
				_, err := page.WriteTo(os.Stdout)
				return err
			}
			if output == "" {
				output = "picket-report.html"
			}
			if err := writePrivate(output, page.Bytes()); err != nil {
				return hint.Errorf("%w", err).With("name another file with -o")
			}
			say("wrote %s", output)
			return nil
		},
	}
	command.Flags().StringVarP(&output, "output", "o", "", "write to `FILE`")
	command.Flags().StringVar(&filter.session, "session", "", "only sessions whose id contains `TEXT`")
	command.Flags().StringVar(&since, "since", "", "only entries younger than `AGE`, such as 30m or 7d")
	return command
}

// writePrivate closes an existing file to others before it changes a byte of it.
// It writes through a link, and leaves the mode of a device or a pipe alone.
func writePrivate(path string, data []byte) error {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		if err := os.Chmod(path, info.Mode().Perm()&0o600); err != nil {
			return err
		}
	}
	return os.WriteFile(path, data, 0o600)
}

func writeReport(page *bytes.Buffer, db *store.Store, filter logFilter) error {
	dirs, err := findDirs()
	if err != nil {
		return err
	}
	r := report.New(policy.Load(policy.Where{Dirs: dirs}), time.Now())
	count, err := db.Verify()
	r.Journal = "The journal verifies: " + display.Count(int(count), "entry")
	_, r.Tampered = errors.AsType[*store.Tampered](err)
	if r.Tampered {
		r.Journal = "Do not rely on this page: " + err.Error()
	} else if err != nil {
		return err
	}
	probed := map[string]bool{} // a probe comes before the opening of its session, since the newest is first
	err = db.Before(math.MaxInt64, func(entry store.Entry) bool {
		if doctor.IsProbe(entry) {
			probed[entry.Session] = true
			return true
		}
		opensProbe := entry.Kind == store.KindSession && probed[entry.Session]
		if opensProbe || !filter.keeps(entry) {
			return true
		}
		return r.Add(entry)
	})
	if err != nil {
		return err
	}
	return r.Write(page)
}
