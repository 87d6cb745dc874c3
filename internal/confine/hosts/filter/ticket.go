package filter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"picket/internal/base/display"
	"picket/internal/base/hint"
	"picket/internal/confine/handoff"
	"picket/internal/confine/hosts"
	"picket/internal/confine/hosts/downloads"
	"picket/internal/confine/plan"
)

const (
	// maxNotes bounds the refusals that a command's result names.
	maxNotes = 3
	// maxRulings bounds what is remembered for one command. Past it, hosts are judged afresh.
	maxRulings = 4096
	// refusalLife is how long a refusal binds what a command left running, which the user may allow the host later.
	refusalLife = 10 * time.Second
)

// Ticket is what the supervisor holds for one admitted command, and all that it starts.
type Ticket struct {
	supervisor *Supervisor
	command    *plan.Command
	filtering  plan.Filtering
	route      *hosts.Route
	judge      hosts.Judge
	kept       context.Context // ends when the supervisor forgets the ticket
	forget     context.CancelFunc

	// equip sets downloads, and returns the command as it must start to trust that proxy.
	equip     func() (*plan.Command, error)
	downloads *downloads.Proxy

	relays          tally
	uploadQuestions tally
	hasFailed       atomic.Bool

	mutex     sync.Mutex
	rulings   map[string]*ruling // by host and port
	notes     []string
	moreNotes bool
	concluded bool
}

// ruling is the judge's answer on one host and port.
type ruling struct {
	ready chan struct{}

	// These may be read once ready is closed.
	grant     hosts.Grant
	err       error
	at        time.Time
	abandoned bool // whoever asked did not wait
}

func newTicket(s *Supervisor, c *plan.Command, judge hosts.Judge) *Ticket {
	t := &Ticket{
		supervisor: s,
		command:    c,
		route:      hosts.NewRoute(c.Profile.Filter, c.Env),
		judge:      judge,
		rulings:    map[string]*ruling{},
	}
	t.kept, t.forget = context.WithCancel(s.ctx)
	t.equip = sync.OnceValues(t.makeProxy)
	return t
}

func (t *Ticket) makeProxy() (*plan.Command, error) {
	equipped, proxy, err := t.supervisor.downloads.Equip(t.command, t.route)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(t.kept, proxy.Close)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.downloads = proxy
	return equipped, nil
}

// Ended tells the command's exit status, before [Ticket.Conclude].
func (t *Ticket) Ended(status int) {
	if t != nil {
		t.hasFailed.Store(status != 0 && status <= handoff.Signalled)
	}
}

func (t *Ticket) askAfterFailure(ctx context.Context) {
	t.mutex.Lock()
	proxy := t.downloads
	t.mutex.Unlock()
	if proxy != nil && t.hasFailed.Load() {
		proxy.AfterFailure(ctx)
	}
}

// Conclude is called when the command has ended. It returns a sentence for each refusal, which a script
// may have silenced or a client misreported. A nil ticket has none.
func (t *Ticket) Conclude(ctx context.Context) []string {
	if t == nil {
		return nil
	}
	t.settle(ctx)
	t.askAfterFailure(ctx)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.concluded = true
	notes := slices.Clone(t.notes)
	if t.moreNotes {
		notes = append(notes, "Further connections were refused.")
	}
	if t.downloads != nil {
		notes = append(notes, t.downloads.Notes()...)
	}
	return notes
}

func (t *Ticket) note(text string) {
	text = display.Line(text)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	switch {
	case slices.Contains(t.notes, text):
	case len(t.notes) < maxNotes:
		t.notes = append(t.notes, text)
	default:
		t.moreNotes = true
	}
}

// noteIfForbidden tells of an address that is out of reach, and not of a machine that does not answer.
func (t *Ticket) noteIfForbidden(err error) {
	if errors.Is(err, hosts.ErrForbidden) {
		t.note(fmt.Sprintf("A connection was refused: %v.", err))
	}
}

// decide is a [hosts.Judge]. It asks once about each host and port, however many threads connect at a time.
func (t *Ticket) decide(ctx context.Context, to hosts.Connection) (hosts.Grant, error) {
	if to.Upload != "" {
		return t.askUpload(ctx, to)
	}
	if to.Via != "" {
		return t.ask(ctx, to) // the answer is for the redirect, not for the command's own connections
	}
	for {
		r, isNew := t.rulingOn(to.Address())
		if isNew {
			r.grant, r.err = t.ask(ctx, to)
			r.at = time.Now()
			r.abandoned = ctx.Err() != nil
			close(r.ready)
			return r.grant, r.err
		}
		select {
		case <-r.ready:
		case <-ctx.Done():
			return hosts.Grant{}, ctx.Err()
		}
		if !r.abandoned {
			return r.grant, r.err
		}
	}
}

// askUpload has a yes open the host for the rest of the command, so that a client can try again with its own TLS.
func (t *Ticket) askUpload(ctx context.Context, to hosts.Connection) (hosts.Grant, error) {
	defer t.uploadQuestions.begin()()
	grant, err := t.ask(ctx, to)
	if grant.Reach == hosts.Everything {
		opened := &ruling{ready: make(chan struct{}), grant: grant}
		close(opened.ready)
		t.mutex.Lock()
		defer t.mutex.Unlock()
		t.rulings[to.Address()] = opened
	}
	return grant, err
}

// rulingOn returns the ruling that stands or is awaited, or else a new one for the caller to fill in.
func (t *Ticket) rulingOn(address string) (r *ruling, isNew bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	r = t.rulings[address]
	if r != nil && !t.hasLapsed(r) {
		return r, false
	}
	if len(t.rulings) >= maxRulings {
		clear(t.rulings)
	}
	r = &ruling{ready: make(chan struct{})}
	t.rulings[address] = r
	return r, true
}

func (t *Ticket) hasLapsed(r *ruling) bool {
	select {
	case <-r.ready:
		isOldRefusal := r.err != nil && t.concluded && time.Since(r.at) > refusalLife
		return r.abandoned || isOldRefusal
	default:
		return false
	}
}

func (t *Ticket) ask(ctx context.Context, to hosts.Connection) (hosts.Grant, error) {
	to.Dir = t.command.Dir
	to.Profile = t.command.Profile.Name
	var grant hosts.Grant
	var err error
	if t.judge != nil {
		grant, err = t.judge(ctx, to)
	}
	isGranted := grant.Reach == hosts.Everything || grant.Reach == hosts.Downloads
	if err == nil && !isGranted {
		err = fmt.Errorf("nothing allowed the connection to %s", to.Address())
	}
	if err == nil {
		return grant, nil
	}
	if ctx.Err() == nil {
		t.note(hint.Text(err))
	}
	return hosts.Grant{}, err
}
