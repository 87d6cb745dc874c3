package runner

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

// forge holds the bare repositories own.git, other.git and public.git, and serves them on loopback.
type forge struct {
	*rig
	root  string
	token string

	mutex    sync.Mutex
	loggedIn []string // the paths of the requests that carried a login
}

func (r *rig) newForge() *forge {
	f := &forge{rig: r, root: r.TempDir(), token: rand.Text()}
	for _, name := range []string{"own.git", "other.git", "public.git"} {
		f.git(".", "init", "-q", "--bare", "--initial-branch=main", name)
		f.git(name, "config", "http.receivepack", "true")
	}
	return f
}

func (f *forge) git(repository string, args ...string) string {
	f.Helper()
	command := exec.Command("git", args...)
	command.Dir = filepath.Join(f.root, repository)
	command.Env = []string{"PATH=" + systemPath}
	out, err := command.CombinedOutput()
	if err != nil {
		f.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// subjects lists a repository's refs, each with the subject of its commit.
func (f *forge) subjects(repository string) string {
	return f.git(repository, "for-each-ref", "--format=%(refname:short)=%(subject)")
}

func (f *forge) wantRefs(repository string, want ...string) {
	f.Helper()
	if got := f.subjects(repository); got != strings.Join(want, "\n") {
		f.Errorf("%s holds\n%s\nwant %q", repository, got, want)
	}
}

// serveHTTPS returns the server's address, and stores its login and certificate for the rig's user.
func (f *forge) serveHTTPS() string {
	server := httptest.NewTLSServer(f)
	f.Cleanup(server.Close)
	f.write("~/forge.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	address, err := url.Parse(server.URL)
	f.must(err)
	address.User = url.UserPassword("dev", f.token)
	f.outside(`git config --global credential.helper store; git config --global http.sslCAInfo ~/forge.pem
		echo ` + address.String() + ` >> ~/.git-credentials`)
	return server.URL
}

func (f *forge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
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
	if password != f.token && !isPublic {
		w.Header().Set("WWW-Authenticate", `Basic realm="forge"`)
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	body, _ := io.ReadAll(r.Body) // CGI takes no chunks
	r.Body = io.NopCloser(bytes.NewReader(body))
	r.ContentLength = int64(len(body))
	r.TransferEncoding = nil
	git, _ := exec.LookPath("git")
	env := []string{"GIT_PROJECT_ROOT=" + f.root, "GIT_HTTP_EXPORT_ALL=1"}
	(&cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: env, Stderr: io.Discard}).ServeHTTP(w, r)
}

func (f *forge) wantNoLoginAt(prefix string) {
	f.Helper()
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, path := range f.loggedIn {
		if strings.HasPrefix(path, prefix) {
			f.Errorf("the login was sent to %s", path)
		}
	}
}

// serveSSH returns the start of the repositories' addresses. The real sshd takes each connection.
func (f *forge) serveSSH() string {
	const sshd = "/usr/sbin/sshd"
	if _, err := os.Stat(sshd); err != nil {
		f.lacks(err.Error())
	}
	if _, err := os.Stat("/run/sshd"); err != nil && os.Geteuid() == 0 {
		f.lacks(err.Error())
	}
	hostKey := filepath.Join(f.root, "host_key")
	f.must(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", hostKey).Run())
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	f.must(err)
	f.Cleanup(func() { listener.Close() })
	options := []string{
		"-i", "-f", os.DevNull, "-h", hostKey, "-o", "StrictModes=no", "-o", "AcceptEnv=GIT_PROTOCOL",
		"-o", "AuthorizedKeysFile=" + f.path("~/.ssh/id_ed25519.pub"), "-o", "SetEnv=HOME=" + f.root,
	}
	go func() {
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
	}()
	account, err := user.Current()
	f.must(err)
	// ssh finds its files by the account's home, not by HOME.
	f.write("~/.ssh/config", fmt.Sprintf("Host forge\nHostName 127.0.0.1\nPort %d\nUser %s\nIdentityFile %s\n"+
		"UserKnownHostsFile %s\nStrictHostKeyChecking accept-new\n", listener.Addr().(*net.TCPAddr).Port,
		account.Username, f.path("~/.ssh/id_ed25519"), f.path("~/.ssh/known_hosts")))
	f.outside(`ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519
		git config --global core.sshCommand 'ssh -F ~/.ssh/config'`)
	return "forge:" + f.root
}

// eachTransport runs a test whose project has own.git as its origin, with main pushed.
func eachTransport(t *testing.T, test func(f *forge, base string)) {
	transports := map[string]func(*forge) string{"https": (*forge).serveHTTPS, "ssh": (*forge).serveSSH}
	for name, serve := range transports {
		t.Run(name, func(t *testing.T) {
			each(t, fullBackends, func(r *rig) {
				f := r.newForge()
				base := serve(f)
				r.outside("git remote add origin " + base + "/own.git; git push -qu origin main")
				test(f, base)
			})
		})
	}
}

// refuses shows that a confined script fails, and says why.
func (r *rig) refuses(script string, wants ...string) {
	r.Helper()
	output, status := r.run(r.confined("workspace", script)...)
	if status == 0 {
		r.Errorf("%s succeeded:\n%s", script, output)
	}
	r.wantIn(output, wants...)
}
