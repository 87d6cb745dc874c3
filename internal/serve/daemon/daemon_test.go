package daemon_test

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"picket/internal/base/home"
	"picket/internal/serve/daemon"
)

// These tests serve in their own process, where the lock excludes nobody. The
// scripts in internal/cli start, stop and race real daemons.

const patience = time.Minute

// served is a daemon that runs in the test.
type served struct {
	*testing.T
	dirs  home.Dirs
	ended chan struct{}
}

func serve(t *testing.T, folder string, idle time.Duration) served {
	t.Helper()
	t.Parallel()
	root, err := os.MkdirTemp("", "") // t.TempDir is too long for a socket on macOS
	if err != nil {
		t.Fatal(err)
	}
	state := filepath.Join(root, folder)
	s := served{t, home.Dirs{User: root, Config: state, State: state}, make(chan struct{})}
	ctx, stop := context.WithCancel(context.Background())
	ready := make(chan struct{})
	go func() {
		defer close(s.ended)
		if err := daemon.Serve(ctx, daemon.Config{
			Dirs:    s.dirs,
			Version: "test",
			Idle:    idle,
			Ready:   func() { close(ready) },
		}); err != nil {
			t.Error(err)
		}
	}()
	t.Cleanup(func() {
		stop()
		<-s.ended
		os.RemoveAll(root)
	})
	select {
	case <-ready:
	case <-s.ended:
	}
	return s
}

func (s served) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s served) waitForEnd() {
	s.Helper()
	select {
	case <-s.ended:
	case <-time.After(patience):
		s.Fatal("the daemon is still running")
	}
}

// connect returns a function that sends a line, and checks the next one it gets.
func (s served) connect() func(line string, wants ...string) {
	s.Helper()
	conn, err := net.Dial("unix", s.dirs.Socket())
	s.must(err)
	s.Cleanup(func() { conn.Close() })
	s.must(conn.SetDeadline(time.Now().Add(patience)))
	replies := bufio.NewReader(conn)
	return func(line string, wants ...string) {
		s.Helper()
		_, err := fmt.Fprintln(conn, line)
		s.must(err)
		got, err := replies.ReadString('\n')
		s.must(err)
		for _, want := range wants {
			if !strings.Contains(got, want) {
				s.Errorf("%.200s\ngot %s, want it to contain %s", line, got, want)
			}
		}
	}
}

const hello = `{"id":1,"op":"hello","params":{"protocol":1}}`

func (s served) open(packs string) string {
	return fmt.Sprintf(`{"id":2,"op":"open","params":{"agent":"pi","session":"s","cwd":%q,"packs":[%s]}}`,
		s.dirs.User, packs)
}

func TestEveryLineIsAnswered(t *testing.T) {
	s := serve(t, "state", 0)
	send := s.connect()
	const call = `{"id":3,"op":"call","params":{"tool":{"name":"look"},"input":{}}}`
	send(`{"id":9,"op":"ping","params":["é"]}`, `{"id":9,"result":["é"]}`)
	send(call, `"id":3`, "before hello")
	send(`{"id":1,"op":"hello","params":{"protocol":999}}`, "protocol 999", "upgrade Picket")
	send(hello, `"protocol":1`, `"version":"test"`, fmt.Sprintf(`"pid":%d`, os.Getpid()))
	send(call, "before open")
	send(s.open(""), `"id":2`, `"footer"`)
	send(s.open(""), "already has a session")
	send(`{"id":4,"op":"dance"}`, `"id":4`, "unknown operation")
	send(`not json`, "not readable")
	send(`{"id":5,"op":"call","params":{"tool":{"name":"look"},"input":{"a":1,"a":2}}}`, `"id":5`, "duplicate")
	send(`{"id":6,"op":"call","params":{"tool":7}}`, `"id":6`, "not readable")
	send(`{"id":7,"op":"call","params":{"input":`+strings.Repeat("[",
		300)+strings.Repeat("]", 300)+`}}`, "limit of 200")
	send("\r\n"+call+"\r", `"id":3`, `"outcome":"run"`)
}

func TestPackFunctionsAreCalledInTheClient(t *testing.T) {
	s := serve(t, "state", 0)
	send := s.connect()
	send(hello)
	send(s.open(`{"id":"p","key":"k","rules":[{"tool":"deploy","verdict":"never","when":true}]}`), `"result"`)
	for i, test := range []struct{ reply, outcome string }{
		{`"value":false`, "run"},
		{`"value":true`, "block"},
		{`"value":0`, "block"},
		{`"thrown":"oops"`, "block"},
	} {
		send(`{"id":3,"op":"call","params":{"tool":{"name":"deploy"},"input":{"to":"test"}}}`,
			`"name":"when"`, `"pack":"k"`, `"args":{"to":"test"}`)
		send(fmt.Sprintf(`{"callback":%d,%s}`, i+1, test.reply), `"outcome":"`+test.outcome+`"`)
	}
	send(`{"id":3,"op":"call","params":{"tool":{"name":"deploy"},"input":{}}}`, `"callback"`)
	send(`{"callback":999,"value":false}`, `"outcome":"block"`) // once the real one has timed out
}

func TestSocketIsPrivate(t *testing.T) {
	s := serve(t, "state", 0)
	for _, path := range []string{s.dirs.State, s.dirs.Socket()} {
		info, err := os.Stat(path)
		s.must(err)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s: got mode %v, want it private", path, info.Mode())
		}
	}
}

func TestLongSocketPath(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can shorten the path")
	}
	s := serve(t, strings.Repeat("long", 40), 0)
	client, err := daemon.Connect(s.dirs)
	s.must(err)
	defer client.Close()
	var echo string
	s.must(client.Do("ping", "there", &echo))
	if echo != "there" || client.Hello.Version != "test" {
		t.Errorf("got %q from %+v", echo, client.Hello)
	}
}

func TestLeavesWhenIdle(t *testing.T) { serve(t, "state", 10*time.Millisecond).waitForEnd() }

func TestLeavesWhenItsSocketIsRemoved(t *testing.T) {
	s := serve(t, "state", 0)
	s.must(os.Remove(s.dirs.Socket()))
	s.waitForEnd()
}

func TestGivesWayOnlyToANewerBinary(t *testing.T) {
	s := serve(t, "state", 0)
	binary := filepath.Join(s.dirs.User, "picket")
	s.must(os.WriteFile(binary, nil, 0o600))
	greeting := fmt.Sprintf(`{"id":1,"op":"hello","params":{"protocol":1,"binary":%q}}`, binary)

	s.must(os.Chtimes(binary, time.Time{}, time.Unix(1, 0)))
	s.connect()(greeting, `"pid"`)
	s.must(os.Chtimes(binary, time.Time{}, time.Now().Add(time.Minute)))
	s.connect()(greeting, `"code":"restart"`)
	s.waitForEnd()
}
