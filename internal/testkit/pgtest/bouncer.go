package pgtest

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"

	"picket/internal/testkit/porttest"
)

// Two connections for all clients, handed out in turn, show up anything that is kept in one.
const bouncerSettings = `[databases]
postgres = host=127.0.0.1 port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users.txt
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
max_client_conn = 500
`

// Bouncer starts a PgBouncer in transaction mode. It returns what turns a URL of the server's into one through it.
func (s *Server) Bouncer() (through func(url string) string) {
	s.t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/pgbouncer")
	}
	need(s.t, "pgbouncer", err)
	port := porttest.Reserve(s.t).Port
	s.write("users.txt", fmt.Sprintf("%q %q\n", "picket", s.Password))
	s.write("pgbouncer.ini", fmt.Sprintf(bouncerSettings, s.port, port))
	var log strings.Builder
	bouncer := s.commandAt(program, "pgbouncer.ini")
	bouncer.Stderr = &log
	s.must(bouncer.Start())
	stop := func() string {
		_ = bouncer.Process.Kill() // it may have ended already
		_ = bouncer.Wait()
		return log.String()
	}
	s.t.Cleanup(func() { stop() })
	through = func(url string) string { return strings.Replace(url, s.address(), "127.0.0.1:"+strconv.Itoa(port), 1) }
	s.await(through(s.url()), "SELECT 1", stop)
	return through
}
