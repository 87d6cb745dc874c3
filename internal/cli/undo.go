package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/serve/daemon"
	"picket/internal/undo"
)

type undoOptions struct {
	session, list, json, diff, yes bool
}

func undoCommand() *cobra.Command {
	var options undoOptions
	command := &cobra.Command{
		Use:   "undo [ID [PATH...]]",
		Short: "Take back what an agent did to this project",
		Long: `Takes back the last call that changed something in this project: its files, ignored ones too,
and git's refs, index, stash and objects. With an ID it goes back to before that call, for all paths
or for those that you name. It shows what it will do, and asks.

What you have changed since stays as it is, and is shown as a conflict. To get the earlier version
of such a file, move yours away, and name the path. An undo has an ID too, by which it can be undone.

Exit status: 0 done, or nothing to do; 1 declined, or something stays as it is; 2 could not run.`,
		Example: `  picket undo                  the last call
  picket undo --session        all that the latest session changed
  picket undo --session NAME   all that another did, by the id that the report shows
  picket undo --list           the calls, with what each changed
  picket undo 12 notes.md      one file, as it was before call 12
  picket undo e412             back to before the call that picket log shows as e412`,
		RunE: func(_ *cobra.Command, args []string) error { return options.run(args) },
	}
	flags := command.Flags()
	flags.BoolVar(&options.session, "session", false, "take back all that the latest session changed, or the one named")
	flags.BoolVar(&options.list, "list", false, "list the calls with what each changed")
	flags.BoolVar(&options.json, "json", false, "with --list: one JSON object for each call")
	flags.BoolVar(&options.diff, "diff", false, "show the change, and do nothing")
	flags.BoolVarP(&options.yes, "yes", "y", false, "do not ask")
	for _, other := range []string{"session", "diff", "yes"} {
		command.MarkFlagsMutuallyExclusive("list", other)
	}
	return command
}

func (o undoOptions) run(args []string) error {
	if isModelsCommand() {
		return hint.Errorf("undo works only for a person").With("run it yourself, outside the agent")
	}
	params, err := o.params(args)
	if err != nil {
		return err
	}
	dirs, err := findDirs()
	if err != nil {
		return err
	}
	client, err := daemon.Connect(dirs)
	if err != nil {
		return err
	}
	defer client.Close()
	client.Timeout = time.Hour // a large project takes as long as its disk does
	if o.list {
		return o.printHistory(client, params)
	}
	if len(args) > 0 && !o.session && isEntryID(args[0]) {
		if params.ID, err = checkpointOf(client, params, args[0]); err != nil {
			return err
		}
	}
	return o.takeBack(client, params)
}

func (o undoOptions) params(args []string) (daemon.UndoParams, error) {
	cwd, err := os.Getwd()
	params := daemon.UndoParams{Cwd: []byte(cwd), Session: o.session, Diff: o.diff}
	switch {
	case err != nil:
		return params, hint.Errorf("the current folder is gone: %w", err).With("make it again, and change into it")
	case o.json && !o.list:
		return params, hint.Errorf("--json goes only with --list").With("see `picket undo --help`")
	case len(args) == 0:
		return params, nil
	case o.list:
		return params, hint.Errorf("--list takes no ID").With("see `picket undo --help`")
	case o.session && (len(args) > 1 || args[0] == ""):
		return params, hint.Errorf("--session takes one session's id, and no path").With("see `picket undo --help`")
	case o.session:
		params.Of = args[0]
		return params, nil
	}
	params.ID, err = strconv.ParseInt(args[0], 10, 64)
	if (err != nil || params.ID < 1) && !isEntryID(args[0]) {
		return params, hint.Errorf("%q is no ID", args[0]).With("give the number from `picket undo --list` first")
	}
	for _, path := range args[1:] {
		if !filepath.IsAbs(path) {
			path = filepath.Join(withRealFolders(cwd+"/."), path)
		}
		params.Paths = append(params.Paths, []byte(withRealFolders(filepath.Clean(path))))
	}
	return params, nil
}

// withRealFolders resolves the links among those folders of a path that exist.
func withRealFolders(path string) string {
	folder, name := filepath.Split(path)
	resolved, err := filepath.EvalSymlinks(folder)
	if err != nil {
		resolved = withRealFolders(filepath.Clean(folder))
	}
	return filepath.Join(resolved, name)
}

func (o undoOptions) takeBack(client *daemon.Client, params daemon.UndoParams) error {
	var shown, restored daemon.UndoResult
	params.Do = "plan"
	if err := client.Do("undo", params, &shown); err != nil {
		return err
	}
	plan := shown.Plan
	if params.Of != "" && len(plan.Items)+len(plan.Conflicts) == 0 {
		say("In %s, no session with the id %s has anything to take back.", shown.Project, params.Of)
		return nil
	}
	say("In %s", shown.Project)
	fmt.Println(shown.Text)
	if plan.Diff != "" {
		printDiff(plan.Diff)
	}
	if len(plan.Items) > 0 && !o.diff {
		if !o.yes && !confirm("Take this back?") {
			say("Nothing was changed.")
			return errFound
		}
		params.Do = "restore"
		params.Token = plan.Token
		if err := client.Do("undo", params, &restored); err != nil {
			return err
		}
		say("Taken back. `picket undo %d` undoes this undo.", restored.ID)
	}
	if len(plan.Conflicts) == 0 {
		return nil
	}
	printWaysOn(plan)
	return errFound
}

// printWaysOn says what to do about the conflicts.
func printWaysOn(plan *undo.Plan) {
	id := plan.Steps[0].ID
	// Git's files come last.
	if !plan.Conflicts[0].Git {
		say("To get the earlier version of a file that stays, move yours away and run `picket undo %d PATH`.", id)
	}
	if plan.Conflicts[len(plan.Conflicts)-1].Git {
		say("To take back one branch that has not moved since, run `picket undo %d .git/refs/heads/NAME`.", id)
	}
	if len(plan.Items) == 0 {
		say("To go further back, give an earlier ID from `picket undo --list`.")
	}
}

func printDiff(diff string) {
	fmt.Println()
	for line := range strings.Lines(diff) {
		shade := plain
		switch line[0] {
		case '+':
			shade = green
		case '-':
			shade = red
		}
		cells := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		for i, cell := range cells {
			cells[i] = paint(shade, cell)
		}
		fmt.Println(strings.Join(cells, "\t"))
	}
}

func (o undoOptions) printHistory(client *daemon.Client, params daemon.UndoParams) error {
	var listed daemon.UndoResult
	params.Do = "list"
	if err := client.Do("undo", params, &listed); err != nil {
		return err
	}
	if len(listed.History) == 0 && !o.json {
		say("No call has changed anything in %s.", listed.Project)
	}
	for _, record := range listed.History {
		if !o.json {
			printRecord(record)
		} else if err := printJSON(record); err != nil {
			return err
		}
	}
	return nil
}

func printRecord(record undo.Record) {
	const maxRows = 10
	heading := display.Clip(strings.TrimSpace(record.Agent+" "+record.Summary), 100, 1)
	if record.Undone {
		heading += "  (undone)"
	}
	if record.Unfinished {
		heading += "  (unfinished)"
	}
	say("%-4d %s  %s", record.ID, record.Time.Local().Format(time.DateTime), heading)
	rows := undo.DescribeItems(record.Changes)
	for _, row := range rows[:min(len(rows), maxRows)] {
		say("     %s", row)
	}
	if more := max(len(rows)-maxRows, 0) + record.More; more > 0 {
		say("     … and %d more", more)
	}
}
