package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/cli/doctor"
	"picket/internal/cli/why"
	"picket/internal/guard"
	"picket/internal/guard/state"
	"picket/internal/policy"
	"picket/internal/store"
)

func whyCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "why [ID]",
		Short: "Explain the latest stop in this project, and how to allow it",
		Long: `Explains the latest call, connection or hand-off that Picket stopped or asked about in this
project, or the latest command that failed on the sandbox: what it was, why, what became of it, and the
narrowest way to allow it. With an ID from picket log, it explains that entry. It changes nothing.`,
		Example: `  picket why
  picket why e412
  picket why --json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			// Reasons can hold the words of a file that the person has not trusted.
			if isModelsCommand() {
				return hint.Errorf("why works only for a person").With("run it yourself, outside the agent")
			}
			where, err := here()
			if err != nil {
				return err
			}
			return readJournal(func(db *store.Store) error {
				found, err := explainAsked(db, where, args)
				switch {
				case err != nil:
					return err
				case asJSON:
					return printJSON(found)
				}
				found.print()
				return nil
			})
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return command
}

// readJournal is [withStore] with a plain word for a command in the sandbox.
func readJournal(use func(*store.Store) error) error {
	err := withStore(use)
	_, isOfFile := errors.AsType[*os.PathError](err)
	if isOfFile && errors.Is(err, syscall.EROFS) {
		return hint.Errorf("the journal cannot be opened here: %w", err).
			With("the sandbox hides it from commands, so run this in a terminal of your own")
	}
	return err
}

// explanation is all that `picket why` says. With a Message, there was nothing to explain.
type explanation struct {
	Message string `json:"message,omitempty"`

	ID      string       `json:"id,omitempty"`
	What    string       `json:"what,omitempty"`
	Within  string       `json:"within,omitempty"` // the command that it was part of
	Causes  []namedCause `json:"causes,omitempty"`
	Since   *mention     `json:"since,omitzero"`
	Fate    why.Fate     `json:"fate,omitzero"`
	Waiting bool         `json:"waiting,omitzero"` // for `picket approve`
	Way     why.Way      `json:"way,omitzero"`
	Beside  []mention    `json:"beside,omitempty"`
	Entry   *store.Entry `json:"entry,omitzero"`

	dirs home.Dirs
}

type namedCause struct {
	Name        string `json:"name"`
	store.Cause `json:",inline"`
}

// mention points to another entry.
type mention struct {
	ID   string `json:"id"`
	What string `json:"what"`
}

func mentionOf(entry store.Entry) mention { return mention{why.ID(entry), why.Subject(entry)} }

func explainAsked(db *store.Store, where policy.Where, args []string) (explanation, error) {
	if len(args) > 0 {
		entry, err := why.Find(db, args[0])
		if err != nil {
			return explanation{}, err
		}
		return explainEntry(db, where, entry)
	}
	project := why.ProjectAt(where)
	recent, err := why.FindRecent(db)
	if err != nil {
		return explanation{}, err
	}
	entry, found, err := project.Latest(db, recent, doctor.IsProbe)
	if err != nil || !found {
		further := "`picket log --all` shows every project."
		if recent.After > 0 {
			further = "Only the journal's newest 50,000 entries were searched. " +
				"`picket log -n 50` looks further back, and `picket why ID` explains an entry of any age."
		}
		message := "Picket has stopped nothing in " + project.Name + recent.Limit() + ". " + further
		return explanation{Message: message}, err
	}
	return explainLatest(db, where, entry)
}

// explainLatest passes over a failure that no line would lift, if a refusal in the same command says more.
func explainLatest(db *store.Store, where policy.Where, entry store.Entry) (explanation, error) {
	canBeLifted := slices.ContainsFunc(entry.Causes, func(cause store.Cause) bool { return cause.Exception != "" })
	isDeadEnd := entry.Outcome == store.Failed && !canBeLifted
	if !isDeadEnd && entry.Outcome != store.FailedUnseen {
		return explainEntry(db, where, entry)
	}
	story, err := why.Follow(db, entry)
	if err != nil {
		return explanation{}, err
	}
	if story.Beside == nil {
		return explainEntry(db, where, entry)
	}
	found, err := explainEntry(db, where, story.Beside[0])
	if isDeadEnd {
		found.Beside = append(found.Beside, mention{why.ID(entry), "something else, on a limit of the sandbox"})
	}
	return found, err
}

func explainEntry(db *store.Store, where policy.Where, entry store.Entry) (explanation, error) {
	found := explanation{ID: why.ID(entry), What: why.Subject(entry), Entry: &entry, dirs: where.Dirs}
	if !why.NeedsExplaining(entry) {
		found.Message = fmt.Sprintf("%s was no stop: %s", found.ID, describeEntry(entry))
		return found, nil
	}
	story, err := why.Follow(db, entry)
	if err != nil {
		return found, err
	}
	explainer := why.New(where)
	for _, cause := range explainer.Causes(entry) {
		found.Causes = append(found.Causes, namedCause{explainer.Name(entry, cause), cause})
	}
	found.Within = story.Within()
	found.Fate = why.FateOf(story.Last)
	found.Way = explainer.Way(entry)
	if story.Lowered != nil {
		found.Since = new(mentionOf(*story.Lowered))
	}
	for _, other := range story.Beside {
		found.Beside = append(found.Beside, mentionOf(other))
	}
	if !found.Fate.Open || found.Way.Allowed {
		return found, nil
	}
	waiting, err := guard.New(guard.Config{Dirs: where.Dirs, Store: db}).Held.Waiting()
	found.Waiting = slices.ContainsFunc(waiting, func(held state.Held) bool {
		return held.Session == entry.Session && held.Asked.Digest == entry.Digest
	})
	return found, err
}
