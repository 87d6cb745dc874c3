package server

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// bounds are those of the histogram, in seconds. A reply may stream for minutes.
var bounds = [...]float64{0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 300}

// metrics has only fixed words for labels, so anyone may read it.
type metrics struct {
	open atomic.Int64

	mu     sync.Mutex
	routes map[string]*routeMetrics
}

type routeMetrics struct {
	outcomes map[string]int64
	within   [len(bounds)]int64
	count    int64
	seconds  float64
}

// count notes a request that has ended.
func (m *metrics) count(route, outcome string, took time.Duration) {
	m.open.Add(-1)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.routes == nil {
		m.routes = map[string]*routeMetrics{}
	}
	if m.routes[route] == nil {
		m.routes[route] = &routeMetrics{outcomes: map[string]int64{}}
	}
	r := m.routes[route]
	r.outcomes[outcome]++
	r.count++
	r.seconds += took.Seconds()
	for i, bound := range bounds {
		if took.Seconds() <= bound {
			r.within[i]++
		}
	}
}

// write answers in Prometheus's text format.
func (m *metrics) write(w http.ResponseWriter, ready bool, heldBytes int64, connections int) {
	var text bytes.Buffer
	family := func(name, kind, help string) {
		fmt.Fprintf(&text, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
	}
	family("picket_ready", "gauge", "Whether the policy loads and the store can be written.")
	if ready {
		fmt.Fprintln(&text, "picket_ready 1")
	} else {
		fmt.Fprintln(&text, "picket_ready 0")
	}
	family("picket_requests_open", "gauge", "Requests that are under way.")
	fmt.Fprintln(&text, "picket_requests_open", m.open.Load())
	family("picket_held_bytes", "gauge", "Bytes of request bodies that count against max_held_mib.")
	fmt.Fprintln(&text, "picket_held_bytes", heldBytes)
	family("picket_connections_open", "gauge", "Connections that count against max_connections.")
	fmt.Fprintln(&text, "picket_connections_open", connections)

	m.mu.Lock()
	routes := slices.Sorted(maps.Keys(m.routes))
	family("picket_requests_total", "counter",
		"Requests that have ended, by route and by ok or the code of the refusal.")
	for _, route := range routes {
		outcomes := m.routes[route].outcomes
		for _, outcome := range slices.Sorted(maps.Keys(outcomes)) {
			fmt.Fprintf(&text, "picket_requests_total{route=%q,outcome=%q} %d\n", route, outcome, outcomes[outcome])
		}
	}
	const duration = "picket_request_duration_seconds"
	family(duration, "histogram", "Time from a request's headers to the end of its reply.")
	for _, route := range routes {
		r := m.routes[route]
		for i, bound := range bounds {
			fmt.Fprintf(&text, "%s_bucket{route=%q,le=\"%v\"} %d\n", duration, route, bound, r.within[i])
		}
		fmt.Fprintf(&text, "%s_bucket{route=%q,le=\"+Inf\"} %d\n", duration, route, r.count)
		fmt.Fprintf(&text, "%s_count{route=%q} %d\n", duration, route, r.count)
		fmt.Fprintf(&text, "%s_sum{route=%q} %v\n", duration, route, r.seconds)
	}
	m.mu.Unlock()

	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = text.WriteTo(w) // a client that has left needs no answer
}
