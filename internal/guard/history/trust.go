package history

import (
	"strings"

	"picket/internal/policy"
	"picket/internal/store"
)

// Trust lets the project's policy, as it stands, loosen and speak.
func (l *Log) Trust(where policy.Where) (*policy.Pins, error) {
	pins, err := policy.Pin(where)
	if err != nil {
		return nil, err
	}
	entry := store.Entry{
		Kind:    store.KindTrust,
		Project: where.Project,
		Outcome: "trusted",
		Summary: "trusted " + strings.Join(pins.Paths, ", "),
	}
	if err := l.Record(store.Change{Entries: []store.Entry{entry}, Sync: true}); err != nil {
		return nil, err
	}
	return pins, pins.Save()
}

// Distrust undoes [Log.Trust]. It tightens, so it does not wait for the record.
func (l *Log) Distrust(where policy.Where) error {
	if err := policy.Distrust(where); err != nil {
		return err
	}
	entry := store.Entry{
		Kind:    store.KindTrust,
		Project: where.Project,
		Outcome: "revoked",
		Summary: "no longer trusted",
	}
	return l.Record(store.Change{Entries: []store.Entry{entry}, Sync: true})
}
