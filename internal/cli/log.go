package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/cli/why"
	"picket/internal/store"
)

const followInterval = 200 * time.Millisecond

type logOptions struct {
	filter         logFilter
	asJSON, follow bool
	all, onlyHere  bool
	last           int
	since          string
}

func logCommand() *cobra.Command {
	var o logOptions
	command := &cobra.Command{
		Use:   "log",
		Short: "Read the journal",
		Long: `At a terminal this shows the last 20 entries of this project, with the ids that picket why and
picket undo take. Into a pipe or a file, and with --json, it prints every entry of every project.`,
		Example: `  picket log
  picket log --all -n 50
  picket log --verdict ask,never --since 1d
  picket log --follow --json
  picket log verify`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return o.run(command.Flags().Changed("last")) },
	}
	flags := command.Flags()
	flags.BoolVar(&o.all, "all", false, "every project, at a terminal too")
	flags.BoolVar(&o.onlyHere, "here", false, "only this project, as at a terminal, also into a pipe")
	flags.BoolVar(&o.asJSON, "json", false, "print one JSON object per entry")
	flags.BoolVarP(&o.follow, "follow", "f", false, "keep printing new entries")
	flags.IntVarP(&o.last, "last", "n", 0, "start at the last `N` matching entries; 0 is all")
	flags.StringVar(&o.filter.session, "session", "", "only sessions whose id contains `TEXT`")
	flags.StringVar(&o.filter.tool, "tool", "", "only calls of the tool `NAME`, where * is a wildcard")
	flags.StringVar(&o.filter.rule, "rule", "", "only decisions that the rule `ID` made")
	flags.StringVar(&o.filter.kind, "kind", "", "only entries of this `KIND`, such as call or session")
	flags.StringSliceVar(&o.filter.verdicts, "verdict", nil, "only these `VERDICTS`: allow, ask, never")
	flags.StringVar(&o.since, "since", "", "only entries younger than `AGE`, such as 30m or 7d")
	command.MarkFlagsMutuallyExclusive("all", "here")
	command.AddCommand(verifyCommand())
	return command
}

func (o logOptions) run(hasLast bool) error {
	if err := o.filter.check(); err != nil {
		return err
	}
	if err := o.filter.setSince(o.since); err != nil {
		return err
	}
	isForPerson := !o.asJSON && (o.onlyHere || isTerminal(os.Stdout))
	if o.onlyHere || isForPerson && !o.all {
		where, err := here()
		if err != nil {
			return err
		}
		o.filter.project = new(why.ProjectAt(where))
	}
	if !isForPerson {
		return readJournal(o.printAll)
	}
	recent := &recentLog{filter: o.filter, limit: max(o.last, 0)}
	if !hasLast && o.since == "" {
		recent.limit = recentEntries
		recent.isQuick = true
	}
	return readJournal(func(db *store.Store) error { return recent.print(db, o.follow) })
}

// printAll is for programs.
func (o logOptions) printAll(db *store.Store) error {
	show := printEntry
	if o.asJSON {
		show = func(entry store.Entry) error { return printJSON(entry) }
	}
	after, err := o.start(db)
	if err != nil {
		return err
	}
	if o.follow {
		return followLog(db, after, o.filter.keeps, show)
	}
	return printKept(func(visit func(store.Entry) bool) error { return db.After(after, visit) }, o.filter.keeps, show)
}

// start returns the seq after which the last entries that were asked for begin.
func (o logOptions) start(db *store.Store) (after int64, err error) {
	if o.last <= 0 {
		return 0, nil
	}
	wanted := o.last
	err = db.Newest(o.filter.search(), func(entry store.Entry) bool {
		if o.filter.keeps(entry) {
			wanted--
		}
		after = entry.Seq - 1
		return wanted > 0
	})
	return after, err
}

type entryWalk func(visit func(store.Entry) bool) error

func printKept(walk entryWalk, keeps func(store.Entry) bool, show func(store.Entry) error) error {
	var unprinted error
	err := walk(func(entry store.Entry) bool {
		if keeps(entry) {
			unprinted = show(entry)
		}
		return unprinted == nil
	})
	return errors.Join(err, unprinted)
}

func followLog(db *store.Store, after int64, keeps func(store.Entry) bool, show func(store.Entry) error) error {
	for tail := db.Tail(after); ; time.Sleep(followInterval) {
		if err := printKept(tail.Next, keeps, show); err != nil {
			return err
		}
	}
}

func printEntry(entry store.Entry) error {
	// Long ids start with a time, so it is their end that tells them apart.
	session := entry.Session
	if len(session) > 16 {
		session = session[len(session)-8:]
	}
	word := entry.Kind
	parts := []string{entry.Tool, entry.Summary}
	if why.IsPlainLowering(entry) { // which names the tool itself
		parts = []string{entry.Summary}
	}
	if entry.Verdict != "" {
		word = entry.Verdict
	}
	if entry.By != "" {
		parts = append(parts, fmt.Sprintf("→ %s (%s)", entry.Outcome, entry.By))
	}
	if entry.Sandbox != "" {
		parts = append(parts, "[sandbox: "+entry.Sandbox+"]")
	}
	var rules []string
	for _, r := range entry.Rules {
		rules = append(rules, r.ID)
	}
	var because string
	if rules != nil {
		because = "[rule: " + strings.Join(rules, ", ") + "]"
	}
	line := fmt.Sprintf("%s %s %s %s",
		paint(dim, fmt.Sprintf("%s %-8s", entry.Time.Local().Format(time.DateTime), session)),
		paint(colourOf(word), fmt.Sprintf("%-9s", word)),
		display.Line(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")),
		paint(dim, because))
	_, err := fmt.Println(strings.TrimSpace(line))
	return err
}

func verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "verify",
		Short:   "Check that no journal entry was edited, removed or reordered",
		Example: "  picket log verify",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return withStore(func(db *store.Store) error {
				count, err := db.Verify()
				if _, tampered := errors.AsType[*store.Tampered](err); tampered {
					say("%s", hint.Text(err))
					return errFound
				}
				if err != nil {
					return err
				}
				say("the journal verifies: %s", display.Count(int(count), "entry"))
				return db.After(0, func(first store.Entry) bool {
					if first.Kind == store.Afresh {
						say("but on %s %s", first.Time.Local().Format(time.DateTime), first.Summary)
					}
					return false
				})
			})
		},
	}
}
