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
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, bin: findPrograms(t), Password: rand.Text()}
	var err error
	s.dir, err = os.MkdirTemp("", "pgtest-") // the test's own folder is closed to other users
	s.must(err)
	t.Cleanup(func() {
		s.Stop()
		os.RemoveAll(s.dir)
	})
	passwordFile := filepath.Join(s.dir, "password")
	s.must(os.WriteFile(passwordFile, []byte(s.Password), 0o644))
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		s.must(err)
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		s.must(os.Chown(s.dir, uid, gid))
		s.must(os.Chown(passwordFile, uid, gid))
	}
	initdb := s.command("initdb", "--username=picket", "--auth=scram-sha-256", "--pwfile=password",
		"--encoding=UTF8", "--no-locale", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	s.port = porttest.Reserve(t).Port
	s.Resume()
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
	if err != nil && os.Getenv("CI") != "" {
		t.Fatalf("%v; install postgresql", err)
	} else if err != nil {
		t.Skipf("%v; install postgresql", err)
	}
	return filepath.Dir(initdb)
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(s.bin, program), args...)
	command.Dir = s.dir
	command.Env = []string{"PGDATA=" + filepath.Join(s.dir, "data"), "LC_ALL=C"}
	command.SysProcAttr = &syscall.SysProcAttr{Credential: s.owner}
	return command
}

func (s *Server) url() string {
	return fmt.Sprintf("postgres://picket:%s@127.0.0.1:%d/postgres?sslmode=disable", s.Password, s.port)
}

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
	command := s.command("postgres", "-h", "127.0.0.1", "-p", port, "-k", "", "-F", "-c", "shared_buffers=16MB")
	command.Stderr = &log
	s.must(command.Start())
	s.running = command
	for deadline := time.Now().Add(time.Minute); Exec(s.url(), "SELECT 1") != nil; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Stop()
			s.t.Fatalf("PostgreSQL does not answer:\n%s", &log)
		}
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
