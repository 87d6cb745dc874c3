package vault

import (
	"math"

	"github.com/ncruces/go-sqlite3"
)

// Thin shows keep every change in order, and lets go of the earlier content of those that it rejects.
func (v *Vault) Thin(keep func(step int64, change Change) bool) error {
	thinned := map[int64][]byte{} // by position
	err := v.query("SELECT position, step, sealed FROM changes ORDER BY position", func(row *sqlite3.Stmt) error {
		step := row.ColumnInt64(1)
		data, err := v.sealer.unseal(changesRow(step), row.ColumnRawBlob(2))
		changes := decodeChanges(data)
		differs := false
		for i, change := range changes {
			if !keep(step, change) && change.Before.Saved {
				changes[i].Before = change.Before.WithoutContent()
				differs = true
			}
		}
		if differs {
			thinned[row.ColumnInt64(0)] = v.sealer.seal(changesRow(step), encodeChanges(changes))
		}
		return err
	})
	if err != nil {
		return err
	}
	for position, sealed := range thinned {
		if err := v.write("UPDATE changes SET sealed = ? WHERE position = ?", sealed, position); err != nil {
			return err
		}
	}
	return nil
}

// Sweep deletes the content that no listing and no change needs, commits, and gives the room back.
func (v *Vault) Sweep() error {
	needed, err := v.neededChunks()
	if err != nil {
		return err
	}
	var unneeded []ID
	err = v.query("SELECT id FROM chunks", func(row *sqlite3.Stmt) error {
		id := ID(row.ColumnRawBlob(0))
		if !needed[id] {
			unneeded = append(unneeded, id)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, id := range unneeded {
		if err := v.write("DELETE FROM chunks WHERE id = ?", id[:]); err != nil {
			return err
		}
	}
	if err := v.Commit(); err != nil {
		return err
	}
	if err := v.run("PRAGMA incremental_vacuum"); err != nil {
		return err
	}
	return v.Sync()
}

func (v *Vault) neededChunks() (map[ID]bool, error) {
	needed := map[ID]bool{}
	need := func(entry Entry) {
		for _, id := range entry.Chunks {
			needed[id] = true
		}
	}
	err := v.query("SELECT id, sealed FROM folders", func(row *sqlite3.Stmt) error {
		data, err := v.sealer.unseal(row.ColumnBlob(0, nil), row.ColumnRawBlob(1))
		if err != nil {
			return err
		}
		for _, entry := range decodeListing(data).Entries {
			need(entry)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return needed, v.Changes(0, math.MaxInt64, func(_ int64, change Change) { need(change.Before) })
}
