package server

import (
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// burstSeconds is how much of its rate a token may use at once.
const burstSeconds = 4

// limits holds a bucket for each token that has been used lately.
type limits struct {
	mu      sync.Mutex
	rate    int
	buckets map[string]*rate.Limiter
	swept   time.Time
}

func (l *limits) allow(id string, perSecond int, now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.rate != perSecond {
		l.rate = perSecond
		l.buckets = map[string]*rate.Limiter{}
	}
	if now.Sub(l.swept) > time.Minute {
		l.swept = now
		full := func(_ string, bucket *rate.Limiter) bool { return bucket.TokensAt(now) >= float64(bucket.Burst()) }
		maps.DeleteFunc(l.buckets, full)
	}
	if l.buckets[id] == nil {
		l.buckets[id] = rate.NewLimiter(rate.Limit(perSecond), burstSeconds*perSecond)
	}
	return l.buckets[id].AllowN(now, 1)
}
