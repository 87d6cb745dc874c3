package downloads

import (
	"context"
	"strings"
	"time"
)

// Some clients, such as Node's, refuse a certificate by hanging up without a word. So does
// one that has lost interest. Only the first kind tries again, or makes its command fail.

// hangUp is a program's first on one host.
type hangUp struct {
	visit visit
	at    time.Time
}

// afterTLS asks if a connection's end shows that its client does not trust the authority. err is the handshake's.
func (v visit) afterTLS(began time.Time, err error) {
	hasObjected := err != nil && strings.Contains(err.Error(), "remote error")
	switch {
	case v.ctx.Err() != nil:
	case hasObjected, v.hangsUpAgain(began):
		v.askForOwnTLS()
	}
}

// hangsUpAgain notes a connection that brought no request, and reports whether it followed on another.
func (v visit) hangsUpAgain(began time.Time) bool {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if v.understood[v.to] {
		return false
	}
	first, isKnown := v.hangUps[v.to]
	if !isKnown {
		v.hangUps[v.to] = &hangUp{visit: v, at: time.Now()}
		return false
	}
	return first == nil || began.After(first.at)
}

// AfterFailure asks about the programs that hung up on a host and never sent it a request.
func (p *Proxy) AfterFailure(ctx context.Context) {
	var doubtful []visit
	p.mutex.Lock()
	for to, first := range p.hangUps {
		if first != nil && !p.understood[to] {
			doubtful = append(doubtful, first.visit)
		}
	}
	p.mutex.Unlock()
	for _, v := range doubtful {
		v.ctx = ctx
		v.askForOwnTLS()
	}
}

func (v visit) askForOwnTLS() {
	v.mutex.Lock()
	v.hangUps[v.to] = nil // it has been asked about
	v.mutex.Unlock()
	if v.askUpload(v.ctx, v.to, v.judge, ownTLS) == nil {
		v.note("A program did not trust the certificate with which the sandbox checks downloads from " + v.to.Host +
			". The user has now allowed it to connect directly, so run the command again if it failed.")
	}
}
