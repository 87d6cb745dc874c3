package undo

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"

	"picket/internal/undo/vault"
)

// Plan is what an undo will do.
type Plan struct {
	Steps     []Record `json:"steps,omitempty"` // that it takes back, without their changes
	Items     []Item   `json:"items,omitempty"`
	Conflicts []Item   `json:"conflicts,omitempty"` // the paths that stay, and why
	Notes     []string `json:"notes,omitempty"`
	Diff      string   `json:"diff,omitempty"`
	// Token stands for this very plan, in [Project.Restore].
	Token string `json:"token"`
}

// Plan changes no file.
func (p *Project) Plan(selection Selection, withDiff bool) (plan Plan, err error) {
	err = p.do(func() error {
		pl, notes, err := p.choose(selection)
		if err != nil {
			return err
		}
		plan = pl.describe()
		plan.Notes = notes
		if withDiff {
			plan.Diff = pl.diff()
		}
		return p.vault.Commit()
	})
	return plan, err
}

// choose passes over the calls whose changes are gone already.
func (p *Project) choose(selection Selection) (pl *planner, notes []string, err error) {
	if err := p.checkpoint(p.newLogger(nil)); err != nil {
		return nil, nil, err
	}
	steps, err := p.vault.Steps()
	if err != nil {
		return nil, nil, err
	}
	candidates, err := selection.candidates(steps)
	if err != nil {
		return nil, nil, err
	}
	for _, chosen := range append(candidates, nil) {
		if pl, err = p.plan(steps, chosen, selection.Paths); err != nil {
			return nil, nil, err
		}
		if len(pl.moves)+len(pl.conflicts) > 0 {
			break
		}
	}
	return pl, cautions(steps, pl.steps), nil
}

func (pl *planner) describe() Plan {
	plan := Plan{Token: pl.token()}
	for _, step := range pl.steps {
		plan.Steps = append(plan.Steps, recordOf(step, nil))
	}
	for path, m := range pl.moves {
		what := "revert"
		switch {
		case m.now.Kind == vault.Absent:
			what = "bring back"
		case m.target.Kind == vault.Absent:
			what = "remove"
		}
		plan.Items = append(plan.Items, pl.item(path, what))
	}
	for path, why := range pl.conflicts {
		plan.Conflicts = append(plan.Conflicts, pl.item(path, why))
	}
	sortItems(plan.Items)
	sortItems(plan.Conflicts)
	return plan
}

func (pl *planner) token() string {
	var text []byte
	for _, step := range pl.steps {
		text = fmt.Appendln(text, step.ID)
	}
	for _, path := range pl.sortedMoves() {
		text = fmt.Appendf(text, "%q", path)
		for _, entry := range []vault.Entry{pl.moves[path].now.Entry, pl.moves[path].target} {
			text = fmt.Appendf(text, " %d %o %x", entry.Kind, entry.Mode, entry.Sum)
		}
	}
	sum := pl.vault.Sum("plan", text)
	return hex.EncodeToString(sum[:])
}

func (pl *planner) diff() string {
	const maxDiff = 8 << 20
	var out strings.Builder
	for _, path := range pl.sortedMoves() {
		m := pl.moves[path]
		hasContent := m.now.HasContent() || m.target.HasContent()
		if !hasContent || pl.gitFolderOf(path) != "" {
			continue
		}
		if out.Len() > maxDiff {
			return out.String() + "The rest is left out; name paths to see it.\n"
		}
		name := pl.show(path)
		now, nowIsText := pl.text(m.now.Entry)
		target, targetIsText := pl.text(m.target)
		if m.now.Kind == m.target.Kind && m.now.Mode != m.target.Mode {
			fmt.Fprintf(&out, "%s goes from mode %o to %o\n", name, m.now.Mode, m.target.Mode)
		}
		if nowIsText && targetIsText {
			out.Write(diff.Diff("now/"+name, now, "undone/"+name, target))
		} else {
			fmt.Fprintf(&out, "%s is large or binary, and goes from %d to %d bytes\n", name, m.now.Size, m.target.Size)
		}
	}
	return out.String()
}

func (p *Project) text(entry vault.Entry) (text []byte, isText bool) {
	if !entry.HasContent() {
		return nil, true
	}
	text, ok := p.smallContent(entry)
	return text, ok && utf8.Valid(text) && !bytes.Contains(text, []byte{0})
}
