package pgtest

import (
	"fmt"
	"strconv"
	"strings"
)

// Standby starts a copy of the server that follows it.
func (s *Server) Standby() *Server {
	s.t.Helper()
	standby := newServer(s.t, s.Password)
	s.run(standby.command("pg_basebackup", "--dbname", s.url(), "--pgdata", "data", "--checkpoint=fast", "--no-sync"))
	standby.follow(s)
	return standby
}

// SwitchOverTo promotes a standby, and starts this server again as the standby of that one.
func (s *Server) SwitchOverTo(standby *Server) {
	s.t.Helper()
	s.Stop() // which first sends all that is committed
	standby.Promote()
	s.follow(standby)
}

// Promote makes a standby take writes.
func (s *Server) Promote() {
	s.t.Helper()
	s.must(Exec(s.url(), "SELECT pg_promote()"))
}

func (s *Server) follow(primary *Server) {
	s.t.Helper()
	s.write("data/standby.signal", "")
	s.write("data/postgresql.auto.conf", fmt.Sprintf("primary_conninfo = '%s'\n", primary.url()))
	s.Resume()
}

// RefuseWrites demotes the server as a cluster manager may, without ending any connection.
func (s *Server) RefuseWrites() {
	s.t.Helper()
	s.must(Exec(s.url(), "ALTER SYSTEM SET default_transaction_read_only = on"))
	s.must(Exec(s.url(), "SELECT pg_reload_conf()"))
	s.await(s.url(), "SELECT 1 / (current_setting('transaction_read_only') = 'on')::int", nil)
}

// AlsoAt returns one of the server's URLs with the other's address after its own.
func (s *Server) AlsoAt(url string, other *Server) string {
	return strings.Replace(url, s.address(), s.address()+","+other.address(), 1)
}

func (s *Server) address() string { return "127.0.0.1:" + strconv.Itoa(s.port) }
