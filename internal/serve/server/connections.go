package server

import (
	"container/list"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
)

// connections caps those that are open. At the cap a new one takes the place of the
// one that has gone longest without a request, so that idle ones shut nobody out.
type connections struct {
	limit func() int

	mu   sync.Mutex
	open map[net.Conn]*list.Element // in idle, or nil during a request
	idle list.List
}

// follow is the [http.Server.ConnState].
func (c *connections) follow(conn net.Conn, state http.ConnState) {
	limit := 0
	if state == http.StateNew {
		limit = c.limit()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	_, known := c.open[conn]
	if !known && state != http.StateNew {
		return // it was closed to make room
	}
	c.forget(conn)
	switch state {
	case http.StateNew, http.StateIdle:
		c.open[conn] = c.idle.PushBack(conn)
	case http.StateActive:
		c.open[conn] = nil
	default:
	}
	if state == http.StateNew && len(c.open) > limit {
		longestIdle := c.idle.Front().Value.(net.Conn) // the new one, if all others are busy
		c.forget(longestIdle)
		longestIdle.(*tls.Conn).NetConn().Close() // TLS's own farewell could block
	}
}

func (c *connections) forget(conn net.Conn) {
	if place := c.open[conn]; place != nil {
		c.idle.Remove(place)
	}
	delete(c.open, conn)
}

func (c *connections) count() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.open)
}
