package downloads

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"picket/internal/confine/hosts"
	"picket/internal/confine/hosts/known"
	"picket/internal/confine/plan"
	"picket/internal/confine/profile"
	"picket/internal/testkit/mirrortest"
)

type texts = map[string]string

// rig is a command's proxy, between a client and a network in which every name is the test's.
type rig struct {
	t       *testing.T
	mux     *http.ServeMux
	network *mirrortest.Network
	command *plan.Command
	session Session
	proxy   *Proxy
	client  *http.Client
	served  sync.WaitGroup

	mutex     sync.Mutex
	allows    bool // the person's answer
	questions []hosts.Connection
	arrived   []*http.Request
}

func newRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{t: t, mux: http.NewServeMux()}
	r.network = mirrortest.Serve(t, http.HandlerFunc(r.answer))
	home, err := filepath.EvalSymlinks(t.TempDir())
	r.must(err)
	r.command = &plan.Command{
		Dir: home + "/project",
		Profile: profile.Profile{
			Home: home, Project: home + "/project", IndexDir: t.TempDir(), Filter: &profile.Filter{},
		},
		Env: texts{"all_proxy": r.network.Proxy, "SSL_CERT_FILE": home + "/root.pem"},
	}
	r.write("root.pem", r.network.Root)
	r.write("project/README", "")
	t.Cleanup(r.session.Close)
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) write(path, text string) {
	r.t.Helper()
	path = filepath.Join(r.command.Profile.Home, path)
	r.must(os.MkdirAll(filepath.Dir(path), 0o700))
	r.must(os.WriteFile(path, []byte(text), 0o600))
}

// answer echoes the body of a request for which the test has no handler.
func (r *rig) answer(out http.ResponseWriter, request *http.Request) {
	r.mutex.Lock()
	r.arrived = append(r.arrived, request)
	r.mutex.Unlock()
	if handler, pattern := r.mux.Handler(request); pattern != "" {
		handler.ServeHTTP(out, request)
		return
	}
	body, _ := io.ReadAll(request.Body)
	_, _ = out.Write(body)
}

func (r *rig) page(pattern, text string) {
	r.mux.HandleFunc(pattern, func(out http.ResponseWriter, _ *http.Request) { fmt.Fprint(out, text) })
}

func (r *rig) knows(host string) bool {
	return known.For(&r.command.Profile, r.command.Env).Has(host, 0)
}

// judge answers as the guard does: what is known may be downloaded from, and the rest is the person's to allow.
func (r *rig) judge(_ context.Context, to hosts.Connection) (hosts.Grant, error) {
	if to.Upload == "" && (to.Via != "" || r.knows(to.Host)) {
		return hosts.Grant{Reach: hosts.Downloads}, nil
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.questions = append(r.questions, to)
	if !r.allows {
		return hosts.Grant{}, errors.New("declined")
	}
	return hosts.Grant{Reach: hosts.Everything}, nil
}

// start begins a command, whose client trusts what its SSL_CERT_FILE holds.
func (r *rig) start(env texts) *plan.Command {
	r.t.Helper()
	for name, value := range env {
		r.command.Env[name] = value
	}
	equipped, proxy, err := r.session.Equip(r.command, hosts.NewRoute(r.command.Profile.Filter, r.command.Env))
	r.must(err)
	r.proxy = proxy
	r.t.Cleanup(proxy.Close)
	bundle, err := os.ReadFile(equipped.Provided["SSL_CERT_FILE"])
	r.must(err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	r.client = &http.Client{
		Transport: &http.Transport{
			DialContext: r.dial, TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return equipped
}

func (r *rig) dial(_ context.Context, _, address string) (net.Conn, error) {
	host, portText, _ := net.SplitHostPort(address)
	port, _ := strconv.Atoi(portText)
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.MustParseAddrPort("127.0.0.1:0")))
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return nil, err
	}
	server, err := listener.Accept()
	if err != nil {
		return nil, err
	}
	proxy := r.proxy
	to := hosts.Connection{Host: known.HostName(host), Port: port}
	r.served.Go(func() { proxy.Serve(r.t.Context(), server, to, r.judge) })
	return client, nil
}

// outcome is what came of a request.
type outcome struct {
	status    int
	text      string // the headers and the body
	questions []hosts.Connection
	arrived   []*http.Request
}

// send takes "METHOD URL", and headers as "Name: value".
func (r *rig) send(line, body string, headers ...string) outcome {
	r.t.Helper()
	method, address, _ := strings.Cut(line, " ")
	request, err := http.NewRequest(method, address, strings.NewReader(body))
	r.must(err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	response, err := r.client.Do(request)
	r.must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	r.must(err)
	result := r.take()
	result.status = response.StatusCode
	result.text = fmt.Sprint(response.Header, string(text))
	return result
}

func (r *rig) take() outcome {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	result := outcome{questions: r.questions, arrived: r.arrived}
	r.questions = nil
	r.arrived = nil
	return result
}

// passes returns the request as it arrived, and what came back.
func (r *rig) passes(line, body string, headers ...string) (*http.Request, string) {
	r.t.Helper()
	result := r.send(line, body, headers...)
	if result.status != http.StatusOK || result.questions != nil || result.arrived == nil {
		r.t.Fatalf("%s does not pass: %+v", line, result)
	}
	return result.arrived[len(result.arrived)-1], result.text
}

// asks checks that nothing arrives when the person declines a question that holds the topic.
func (r *rig) asks(topic, line, body string, headers ...string) outcome {
	r.t.Helper()
	result := r.send(line, body, headers...)
	isAbout := func(to hosts.Connection) bool { return strings.Contains(to.Host+" "+to.Upload, topic) }
	isRefused := result.status == http.StatusForbidden && strings.Contains(result.text, "declined")
	if !isRefused || result.arrived != nil || !slices.ContainsFunc(result.questions, isAbout) {
		r.t.Errorf("%.100s does not ask about %q: %+v", line, topic, result)
	}
	return result
}
