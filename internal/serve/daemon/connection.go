package daemon

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"reflect"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/bulk"
	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/confine/place"
	"picket/internal/guard"
	"picket/internal/policy"
)

const (
	writeTimeout    = 30 * time.Second // a client that reads nothing for this long is dropped
	callbackTimeout = 2 * time.Second
)

// connection serves one client, which has at most one session.
type connection struct {
	server  *server
	conn    net.Conn
	greeted bool
	session *guard.Session
	lines   *strictjson.Lines
	body    []byte // of the latest model request; see [SignParams]

	writing sync.Mutex
	brief   guard.Brief

	mu           sync.Mutex
	lastCallback int64
	callbacks    map[int64]chan request
	lastSent     place.Confinement // see abridge
}

func newConnection(s *server, conn net.Conn) *connection {
	return &connection{server: s, conn: conn, lines: strictjson.NewLines(conn), callbacks: map[int64]chan request{}}
}

// serve answers operations in the order in which they arrive. Reading goes on
// meanwhile, since an operation may wait for the reply to a callback.
func (c *connection) serve(ctx context.Context) {
	defer c.conn.Close()
	defer context.AfterFunc(ctx, func() { c.conn.Close() })()
	operations := make(chan request, maxWaiting)
	var unreadable error
	go func() {
		defer close(operations)
		unreadable = c.read(operations)
	}()
	for operation := range operations {
		c.answer(operation)
	}
	if !errors.Is(unreadable, io.EOF) {
		c.send(response[any]{Error: toWire(unreadable)})
	}
	if c.session != nil {
		c.session.Close()
	}
}

// maxWaiting bounds the operations that one client can queue.
const maxWaiting = 256

func (c *connection) read(operations chan<- request) error {
	for {
		line, err := c.lines.Next()
		if err != nil {
			return err
		}
		var r request
		blank := len(bytes.TrimSpace(line)) == 0
		end := bulk.Begin(len(line))
		err = strictjson.Unmarshal(line, &r)
		end()
		switch {
		case blank:
		case err != nil:
			// The id comes first, so it is usually known even so.
			c.send(response[any]{ID: r.ID, Error: toWire(fmt.Errorf("the request is not readable: %w", err))})
		case r.Callback != 0:
			c.deliver(r)
		default:
			operations <- r
		}
	}
}

func (c *connection) answer(r request) {
	reply := response[any]{ID: r.ID}
	op := r.Op
	size := len(r.Params)
	defer bulk.Begin(size)()
	result, err := c.perform(op, r.Params)
	if err != nil {
		reply.Error = toWire(err)
	} else {
		reply.Result = result
	}
	if c.session != nil && op != "ping" {
		if brief := c.session.Brief(); !reflect.DeepEqual(brief, c.brief) {
			c.brief = brief
			reply.Brief = &brief
		}
	}
	c.sendAbout(size, reply)
	if errors.Is(err, errRestart) {
		c.server.stop()
	}
}

// perform turns a panic into a refusal, so that one bad call does not take the
// other sessions' daemon with it.
func (c *connection) perform(op string, params jsontext.Value) (result any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = hint.Errorf("internal error (%T) in %s", cause, op).With("this is a bug in Picket; please report it")
		}
	}()
	return c.dispatch(op, params)
}

func (c *connection) send(reply response[any]) { c.sendAbout(0, reply) }

// sendAbout sends a reply that may be as large as its request, of that size.
func (c *connection) sendAbout(size int, reply response[any]) {
	line, err := strictjson.MarshalLine(reply, size)
	if err == nil {
		c.writing.Lock()
		defer c.writing.Unlock()
		if err = c.conn.SetWriteDeadline(time.Now().Add(writeTimeout)); err == nil {
			_, err = c.conn.Write(line)
		}
	}
	if err != nil {
		c.conn.Close() // the client takes no answer as a no
	}
}

// evaluate calls a pack's function in the client.
func (c *connection) evaluate(function policy.Function) (any, error) {
	replies := make(chan request, 1)
	c.mu.Lock()
	c.lastCallback++
	id := c.lastCallback
	c.callbacks[id] = replies
	c.mu.Unlock()
	defer c.deliver(request{Callback: id})

	go c.send(response[any]{Callback: id, Function: &function})
	select {
	case reply := <-replies:
		if reply.Thrown != "" {
			return nil, errors.New(reply.Thrown)
		}
		return reply.Value, nil
	case <-time.After(callbackTimeout):
		return nil, fmt.Errorf("%s did not return in time", function.Name)
	}
}

// deliver ends a callback; a second reply to it is dropped.
func (c *connection) deliver(reply request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if replies, waiting := c.callbacks[reply.Callback]; waiting {
		delete(c.callbacks, reply.Callback)
		replies <- reply
	}
}
