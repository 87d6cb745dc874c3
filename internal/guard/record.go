package guard

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"

	"picket/internal/store"
)

// pruneEvery is how far the journal may overshoot its retention, in commits.
const pruneEvery = 1000

// Record stamps and commits a change. Whatever the change describes may take
// effect only if this returns nil.
func (g *Guard) Record(change store.Change) error {
	if len(change.Entries)+len(change.States) == 0 {
		return nil
	}
	now := g.Now()
	for i := range change.Entries {
		change.Entries[i].Time = now
	}
	if g.recorded.Add(1)%pruneEvery == 0 {
		defer g.Retention.PruneSoon()
	}
	return g.Store.Commit(change)
}

// Record is [Guard.Record] for a change that belongs to the session. An entry
// may name another session of its family.
func (s *Session) Record(change store.Change) error {
	for i := range change.Entries {
		entry := &change.Entries[i]
		entry.Agent = s.agent
		entry.Session = cmp.Or(entry.Session, s.id)
		entry.Project = s.project
	}
	return s.guard.Record(change)
}

// Digest is keyed, so that the journal gives no way to guess a short secret.
func (g *Guard) Digest(parts ...[]byte) string {
	mac := hmac.New(sha256.New, g.digestKey)
	for _, part := range parts {
		mac.Write(part)
		mac.Write([]byte{0})
	}
	return hex.EncodeToString(mac.Sum(nil)[:16])
}
