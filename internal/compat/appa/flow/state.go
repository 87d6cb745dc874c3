package flow

import (
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/sorted"
	"picket/internal/core/label"
)

// The bounds on a family's size. Forgetting an offer, an approval or a denial
// only makes the agent ask again.
const (
	maxOpenCalls    = 1024
	maxPending      = 32
	maxPendingBytes = 4 << 20
	maxDenials      = 256
	maxChildren     = 256
)

// Family is the whole state of a session and its subagents. It serialises to
// JSON. Offers hold the arguments of blocked calls, which may be secret.
type Family struct {
	Seed      string     `json:"seed"` // makes offer ids differ between families
	Serial    uint64     `json:"serial,omitzero"`
	Effects   []string   `json:"effects,omitempty"`
	Unsettled []string   `json:"unsettled,omitempty"` // effects of calls whose outcome is unknown
	Root      *session   `json:"root"`
	Children  []*session `json:"children,omitempty"` // oldest first
	Spawns    []spawn    `json:"spawns,omitempty"`   // released, and able to start a child
}

// NewFamily opens a family. Seed should be random.
func NewFamily(policy *Policy, seed string) *Family {
	return &Family{Seed: seed, Root: &session{Label: policy.Start}}
}

// Fork opens an independent family with what f's root has read and done.
func (f *Family) Fork(seed string) *Family {
	return &Family{
		Seed: seed, Effects: slices.Clone(f.Effects), Unsettled: f.reserved(),
		Root: &session{Label: f.Root.Label, Denials: slices.Clone(f.Root.Denials)},
	}
}

type session struct {
	ID        string      `json:"id,omitempty"`
	Label     label.Label `json:"label,omitzero"`
	Prompted  bool        `json:"prompted,omitzero"` // the open calls belong to an earlier turn
	Open      []release   `json:"open,omitempty"`
	Blocks    []block     `json:"blocks,omitempty"`
	Held      []held      `json:"held,omitempty"`
	Approvals []release   `json:"approvals,omitempty"`
	Denials   []string    `json:"denials,omitempty"` // digests of an authority and a call
	Child     *subagent   `json:"child,omitzero"`
}

// release is leave for one exact call to run, and what to do with its result.
type release struct {
	CallID    string      `json:"call_id,omitempty"`
	Digest    string      `json:"digest"`
	Rule      string      `json:"rule,omitempty"`
	Delta     label.Label `json:"delta,omitzero"`
	Effects   []string    `json:"effects,omitempty"`
	Tags      []string    `json:"tags,omitempty"`
	Sanitizer string      `json:"sanitizer,omitempty"`
	Withhold  bool        `json:"withhold,omitzero"`
	Terms     *terms      `json:"terms,omitzero"`
	Binding   string      `json:"binding,omitempty"`
}

// proposal is a call as the engine keeps it.
type proposal struct {
	Tool      string         `json:"tool"`
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments"` // canonical
	Cwd       string         `json:"cwd,omitempty"`
	Spawn     Spawn          `json:"spawn,omitzero"`
	Rewrites  []string       `json:"rewrites,omitempty"` // the input sanitizers it has been through
}

func (p proposal) digest() string { return digest(p.Tool, string(p.Arguments)) }

// block is a call that cannot run yet, with the ways past.
type block struct {
	Serial   uint64   `json:"serial"`
	Call     proposal `json:"call"`
	Rule     string   `json:"rule,omitempty"`
	Contract Contract `json:"contract,omitzero"`
	Gaps     []gap    `json:"gaps,omitempty"`
	Plans    []plan   `json:"plans,omitempty"`
}

// held is a sanitized result that would still narrow the session.
type held struct {
	Serial uint64      `json:"serial"`
	Tool   string      `json:"tool"`
	Tags   []string    `json:"tags,omitempty"`
	Value  string      `json:"value"`
	Label  label.Label `json:"label,omitzero"`
	Used   []string    `json:"used"`
	Plans  []plan      `json:"plans,omitempty"`
}

// Labels returns the label of each subagent by its id, and the root's under "".
func (f *Family) Labels() map[string]label.Label {
	labels := map[string]label.Label{}
	for _, s := range f.sessions() {
		labels[s.ID] = s.Label
	}
	return labels
}

func (f *Family) nextSerial() uint64 {
	f.Serial++
	return f.Serial
}

func (f *Family) id(serial uint64, of string) string {
	return digest(f.Seed, strconv.FormatUint(serial, 10), of)[:16]
}

func (f *Family) sessions() []*session { return append([]*session{f.Root}, f.Children...) }

func (f *Family) session(id string) *session {
	for _, s := range f.sessions() {
		if s.ID == id {
			return s
		}
	}
	return nil
}

func (f *Family) reserved() []string {
	reserved := slices.Clone(f.Unsettled)
	for _, s := range f.sessions() {
		for _, open := range s.Open {
			reserved = append(reserved, open.Effects...)
		}
	}
	return sorted.Set(reserved)
}

// changeEffects runs change, and ends every offer and approval in the family
// if that altered its effects or reservations.
func (f *Family) changeEffects(change func()) {
	effects := f.Effects
	reserved := f.reserved()
	change()
	if !slices.Equal(effects, f.Effects) || !slices.Equal(reserved, f.reserved()) {
		for _, s := range f.sessions() {
			s.expireOffers()
		}
	}
}

// closeOpen gives up on the session's open calls. They may have run, so their
// effects stay reserved.
func (f *Family) closeOpen(s *session) {
	for _, open := range s.Open {
		f.Unsettled = sorted.Set(slices.Concat(f.Unsettled, open.Effects))
	}
	f.Spawns = slices.DeleteFunc(f.Spawns, func(waiting spawn) bool {
		return waiting.Parent == s.ID && !waiting.Terms.Many
	})
	s.Open = nil
	s.Prompted = false
}

// expireOffers ends what was decided under an earlier state. Held results stay: their
// tools have run, and accepting one can only tighten the label.
func (s *session) expireOffers() {
	s.Blocks = nil
	s.Approvals = nil
}

// admit is the only place where a label changes.
func (s *session) admit(delta label.Label) {
	if label := s.Label.Admit(delta); !label.Equal(s.Label) {
		s.Label = label
		s.expireOffers()
	}
}

// appendBounded appends item and forgets the oldest beyond limit.
func appendBounded[T any](items []T, item T, limit int) []T {
	return append(items[max(0, len(items)+1-limit):], item)
}

// appendPending is [appendBounded] for items that hold arguments or results.
func appendPending[T any](items []T, item T, size func(T) int) []T {
	items = appendBounded(items, item, maxPending)
	total := 0
	for i, pending := range slices.Backward(items) {
		total += size(pending)
		isNewest := i == len(items)-1
		if total > maxPendingBytes && !isNewest {
			return items[i+1:]
		}
	}
	return items
}
