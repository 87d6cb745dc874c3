package vault

import (
	"fmt"
	"slices"
	"time"

	"github.com/ncruces/go-sqlite3"

	"picket/internal/base/strictjson"
)

// Cause is what made the changes of a [Step].
type Cause string

// The causes.
const (
	ByCall       Cause = "call"
	ByUndo       Cause = "undo"
	BetweenCalls Cause = "between" // a person, or a program in the background
)

// Step is a group of changes with one cause.
type Step struct {
	ID      int64     `json:"id"`
	Time    time.Time `json:"time"`
	Cause   Cause     `json:"cause"`
	Agent   string    `json:"agent,omitempty"`
	Session string    `json:"session,omitempty"`
	Call    string    `json:"call,omitempty"` // the agent's id for it
	Summary string    `json:"summary,omitempty"`
	// Ended says that a call reported its end, or that an undo got to its own.
	Ended bool `json:"ended"`
	// Overlapped says that a call of another session ran at the same time.
	Overlapped bool    `json:"overlapped,omitzero"`
	Undoes     []int64 `json:"undoes,omitempty"`
}

func stepRow(id int64) []byte    { return fmt.Append(nil, "step ", id) }
func changesRow(id int64) []byte { return fmt.Append(nil, "changes ", id) }

// PutStep writes a step, and gives it an id if it has none. No id is used twice.
func (v *Vault) PutStep(step *Step) error {
	if step.ID == 0 {
		if err := v.write("INSERT INTO steps (sealed) VALUES (x'')"); err != nil {
			return err
		}
		step.ID = v.conn.LastInsertRowID()
	}
	text, err := strictjson.Marshal(step)
	if err != nil {
		return err
	}
	return v.write("UPDATE steps SET sealed = ? WHERE id = ?", v.sealer.seal(stepRow(step.ID), text), step.ID)
}

// Steps returns all of them, the oldest first.
func (v *Vault) Steps() (steps []Step, err error) {
	err = v.query("SELECT id, sealed FROM steps ORDER BY id", func(row *sqlite3.Stmt) error {
		text, err := v.sealer.unseal(stepRow(row.ColumnInt64(0)), row.ColumnRawBlob(1))
		if err != nil {
			return err
		}
		steps = append(steps, Step{})
		return strictjson.Unmarshal(text, &steps[len(steps)-1])
	})
	return steps, err
}

// DropSteps forgets the steps from first to last, with their changes.
func (v *Vault) DropSteps(first, last int64) error {
	if err := v.write("DELETE FROM changes WHERE step BETWEEN ? AND ?", first, last); err != nil {
		return err
	}
	return v.write("DELETE FROM steps WHERE id BETWEEN ? AND ?", first, last)
}

// AddChanges appends to the log.
func (v *Vault) AddChanges(step int64, changes []Change) error {
	const perRow = 1000
	for part := range slices.Chunk(changes, perRow) {
		sealed := v.sealer.seal(changesRow(step), encodeChanges(part))
		if err := v.write("INSERT INTO changes (step, sealed) VALUES (?, ?)", step, sealed); err != nil {
			return err
		}
	}
	return nil
}

// Changes visits those of the steps from first to last, in the order in which they were made.
func (v *Vault) Changes(first, last int64, visit func(step int64, change Change)) error {
	const sql = "SELECT step, sealed FROM changes WHERE step BETWEEN ? AND ? ORDER BY position"
	return v.query(sql, func(row *sqlite3.Stmt) error {
		step := row.ColumnInt64(0)
		data, err := v.sealer.unseal(changesRow(step), row.ColumnRawBlob(1))
		for _, change := range decodeChanges(data) {
			visit(step, change)
		}
		return err
	}, first, last)
}

// ChangesOf returns those of one step.
func (v *Vault) ChangesOf(step int64) (changes []Change, err error) {
	err = v.Changes(step, step, func(_ int64, change Change) { changes = append(changes, change) })
	return changes, err
}
