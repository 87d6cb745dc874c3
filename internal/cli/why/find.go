package why

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/policy"
	"picket/internal/store"
)

// IDPrefix keeps an entry's id apart from a checkpoint's number, since `picket undo` takes both.
const IDPrefix = "e"

// ID is what a person calls an entry.
func ID(entry store.Entry) string { return fmt.Sprint(IDPrefix, entry.Seq) }

// Find takes an id as a person types it. It refuses a bare number, which is a checkpoint's.
func Find(db *store.Store, id string) (store.Entry, error) {
	const repair = "`picket log` at a terminal starts each line with one, such as e12"
	digits, hasPrefix := strings.CutPrefix(strings.ToLower(strings.TrimSpace(id)), IDPrefix)
	seq, err := strconv.ParseUint(digits, 10, 62)
	if err != nil || seq == 0 {
		return store.Entry{}, hint.Errorf("%q is not the id of an entry", id).With(repair)
	}
	if !hasPrefix {
		return store.Entry{}, hint.Errorf("%d is a number for `picket undo`, not the id of an entry", seq).With(repair)
	}
	search := store.Search{After: int64(seq) - 1, Before: int64(seq) + 1}
	entry, found, err := newest(db, search, func(store.Entry) bool { return true })
	if err == nil && !found {
		err = hint.Errorf("the journal has no entry %s%d", IDPrefix, seq).With(repair)
	}
	return entry, err
}

func newest(db *store.Store, search store.Search, keeps func(store.Entry) bool) (store.Entry, bool, error) {
	var kept store.Entry
	found := false
	err := db.Newest(search, func(entry store.Entry) bool {
		found = keeps(entry)
		if found {
			kept = entry
		}
		return !found
	})
	return kept, found, err
}

// recentEntries is how far a look back goes unless the person asks for more. No index finds a project's
// entries, since it would slow every call down, and a million take seconds to read.
const recentEntries = 50_000

// Recent is the newest part of the journal.
type Recent struct {
	Head  int64     // the newest seq
	After int64     // the newest seq that is left out, or 0 if there is none
	Since time.Time // of that entry
}

// FindRecent takes all of a journal that is short.
func FindRecent(db *store.Store) (Recent, error) {
	always := func(store.Entry) bool { return true }
	head, _, err := newest(db, store.Search{}, always)
	if err != nil || head.Seq <= recentEntries {
		return Recent{Head: head.Seq}, err
	}
	leftOut, _, err := newest(db, store.Search{Before: head.Seq - recentEntries + 1}, always)
	return Recent{Head: head.Seq, After: leftOut.Seq, Since: leftOut.Time}, err
}

// Limit is empty for the whole journal, and else a phrase that starts with a space.
func (r Recent) Limit() string {
	if r.After == 0 {
		return ""
	}
	return " since " + r.Since.Local().Format("Jan 2 15:04")
}

// Project is a project with its worktrees and subfolders.
type Project struct {
	Name    string
	trees   []string
	parents []string
}

// ProjectAt is the project of the person's folder.
func ProjectAt(where policy.Where) Project {
	p := Project{Name: where.ProjectName(), trees: append(home.Worktrees(where.Project), where.Project)}
	if _, err := os.Lstat(filepath.Join(where.Project, ".git")); err == nil {
		return p
	}
	// With no repository, a session's project is the folder in which it started, and that may lie above.
	user, _ := filepath.EvalSymlinks(where.Dirs.User)
	for folder := filepath.Dir(where.Project); folder != "/" && folder != user; folder = filepath.Dir(folder) {
		p.parents = append(p.parents, folder)
	}
	return p
}

// Has reports whether an entry was made in the project.
func (p Project) Has(entry store.Entry) bool {
	holds := func(tree string) bool { return home.Within(entry.Project, tree) }
	return entry.Project != "" && (slices.ContainsFunc(p.trees, holds) || slices.Contains(p.parents, entry.Project))
}

// Clues lets the store pass over most entries of other projects. It gives few, as each costs a look at every entry.
func (p Project) Clues() (clues []store.Clue) {
	starts := slices.Sorted(slices.Values(slices.Concat(p.trees, p.parents)))
	last := ""
	for _, start := range starts {
		if slices.Contains(p.parents, start) {
			clues = append(clues, store.FieldIs("project", start))
		} else if last == "" || !strings.HasPrefix(start, last) {
			clues = append(clues, store.FieldStarts("project", start))
			last = start
		}
	}
	return clues
}

// Latest returns the project's latest entry that there is something to explain about, and that is no probe.
func (p Project) Latest(db *store.Store, recent Recent, isProbe func(store.Entry) bool) (store.Entry, bool, error) {
	interruptions := []store.Clue{
		store.FieldStarts("by", ""),
		store.FieldIs("outcome", "ask"),
		store.FieldIs("outcome", "block"),
		store.FieldIs("outcome", "deny"),
		store.FieldIs("outcome", "refused"),
		store.FieldStarts("outcome", store.Failed),
	}
	search := store.Search{Clues: [][]store.Clue{p.Clues(), interruptions}, After: recent.After}
	return newest(db, search, func(entry store.Entry) bool {
		return p.Has(entry) && NeedsExplaining(entry) && !isProbe(entry)
	})
}
