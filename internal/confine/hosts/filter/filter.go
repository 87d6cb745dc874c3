// Package filter judges the connections of confined commands by their host. Start with [Supervisor].
//
// The supervisor answers each name at once with a made-up address, and asks nobody. The kernel reports each call
// of connect to it. It has the name behind the address judged, only then looks it up, and connects the command's
// own socket. So it carries no data, unless the way leads through a proxy.
//
// It runs outside the sandbox, in an ancestor of the commands, where they cannot signal it.
// If it dies, nothing can connect any more.
package filter

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/netip"
	"os"
	"sync"

	"picket/internal/confine/backend"
	"picket/internal/confine/hosts"
	"picket/internal/confine/hosts/downloads"
	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
)

// maxTickets bounds the commands that can still start a filtered program, and those that keep a proxy.
// A process whose calls are reported keeps its ticket for as long as it lives.
const maxTickets = 1024

// Supervisor filters the commands of one session, or one lone command.
type Supervisor struct {
	backend   backend.Backend
	ctx       context.Context
	cancel    context.CancelFunc
	names     names
	udp       udpSockets
	inbox     *inbox
	downloads downloads.Session

	mutex    sync.Mutex
	tickets  map[string]*Ticket
	order    []*Ticket // the oldest first
	admitted int
}

// New does little until a filtered command starts.
func New(b backend.Backend) (*Supervisor, error) {
	s := &Supervisor{backend: b, tickets: map[string]*Ticket{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	var err error
	if s.inbox, err = s.openInbox(); err != nil {
		return nil, fmt.Errorf("cannot supervise connections: %w", err)
	}
	return s, nil
}

// ServesAgent says that this process's parent is an agent, which may have written files before
// its first command. Call it before [Supervisor.Admit].
func (s *Supervisor) ServesAgent() { s.downloads.ServesAgent() }

// Inbox is the socket that [backend.Backend.Start] takes.
func (s *Supervisor) Inbox() *os.File { return s.inbox.sender }

// Close ends every question and relay. No command can connect after it.
func (s *Supervisor) Close() {
	s.cancel()
	s.inbox.close()
	s.downloads.Close()
}

// Forget drops all that is held for the commands so far. None of them may still run.
func (s *Supervisor) Forget() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, t := range s.order {
		t.forget()
	}
	s.order = nil
	clear(s.tickets)
	s.downloads.ForgetProjects()
}

// Admit returns the command to start in place of the given one. Without a filter it gets no ticket.
// A closed network gets one, for the programs that are handed off with a network.
func (s *Supervisor) Admit(c *plan.Command, judge hosts.Judge) (*plan.Command, *Ticket, error) {
	if c.Profile.Filter == nil {
		return c, nil, nil
	}
	how, obstacle := s.backend.Filtering()
	if how == "" && c.Profile.Closed {
		return c, nil, nil
	}
	if how == "" {
		return nil, nil, fmt.Errorf("the network cannot be filtered here, so nothing ran: %w", obstacle)
	}
	t := newTicket(s, c, judge)
	admitted := *c
	if !c.Profile.Closed { // which is spared the making of an authority until a program needs it
		equipped, err := t.equip()
		if err != nil {
			return nil, nil, err
		}
		admitted = *equipped
	}
	t.filtering = plan.Filtering{How: how, Ticket: rand.Text()}
	number := s.keep(t)
	if how == profile.FilterByProxy {
		t.filtering.Proxy = closedProxyAddress(number).String()
	}
	t.filtering.Env = t.variables()
	admitted.Filtering = &t.filtering
	return &admitted, t, nil
}

// keep returns the ticket's number.
func (s *Supervisor) keep(t *Ticket) int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.tickets[t.filtering.Ticket] = t
	s.order = append(s.order, t)
	if len(s.order) > maxTickets {
		oldest := s.order[0]
		s.order = s.order[1:]
		delete(s.tickets, oldest.filtering.Ticket)
		oldest.forget()
	}
	s.admitted++
	return s.admitted
}

func (s *Supervisor) ticket(token string) *Ticket {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.tickets[token]
}

// closedProxyAddress gives each command an address of its own in the closed network that they share.
// The port lies above those that the kernel hands out.
func closedProxyAddress(number int) netip.AddrPort {
	const port = 61128
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 77, byte(number >> 8), byte(number)}), port)
}
