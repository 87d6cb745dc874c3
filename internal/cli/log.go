package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/core/call"
	"picket/internal/core/rule"
	"picket/internal/policy"
	"picket/internal/store"
)

const followInterval = 200 * time.Millisecond

type logFilter struct {
	session, tool, rule, kind string
	verdicts                  []string
	since                     time.Time
}

func (f logFilter) keeps(entry store.Entry) bool {
	isRule := func(r store.RuleRef) bool { return r.ID == f.rule }
	switch {
	case !strings.Contains(entry.Session, f.session):
		return false
	case f.tool != "" && !rule.NamePattern(f.tool).Matches(call.Tool{Name: entry.Tool}, rule.Allow):
		return false
	case f.rule != "" && !slices.ContainsFunc(entry.Rules, isRule):
		return false
	case f.kind != "" && entry.Kind != f.kind:
		return false
	case f.verdicts != nil && !slices.Contains(f.verdicts, entry.Verdict):
		return false
	}
	return !entry.Time.Before(f.since)
}

func (f *logFilter) setSince(text string) error {
	if text == "" {
		return nil
	}
	age, err := policy.ParseDuration(text)
	f.since = time.Now().Add(-age)
	return err
}

func logCommand() *cobra.Command {
	var filter logFilter
	var asJSON, follow bool
	var last int
	var since string
	command := &cobra.Command{
		Use:   "log",
		Short: "Read the journal",
		Example: `  picket log -n 20
  picket log --verdict ask,never --since 1d
  picket log --follow --json
  picket log verify`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			for _, name := range filter.verdicts {
				if err := new(rule.Verdict).UnmarshalText([]byte(name)); err != nil {
					return err
				}
			}
			kinds := store.Kinds()
			if filter.kind != "" && !slices.Contains(kinds, filter.kind) {
				return hint.Errorf("unknown kind %q", filter.kind).With("%s", hint.Choose(filter.kind, kinds))
			}
			if err := filter.setSince(since); err != nil {
				return err
			}
			show := printEntry
			if asJSON {
				show = func(entry store.Entry) error { return printJSON(entry) }
			}
			return withStore(func(db *store.Store) error { return printLog(db, filter, last, follow, show) })
		},
	}
	flags := command.Flags()
	flags.BoolVar(&asJSON, "json", false, "print one JSON object per entry")
	flags.BoolVarP(&follow, "follow", "f", false, "keep printing new entries")
	flags.IntVarP(&last, "last", "n", 0, "start at the last `N` matching entries")
	flags.StringVar(&filter.session, "session", "", "only sessions whose id contains `TEXT`")
	flags.StringVar(&filter.tool, "tool", "", "only calls of the tool `NAME`, where * is a wildcard")
	flags.StringVar(&filter.rule, "rule", "", "only decisions that the rule `ID` made")
	flags.StringVar(&filter.kind, "kind", "", "only entries of this `KIND`, such as call or session")
	flags.StringSliceVar(&filter.verdicts, "verdict", nil, "only these `VERDICTS`: allow, ask, never")
	flags.StringVar(&since, "since", "", "only entries younger than `AGE`, such as 30m or 7d")
	command.AddCommand(verifyCommand())
	return command
}

func printLog(db *store.Store, filter logFilter, last int, follow bool, show func(store.Entry) error) error {
	var after int64
	if last > 0 {
		err := db.Before(math.MaxInt64, func(entry store.Entry) bool {
			if filter.keeps(entry) {
				last--
			}
			after = entry.Seq - 1
			return last > 0
		})
		if err != nil {
			return err
		}
	}
	var unprinted error
	visit := func(entry store.Entry) bool {
		if filter.keeps(entry) {
			unprinted = show(entry)
		}
		return unprinted == nil
	}
	if !follow {
		err := db.After(after, visit)
		return errors.Join(err, unprinted)
	}
	for tail := db.Tail(after); ; time.Sleep(followInterval) {
		if err := tail.Next(visit); err != nil || unprinted != nil {
			return errors.Join(err, unprinted)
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
