// Package pgtest runs a real PostgreSQL for a test. Start with [Start]. The
// server listens on loopback only, wants a password made for the run, and is
// gone with its files when the test ends.
package pgtest

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"picket/internal/testkit/certtest"
	"picket/internal/testkit/porttest"
)

// Server is one PostgreSQL cluster.
type Server struct {
	Password string

	t       testing.TB
	bin     string
	dir     string
	port    int
	owner   *syscall.Credential // PostgreSQL refuses to run as root
	running *exec.Cmd
}

// Start skips the test if PostgreSQL is not installed, or fails it if CI is set.
// Only for a benchmark does the server wait for the disk.
func Start(t testing.TB) *Server {
	t.Helper()
	s := newServer(t, rand.Text())
	s.write("password", s.Password)
	s.run(s.command("initdb", "--username=picket", "--auth=scram-sha-256", "--pwfile=password",
		"--encoding=UTF8", "--no-locale", "--no-sync"))
	certificate, key := certtest.New(t, false)
	s.write("data/server.crt", certificate)
	s.write("data/server.key", key)
	s.Resume()
	return s
}

func newServer(t testing.TB, password string) *Server {
	t.Helper()
	s := &Server{t: t, bin: findPrograms(t), Password: password, port: porttest.Reserve(t).Port}
	var err error
	s.dir, err = os.MkdirTemp("", "pgtest-") // the test's own folder is closed to other users
	s.must(err)
	t.Cleanup(func() {
		s.Stop()
		os.RemoveAll(s.dir)
	})
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		s.must(err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		s.must(os.Chown(s.dir, uid, gid))
	}
	return s
}

// findPrograms looks where Debian puts them, then on PATH, as for conda-forge.
func findPrograms(t testing.TB) string {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) > 0 {
		return filepath.Dir(found[len(found)-1])
	}
	initdb, err := exec.LookPath("initdb")
	need(t, "postgresql", err)
	return filepath.Dir(initdb)
}

func need(t testing.TB, program string, missing error) {
	t.Helper()
	if missing != nil && os.Getenv("CI") != "" {
		t.Fatalf("%v; install %s", missing, program)
	} else if missing != nil {
		t.Skipf("%v; install %s", missing, program)
	}
}

// write makes a file that only the server can read.
func (s *Server) write(name, text string) {
	s.t.Helper()
	path := filepath.Join(s.dir, name)
	s.must(os.WriteFile(path, []byte(text), 0o600))
	if s.owner != nil {
		s.must(os.Chown(path, int(s.owner.Uid), int(s.owner.Gid)))
	}
}

func (s *Server) run(command *exec.Cmd) {
	s.t.Helper()
	if output, err := command.CombinedOutput(); err != nil {
		s.t.Fatalf("%s: %v\n%s", command.Path, err, output)
	}
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	return s.commandAt(filepath.Join(s.bin, program), args...)
}

func (s *Server) commandAt(path string, args ...string) *exec.Cmd {
	command := exec.Command(path, args...)
	command.Dir = s.dir
	command.Env = []string{"PGDATA=" + filepath.Join(s.dir, "data"), "LC_ALL=C"}
	command.SysProcAttr = &syscall.SysProcAttr{Credential: s.owner}
	return command
}

func (s *Server) url() string {
	return fmt.Sprintf("postgres://picket:%s@%s/postgres?sslmode=disable", s.Password, s.address())
}

// CertFile holds the certificate with which the server offers TLS.
func (s *Server) CertFile() string { return filepath.Join(s.dir, "data", "server.crt") }

// NewSchema returns the URL of an empty place for one store.
func (s *Server) NewSchema() string {
	s.t.Helper()
	schema := "s" + strings.ToLower(rand.Text())
	s.must(Exec(s.url(), "CREATE SCHEMA "+schema))
	return s.url() + "&search_path=" + schema
}

// Exec runs statements on a connection of their own.
func Exec(url, statements string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statements)
	return err
}

// Resume starts the server after [Server.Stop], and waits until it answers.
func (s *Server) Resume() {
	s.t.Helper()
	var log strings.Builder
	port := strconv.Itoa(s.port)
	_, durable := s.t.(*testing.B)
	command := s.command("postgres", "-h", "127.0.0.1", "-p", port, "-k", "", "-l",
		"-c", "shared_buffers=16MB", "-c", "max_connections=300", "-c", fmt.Sprint("fsync=", durable))
	command.Stderr = &log
	s.must(command.Start())
	s.running = command
	s.await(s.url(), "SELECT 1", func() string {
		s.Stop()
		return log.String()
	})
}

// await waits until a statement succeeds. If it never does, log may say why.
func (s *Server) await(url, statement string, log func() string) {
	s.t.Helper()
	deadline := time.Now().Add(time.Minute)
	for err := Exec(url, statement); err != nil; err = Exec(url, statement) {
		if time.Now().After(deadline) {
			if log != nil {
				s.t.Log(log())
			}
			s.t.Fatalf("PostgreSQL does not answer: %v", err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// Stop ends the server and every connection to it.
func (s *Server) Stop() {
	if s.running != nil {
		_ = s.running.Process.Signal(os.Interrupt) // it may have ended already
		_ = s.running.Wait()
		s.running = nil
	}
}
