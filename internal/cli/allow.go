package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"picket/internal/agent/pi"
	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/core/call"
	"picket/internal/core/rule"
	"picket/internal/guard"
	"picket/internal/policy"
	"picket/internal/store"
)

func allowCommand() *cobra.Command {
	var everywhere, list, remove bool
	var project string
	command := &cobra.Command{
		Use:   "allow {host|download|port|write|env|program|tool|dotenv|repository|entry} VALUE",
		Short: "Allow something in this project from now on",
		Long: `Adds lines to your own picket.toml that hold in this project and its linked worktrees. The model cannot
run this command.

  write PATH     Commands and tools may write this file, or in this folder.
  repository R   git and gh may write to this repository, such as github.com/acme/shop.
  env NAME       This variable stays in the sandbox, though it looks secret.
  program NAME   This program may leave the sandbox unasked.
  tool NAME      This MCP server's or extension's tool runs unasked, unless a rule names it.
  dotenv read    Programs read the project's dotenv files, also after the session has read outside text.
  host NAME      Calls may send to this host and fetch from it. *.NAME covers the names below it.
  download NAME  They may only fetch from this host.
  port NUMBER    Commands may reach this port of your machine, though it controls Docker or a debugger.
  entry ID       Just what was stopped in this entry of the journal, in its own project. It asks you first.

A PATH that does not exist yet is a folder, unless it is named like a file: a.txt or .npmrc.
--remove also takes what --list shows as run, read or delete.`,
		Example: `  picket allow host api.example.com
  picket allow write ~/notes
  picket allow env NPM_TOKEN
  picket allow tool mcp__tracker__comment --everywhere
  picket allow entry e412
  picket allow --list
  picket allow --remove write ~/notes`,
		ValidArgs: append(policy.Kinds(), kindEntry),
		Args: func(command *cobra.Command, args []string) error {
			switch {
			case command.Flags().Changed("help"): // the rules take any --help to mean that nothing happens
				return errors.New("--help takes no value")
			case list && (remove || len(args) > 0):
				return errors.New("--list stands alone")
			case !list && len(args) != 2:
				return errors.New("allow takes a kind and one value, like: write ~/notes")
			case everywhere && project != "":
				return errors.New("give --everywhere or --project, not both")
			case !list && args[0] == kindEntry && command.Flags().NFlag() > 0:
				return errors.New("entry takes no flag, since it holds in the entry's own project")
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			if !list && args[0] == kindEntry {
				return allowEntry(args[1])
			}
			a, err := newAllower(everywhere, project)
			switch {
			case err != nil:
				return err
			case list:
				return a.list()
			case remove:
				return a.remove(args[0], args[1])
			}
			return a.add(args[0], args[1])
		},
	}
	command.Flags().BoolVar(&everywhere, "everywhere", false, "for every project")
	command.Flags().StringVar(&project, "project", "", "for the project in `FOLDER`, not the one that you are in")
	command.Flags().BoolVar(&list, "list", false, "show what your file allows, and where")
	command.Flags().BoolVar(&remove, "remove", false, "take it back")
	return command
}

// allower edits the user's file for one project, or for all.
type allower struct {
	policy *policy.Policy
	edit   policy.Edit
}

func newAllower(everywhere bool, project string) (*allower, error) {
	where, err := here()
	if err != nil {
		return nil, err
	}
	if project != "" {
		if where.Project, err = projectIn(project); err != nil {
			return nil, err
		}
	}
	a := &allower{edit: policy.Edit{Where: where}}
	if everywhere {
		where.Project = "" // what this project allows or forbids is beside the point
	} else {
		a.edit.Project = where.ProjectName()
	}
	a.policy = policy.Load(where)
	if file := a.policy.UserFile(); file.FailsToLoad() {
		return nil, hint.Errorf("%s", file.Problem).With("mend the file, then run this again")
	}
	return a, nil
}

func projectIn(folder string) (string, error) {
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		return "", hint.Errorf("%s is not a folder", folder).With("give --project the folder of a project")
	}
	path, err := filepath.Abs(folder)
	return home.Project(path), err
}

func (a *allower) list() error {
	if len(a.policy.Entries()) == 0 {
		say("%s has no [[allow]] and no [[exception]].", a.edit.Path())
		return nil
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, entry := range a.policy.Entries() {
		cells := []string{entry.Kind(), display.Line(entry.Value), display.Line(scopeOf(entry.Project))}
		if entry.Rule != "" {
			cells = append(cells, "an exception to "+entry.Rule)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

func scopeOf(project string) string {
	if project == "" {
		return "everywhere"
	}
	return "in " + project
}

func (a *allower) add(kind, value string) (err error) {
	if kind == rule.KeyTool && isBuiltInTool(value) {
		return hint.Errorf("%s is one of the agent's own tools, whose calls are judged by what they do", value).
			With("allow a path or a program, or write a [[rule]]")
	}
	a.edit.Add, err = a.policy.Request(kind, value, home.Environment())
	if err != nil {
		return err
	}
	changed, err := a.amend("a person allowed " + kind + " " + a.edit.Add[0].Value)
	if err != nil {
		return err
	}
	if !changed {
		say("%s %s is already allowed %s.", kind, value, scopeOf(a.edit.Project))
		return nil
	}
	say("Added to %s:", a.edit.Path())
	fmt.Printf("\n%s\n", display.Block(strings.TrimSpace(a.edit.Lines()), ""))
	if note := limitOf(kind, a.edit.Add[0].Value); note != "" {
		fmt.Printf("\n%s\n", note)
	}
	return nil
}

func isBuiltInTool(name string) bool {
	use := call.Use{Tool: call.Tool{Name: name}, Input: map[string]any{}}
	return pi.Codec{}.Decode(use, call.Origin{}).Tool.BuiltIn
}

// limitOf says what a person might expect of a new line, and will not get.
func limitOf(kind, value string) string {
	switch {
	case kind == policy.KindHost || kind == rule.KeyDownload:
		return "A session that has read both outside text and private data still asks before it connects."
	case kind == rule.KeyWrite && !strings.HasSuffix(value, "/**"):
		return "The sandbox opens a single file only while it exists. For a new folder, end the path with a slash."
	}
	return ""
}

func (a *allower) remove(kind, value string) error {
	kinds := append(policy.Kinds(), "run", "read", "delete")
	if !slices.Contains(kinds, kind) {
		return hint.Errorf("%q is no kind of entry", kind).With("%s", hint.Choose(kind, kinds))
	}
	holdsEverywhere := false
	for _, entry := range a.policy.Find(kind, value) {
		if a.edit.InScope(entry) {
			a.edit.Remove = append(a.edit.Remove, entry.Allowance)
		} else if entry.Project == "" {
			holdsEverywhere = true
		}
	}
	switch {
	case a.edit.Remove == nil && holdsEverywhere:
		return hint.Errorf("%s %s is allowed everywhere, not just in this project", kind, value).
			With("add --everywhere to remove that")
	case a.edit.Remove == nil:
		say("Nothing to remove: %s has no %s %s %s.", a.edit.Path(), kind, value, scopeOf(a.edit.Project))
		return nil
	}
	if _, err := a.amend("a person took back " + kind + " " + a.edit.Remove[0].Value); err != nil {
		return err
	}
	say("Removed %s %s %s.", kind, value, scopeOf(a.edit.Project))
	if holdsEverywhere {
		say("It is still allowed everywhere. Add --everywhere to remove that too.")
	}
	return nil
}

// amend journals the edit, makes it, and journals the file's new version.
func (a *allower) amend(summary string) (changed bool, err error) {
	where := a.edit.Where
	entry := store.Entry{Project: where.Project, Summary: summary + " " + scopeOf(a.edit.Project)}
	err = withStore(func(db *store.Store) error {
		g := guard.New(guard.Config{Dirs: where.Dirs, Store: db})
		changed, err = g.History.Amend(&a.edit, entry)
		if err != nil {
			return err
		}
		_, err = g.FollowUserPolicy()
		return err
	})
	return changed, err
}
