package cli

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"net/url"
	"os"
	"time"

	"github.com/spf13/cobra"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/cli/doctor"
	"picket/internal/cli/report"
	"picket/internal/core/program"
	"picket/internal/policy"
	"picket/internal/serve/daemon"
	"picket/internal/store"
	"picket/internal/undo"
)

type reportOptions struct{ output, session, since string }

func reportCommand() *cobra.Command {
	var options reportOptions
	command := &cobra.Command{
		Use:   "report",
		Short: "Write the journal as one HTML page",
		Long: `Writes one page that needs no network: what was asked and stopped and why, how to allow it, which secrets
were found where, and the hosts that each session reached and the files that it changed.

The page holds the commands of all your projects, so it goes to Picket's own folder, which agents cannot
read. When standard output is a pipe or a file, the page goes there instead.`,
		Example: `  picket report
  picket report --since 7d -o ~/week.html`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return options.run() },
	}
	command.Flags().StringVarP(&options.output, "output", "o", "", "write to `FILE`")
	command.Flags().StringVar(&options.session, "session", "", "only sessions whose id contains `TEXT`")
	command.Flags().StringVar(&options.since, "since", "", "only entries younger than `AGE`, such as 30m or 7d")
	return command
}

func (o reportOptions) run() error {
	filter := logFilter{session: o.session}
	if err := filter.setSince(o.since); err != nil {
		return err
	}
	dirs, err := findDirs()
	if err != nil {
		return err
	}
	r := report.New(policy.Where{Dirs: dirs, PiAgent: dirs.PiAgent(os.Getenv)}, time.Now())
	r.Narrowed = o.narrowing()
	r.Work = func(project string) ([]undo.Work, error) { return workIn(dirs, project) }
	if err := withStore(func(db *store.Store) error { return fillReport(r, db, filter) }); err != nil {
		return err
	}
	var page bytes.Buffer
	if err := r.Write(&page); err != nil {
		return err
	}
	return o.deliver(page.Bytes(), dirs)
}

func (o reportOptions) narrowing() string {
	var flags []string
	if o.session != "" {
		flags = append(flags, "--session", o.session)
	}
	if o.since != "" {
		flags = append(flags, "--since", o.since)
	}
	return program.Quote(flags)
}

func (o reportOptions) deliver(page []byte, dirs home.Dirs) error {
	isPiped := o.output == "" && !isTerminal(os.Stdout)
	if isPiped || o.output == "-" {
		_, err := os.Stdout.Write(page)
		return err
	}
	path := cmp.Or(o.output, dirs.Report())
	if err := writePrivate(path, page); err != nil {
		return hint.Errorf("%w", err).With("name another file with -o")
	}
	say("wrote %s", path)
	if o.output == "" {
		say("Open it in your browser: %s", &url.URL{Scheme: "file", Path: path})
	}
	return nil
}

// workIn asks the daemon, since only one process may open the checkpoints. It starts none if there are none.
func workIn(dirs home.Dirs, project string) ([]undo.Work, error) {
	if !undo.HasCheckpoints(dirs) {
		return nil, errors.New("there are no checkpoints")
	}
	client, err := daemon.Connect(dirs)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	var result daemon.UndoResult
	err = client.Do("undo", daemon.UndoParams{Do: "sessions", Cwd: []byte(project)}, &result)
	return result.Sessions, err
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

func fillReport(r *report.Report, db *store.Store, filter logFilter) error {
	count, err := db.Verify()
	r.Journal = "The journal verifies: " + display.Count(int(count), "entry")
	_, r.Tampered = errors.AsType[*store.Tampered](err)
	if r.Tampered {
		r.Journal = "Do not rely on this page: " + err.Error()
	} else if err != nil {
		return err
	}
	probed := map[string]bool{} // a probe comes before the opening of its session, since the newest is first
	return db.Before(math.MaxInt64, func(entry store.Entry) bool {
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
}
