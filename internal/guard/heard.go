package guard

import (
	"crypto/sha256"
	"fmt"

	"picket/internal/guard/state"
)

// MarkHeard notes that the person is being warned of a project's settings, and reports whether those are news.
func (s *Session) MarkHeard(settings string) (isNews bool) {
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(settings)))
	err := state.HeardSettings.Update(s.guard.Store, s.Project(), func(heard string) (string, bool) {
		isNews = heard != digest
		return digest, isNews
	})
	return isNews || err != nil
}
