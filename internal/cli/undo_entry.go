package cli

import (
	"strings"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/cli/why"
	"picket/internal/serve/daemon"
	"picket/internal/store"
	"picket/internal/undo"
)

func isEntryID(id string) bool { return strings.HasPrefix(id, why.IDPrefix) }

// checkpointOf returns the number of the checkpoint that was made before the call of a journal entry.
func checkpointOf(client *daemon.Client, params daemon.UndoParams, id string) (int64, error) {
	var entry store.Entry
	err := withStore(func(db *store.Store) (err error) {
		entry, err = why.Find(db, id)
		return err
	})
	if err != nil {
		return 0, err
	}
	var listed daemon.UndoResult
	if err := client.Do("undo", daemon.UndoParams{Do: "list", Cwd: params.Cwd}, &listed); err != nil {
		return 0, err
	}
	where, err := here()
	if err != nil {
		return 0, err
	}
	if entry.Project != "" && !home.Within(where.Cwd, entry.Project) && entry.Project != where.Project {
		return 0, hint.Errorf("%s was made in %s", why.ID(entry), entry.Project).With("run this there")
	}
	var nearest *undo.Record
	for _, record := range listed.History {
		if record.Call != entry.Call || record.Summary != entry.Tool+" "+entry.Summary {
			continue
		}
		// A model can give two calls one id.
		if nearest == nil || record.Time.Sub(entry.Time).Abs() < nearest.Time.Sub(entry.Time).Abs() {
			nearest = &record
		}
	}
	if nearest == nil || entry.Outcome == "block" {
		return 0, hint.Errorf("no change is on record for %s", why.ID(entry)).
			With("`picket undo --list` shows the calls that changed something")
	}
	return nearest.ID, nil
}
