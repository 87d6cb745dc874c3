package history

import (
	"picket/internal/guard/state"
	"picket/internal/policy"
	"picket/internal/store"
)

// Amend makes an edit that a person has asked for, and reports whether anything was left to do.
// The entry is recorded first, so the policy is never looser than the journal says. The person
// is not told of that edit as a loss, but still of any that came before it.
func (l *Log) Amend(edit *policy.Edit, entry store.Entry) (changed bool, err error) {
	usersOnly := policy.Where{Dirs: edit.Where.Dirs, UserFile: edit.Where.UserFile}
	entry.Kind = store.KindException
	entry.Exception = edit.Lines()
	return edit.Apply(func(text []byte) error {
		if _, err := l.view(func() *policy.Policy { return policy.Load(usersOnly) }); err != nil {
			return err
		}
		return l.intend(edit.Path(), text, entry)
	})
}

func (l *Log) intend(path string, text []byte, entry store.Entry) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	history, _, err := state.PolicyFiles.Get(l.Store, path)
	if err != nil {
		return err
	}
	history.Intended = l.Digest([]byte(loaded), text)
	write := state.PolicyFiles.Put(path, history, l.Now())
	return l.Record(store.Change{Entries: []store.Entry{entry}, States: []store.State{write}, Sync: true})
}
