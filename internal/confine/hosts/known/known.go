// Package known learns the hosts that are known for downloads. Start with [For] and [Hosts.Has].
//
// There is no list of package hosts. They come from the user's own settings and variables, from the installed
// clients where those name no index, and from what an index says of its download hosts. Nothing that a project
// or a confined command could have written is read or run. What is stored holds no login.
package known

import (
	"slices"
	"sync"

	"picket/internal/confine/profile"
)

// gitHub lists where GitHub serves repositories and their files. Users' own pages are not among them.
var gitHub = []string{
	"github.com", "api.github.com", "codeload.github.com", "raw.githubusercontent.com",
	"gist.githubusercontent.com", "media.githubusercontent.com", "objects.githubusercontent.com",
	"release-assets.githubusercontent.com", "github-cloud.githubusercontent.com",
}

// Hosts are those of one user at one moment. It is safe for concurrent use.
type Hosts struct {
	user user
	// Settings reads the user's files and variables, once.
	Settings func() *Settings
}

// For does no work. The profile says what confined commands can write, and env is the session's own.
func For(p *profile.Profile, env map[string]string) *Hosts {
	u := user{profile: p, env: env}
	return &Hosts{user: u, Settings: sync.OnceValue(u.readSettings)}
}

// Has reports whether a host is known. Port 0 stands for any. It waits for a client that has yet to name its default.
func (h *Hosts) Has(host string, port int) bool {
	isWeb := port == 0 || port == httpPort || port == httpsPort
	if isWeb && slices.Contains(gitHub, host) {
		return true
	}
	isThere := func(index Index) bool { return index.IsAt(host, port) }
	if slices.ContainsFunc(h.Settings().Indexes, isThere) || slices.ContainsFunc(h.Indexes(), isThere) {
		return true
	}
	h.AskClients()
	return slices.ContainsFunc(h.Indexes(), isThere)
}

// HasLogin reports whether an index on a host has a login, which only the downloads proxy can add.
func (h *Hosts) HasLogin(host string) bool {
	return slices.ContainsFunc(h.Settings().Indexes, func(index Index) bool {
		return index.IsAt(host, 0) && index.HasLogin()
	})
}

// Indexes lists the configured indexes, those that clients have named so far, and the download hosts of both.
func (h *Hosts) Indexes() []Index {
	indexes := slices.Clone(h.Settings().Indexes)
	for _, q := range h.questions() {
		addresses, _ := h.user.recall(q.subject)
		for _, address := range addresses {
			indexes = appendIndex(indexes, q.kind, address)
		}
	}
	// An index may send its clients to another, which has a download host of its own.
	const mostIndexes = 200
	for i := 0; i < min(len(indexes), mostIndexes); i++ {
		index := indexes[i]
		for _, topic := range []Topic{Files, Redirect} {
			addresses, _ := h.user.recall(index.subject(topic))
			for _, address := range addresses {
				indexes = appendIndex(indexes, topic.kind(index), address)
			}
		}
	}
	return indexes
}

// Topic is something about which an index names another address.
type Topic string

// The topics.
const (
	Files    Topic = "files"    // where its packages are
	Redirect Topic = "redirect" // the index that has what it lacks
)

func (t Topic) kind(of Index) Kind {
	if t == Redirect {
		return of.Kind
	}
	return FileHost
}

// HasSaid reports whether an index's word on a topic is stored.
func (h *Hosts) HasSaid(index Index, topic Topic) bool {
	_, found := h.user.recall(index.subject(topic))
	return found
}

// Learn stores an address that an index has named, for a week. Its first word on a topic stands.
func (h *Hosts) Learn(index Index, topic Topic, address string) {
	if !h.HasSaid(index, topic) {
		h.user.remember(index.subject(topic), []string{address}, week)
	}
}
