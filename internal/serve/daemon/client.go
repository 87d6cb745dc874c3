package daemon

import (
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/base/strictjson"
)

// Client is one connection to the daemon, for one operation at a time.
type Client struct {
	Binary   string // the one that this client named in its hello
	Hello    Hello
	Timeout  time.Duration // for each operation
	Notices  []string      // those that have come with the answers so far
	Warnings []string      // those that hold now

	conn   net.Conn
	lines  *strictjson.Lines
	lastID int64
}

const (
	defaultTimeout = 10 * time.Second
	maxRestarts    = 3
)

// Connect reaches the user's daemon, starting it if need be.
func Connect(dirs home.Dirs) (client *Client, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	for range maxRestarts {
		if client, err = greet(dirs, self); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
		if err := Start(dirs); err != nil {
			return nil, err
		}
	}
	return client, err
}

// ConnectIfRunning reaches the user's daemon, and starts none.
func ConnectIfRunning(dirs home.Dirs) (*Client, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return greet(dirs, self)
}

func greet(dirs home.Dirs, binary string) (*Client, error) {
	conn, err := dial(dirs)
	if err != nil {
		return nil, err
	}
	client := &Client{Binary: binary, Timeout: defaultTimeout, conn: conn, lines: strictjson.NewLines(conn)}
	if err := client.Do("hello", helloParams{Protocol, binary}, &client.Hello); err != nil {
		conn.Close()
		return nil, err
	}
	return client, nil
}

func dial(dirs home.Dirs) (conn net.Conn, err error) {
	err = withAddress(dirs, func(address string) (err error) {
		conn, err = net.DialTimeout("unix", address, defaultTimeout)
		return err
	})
	return conn, err
}

// Close ends the connection, and with it the client's hold on its session.
func (c *Client) Close() error { return c.conn.Close() }

// Do performs one operation. result may be nil.
func (c *Client) Do(op string, params, result any) error {
	encoded, err := strictjson.Marshal(params)
	if err != nil {
		return err
	}
	c.lastID++
	line, err := c.exchange(request{ID: c.lastID, Op: op, Params: encoded})
	if err != nil {
		return hint.Errorf("the daemon did not answer: %w", err).With("run `picket stop`; it starts again when needed")
	}
	var reply response[jsontext.Value]
	err = strictjson.Unmarshal(line, &reply)
	if reply.Brief != nil {
		c.Notices = append(c.Notices, reply.Brief.Notices...)
		c.Warnings = reply.Brief.Warnings
	}
	switch {
	case err != nil:
		return fmt.Errorf("the daemon's answer is not readable: %w", err)
	case reply.Error != nil:
		return reply.Error.err()
	case reply.ID != c.lastID:
		return errors.New("the daemon answered another request")
	case result == nil || len(reply.Result) == 0:
		return nil
	}
	return strictjson.Unmarshal(reply.Result, result)
}

func (c *Client) exchange(r request) ([]byte, error) {
	line, err := strictjson.Marshal(r)
	if err != nil {
		return nil, err
	}
	if err := c.conn.SetDeadline(time.Now().Add(c.Timeout)); err != nil {
		return nil, err
	}
	if _, err := c.conn.Write(append(line, '\n')); err != nil {
		return nil, err
	}
	return c.lines.Next()
}
