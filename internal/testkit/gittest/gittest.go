// Package gittest serves bare git repositories on loopback, through git's own HTTP back end and the real sshd.
package gittest

import (
	"bytes"
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// A Forge holds the bare repositories own.git, other.git and public.git. Only the last can be fetched without a login.
type Forge struct {
	Root  string
	Token string // the password of the user dev

	t        testing.TB
	mutex    sync.Mutex
	loggedIn []string // the paths of the requests that carried a login
}

// A Client is the user of a forge, who has a throw-away home.
type Client struct {
	Home string
	// Shell runs a script as that user.
	Shell func(script string) string
}

// New makes a forge whose repositories are empty.
func New(t testing.TB) *Forge {
	f := &Forge{t: t, Root: t.TempDir(), Token: rand.Text()}
	for _, name := range []string{"own.git", "other.git", "public.git"} {
		f.git(".", "init", "-q", "--bare", "--initial-branch=main", name)
		f.git(name, "config", "http.receivepack", "true")
	}
	return f
}

func (f *Forge) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *Forge) git(repository string, args ...string) string {
	f.t.Helper()
	command := exec.Command("git", args...)
	command.Dir = filepath.Join(f.Root, repository)
	command.Env = []string{"PATH=/usr/bin:/bin"}
	out, err := command.CombinedOutput()
	if err != nil {
		f.t.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// WantRefs checks a repository's refs, each given as NAME=SUBJECT.
func (f *Forge) WantRefs(repository string, want ...string) {
	f.t.Helper()
	got := f.git(repository, "for-each-ref", "--format=%(refname:short)=%(subject)")
	if got != strings.Join(want, "\n") {
		f.t.Errorf("%s holds\n%s\nwant %q", repository, got, want)
	}
}

// ServeHTTPS returns the server's address, and stores its login and certificate for the client.
func (f *Forge) ServeHTTPS(client Client) string {
	server := httptest.NewTLSServer(f)
	f.t.Cleanup(server.Close)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	address, err := url.Parse(server.URL)
	f.must(err)
	address.User = url.UserPassword("dev", f.Token)
	client.Shell(`git config --global credential.helper store; git config --global http.sslCAInfo ~/forge.pem
		echo '` + string(certificate) + `' > ~/forge.pem; echo ` + address.String() + ` >> ~/.git-credentials`)
	return server.URL
}

func (f *Forge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, password, hasLogin := r.BasicAuth()
	if hasLogin {
		f.mutex.Lock()
		f.loggedIn = append(f.loggedIn, r.URL.Path)
		f.mutex.Unlock()
	}
	if target, moved := strings.CutPrefix(r.URL.RequestURI(), "/moved/"); moved {
		http.Redirect(w, r, "/"+target, http.StatusMovedPermanently)
		return
	}
	isPublic := strings.HasPrefix(r.URL.Path, "/public.git/") && !strings.Contains(r.URL.String(), "receive-pack")
	if password != f.Token && !isPublic {
		w.Header().Set("WWW-Authenticate", `Basic realm="forge"`)
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	if strings.Contains(r.URL.Path, "/info/lfs/") {
		f.serveLFS(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body) // CGI takes no chunks
	r.Body = io.NopCloser(bytes.NewReader(body))
	r.ContentLength = int64(len(body))
	r.TransferEncoding = nil
	git, _ := exec.LookPath("git")
	env := []string{"GIT_PROJECT_ROOT=" + f.Root, "GIT_HTTP_EXPORT_ALL=1"}
	(&cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: env, Stderr: io.Discard}).ServeHTTP(w, r)
}

// WantNoLoginAt checks that no request for a path with the prefix carried a login.
func (f *Forge) WantNoLoginAt(prefix string) {
	f.t.Helper()
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, path := range f.loggedIn {
		if strings.HasPrefix(path, prefix) {
			f.t.Errorf("the login was sent to %s", path)
		}
	}
}

const sshd = "/usr/sbin/sshd"

func (f *Forge) needSSHD() {
	_, err := os.Stat(sshd)
	if err == nil && os.Geteuid() == 0 {
		_, err = os.Stat("/run/sshd")
	}
	if err != nil && os.Getenv("CI") == "" {
		f.t.Skip(err)
	}
	f.must(err)
}

// ServeSSH returns the start of the repositories' addresses, and gives the client a key for the host forge.
func (f *Forge) ServeSSH(client Client) string {
	f.needSSHD()
	hostKey := filepath.Join(f.Root, "host_key")
	f.must(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", hostKey).Run())
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	f.must(err)
	f.t.Cleanup(func() { listener.Close() })
	folder := filepath.Join(client.Home, ".ssh")
	go acceptSSH(listener, []string{
		"-i", "-f", os.DevNull, "-h", hostKey, "-o", "StrictModes=no", "-o", "AcceptEnv=GIT_PROTOCOL",
		"-o", "AuthorizedKeysFile=" + folder + "/id_ed25519.pub",
		"-o", "SetEnv=HOME=" + f.Root + " PATH=/usr/bin:/bin:" + f.Root,
	})
	account, err := user.Current()
	f.must(err)
	// ssh finds its files by the account's home, not by HOME.
	config := fmt.Sprintf("Host forge\nHostName 127.0.0.1\nPort %d\nUser %s\nIdentityFile %[3]s/id_ed25519\n"+
		"UserKnownHostsFile %[3]s/known_hosts\nStrictHostKeyChecking accept-new",
		listener.Addr().(*net.TCPAddr).Port, account.Username, folder)
	client.Shell(`mkdir -p ~/.ssh; echo '` + config + `' > ~/.ssh/config
		ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519
		git config --global core.sshCommand 'ssh -F ~/.ssh/config'`)
	return "forge:" + f.Root
}

// acceptSSH starts an sshd for each connection.
func acceptSSH(listener *net.TCPListener, options []string) {
	for conn, err := listener.AcceptTCP(); err == nil; conn, err = listener.AcceptTCP() {
		socket, _ := conn.File()
		conn.Close()
		command := exec.Command(sshd, options...)
		command.Stdin = socket
		command.Stdout = socket
		go func() {
			defer socket.Close()
			_ = command.Run()
		}()
	}
}
