package guard

import (
	"hash/maphash"
	"sync"
	"sync/atomic"

	"picket/internal/base/hint"
	"picket/internal/core/receipt"
	"picket/internal/core/scan"
	"picket/internal/guard/admit"
	"picket/internal/guard/state"
	"picket/internal/policy"
	"picket/internal/policy/wire"
	"picket/internal/store"
)

const maxUnhookedSessions = 8

// Wire admits the model requests of agents with hooks, as they pass the daemon's proxy.
type Wire struct {
	guard    *Guard
	fault    atomic.Pointer[error]
	redactor receipt.Redactor
	locks    [32]sync.Mutex // each is held from reading a ledger until it is stored

	mu       sync.Mutex
	unhooked map[WireSender]*admit.Session
}

// WireSender is who a request says that it comes from. The session may be empty.
type WireSender struct{ Agent, Session string }

// SetFault says why the daemon does not hold the wire's port, or with nil that it does.
func (w *Wire) SetFault(err error) { w.fault.Store(&err) }

// Fault returns what [Wire.SetFault] was told.
func (w *Wire) Fault() error {
	if fault := w.fault.Load(); fault != nil {
		return *fault
	}
	return nil
}

// IsOnWire reports whether the wire has carried a request of the session since it was opened.
func (s *Session) IsOnWire() bool { return s.onWire.Load() }

// FollowUpstream sends the session's requests on a link to another upstream than the link's own.
func (s *Session) FollowUpstream(link wire.Link, upstream string) error {
	w := &s.guard.Wire
	present, _, err := w.Upstream(s.id, link)
	if err != nil || present == upstream {
		return err
	}
	write := state.WireUpstreams.Put(w.digest(s.id, link.Seal), upstream, s.guard.Now())
	return s.Record(store.Change{States: []store.State{write}})
}

// Upstream returns what [Session.FollowUpstream] was told.
func (w *Wire) Upstream(session string, link wire.Link) (upstream string, found bool, err error) {
	return state.WireUpstreams.Get(w.guard.Store, w.digest(session, link.Seal))
}

func (w *Wire) digest(session, detail string) string {
	return w.guard.Digest([]byte(session), []byte(detail))
}

// Redact returns what may leave in place of a request's body, or nil if that is the body itself.
// The query cannot be redacted. A thread is one of the session's conversations.
func (w *Wire) Redact(sender WireSender, thread, query string, body []byte) ([]byte, error) {
	admission, err := w.admissionOf(sender)
	if err != nil {
		return nil, err
	}
	scanner, err := admission.Scanner()
	if err != nil {
		return nil, err
	}
	_, inQuery, err := scanner.Redact(query)
	if err != nil || len(inQuery) > 0 {
		return nil, hint.Errorf("the request's address holds a secret").With("take it out of the agent's settings")
	}
	if len(body) == 0 {
		return nil, nil
	}

	g := w.guard
	id := w.digest(sender.Session, thread)
	lock := &w.locks[maphash.String(g.seed, id)%uint64(len(w.locks))]
	lock.Lock()
	defer lock.Unlock()
	ledger, _, err := state.WireLedgers.Get(g.Store, id)
	if err != nil {
		return nil, err
	}
	conversation := receipt.Conversation{ID: id, Scanner: scanner, Ledger: &ledger, Digest: g.Digest}
	redacted, err := w.redactor.Redact(conversation, body)
	if err != nil {
		return nil, err
	}
	if redacted.Denied != nil {
		return nil, denyRequest(admission, scanner, *redacted.Denied)
	}
	if err := admission.RecordOnWire(scanner, redacted.New, scan.Redact); err != nil {
		return nil, err
	}
	if redacted.LedgerChanged {
		err = g.Record(store.Change{States: []store.State{state.WireLedgers.Put(id, ledger, g.Now())}})
	}
	return redacted.Body, err
}

func denyRequest(admission *admit.Session, scanner *scan.Scanner, found receipt.Found) error {
	if err := admission.RecordOnWire(scanner, []receipt.Found{found}, scan.Deny); err != nil {
		return err
	}
	return hint.Errorf("the policy denies what the detector %s found in it", found.Detector).
		With("take that out of the file that it came from, and go back in the conversation or start a new one")
}

// admissionOf takes the session that the hooks have opened, which knows the agent's variables.
func (w *Wire) admissionOf(sender WireSender) (*admit.Session, error) {
	if live := w.guard.Live(sender.Session); live != nil && live.agent == sender.Agent {
		live.onWire.Store(true)
		return live.admission, nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if admission := w.unhooked[sender]; admission != nil {
		return admission, nil
	}
	admission, err := w.openUnhooked(sender)
	if err != nil {
		return nil, err
	}
	if w.unhooked == nil || len(w.unhooked) == maxUnhookedSessions {
		w.unhooked = map[WireSender]*admit.Session{}
	}
	w.unhooked[sender] = admission
	return admission, nil
}

// openUnhooked goes by the project that is on record for the session, or else by the user's policy alone.
func (w *Wire) openUnhooked(sender WireSender) (*admit.Session, error) {
	g := w.guard
	inherited, seen, err := state.Inheritances.Get(g.Store, sender.Session)
	if err != nil {
		return nil, err
	}
	s := &Session{guard: g, agent: sender.Agent, id: sender.Session, project: inherited.Project, inherited: inherited}
	config := admit.Config{ID: s.id, Scanners: g.Scanners, Store: g.Store, Record: s.Record}
	if seen {
		config.Policy = g.watchers.watch(s.where())
		config.Known = policy.WatchKnown(inherited.Project, inherited.Cwd, nil)
	} else {
		config.Policy = g.userWatcher()
		config.Known = policy.WatchKnown(wire.Folder(g.Dirs), wire.Folder(g.Dirs), nil)
	}
	return admit.NewSession(config, nil), nil
}
