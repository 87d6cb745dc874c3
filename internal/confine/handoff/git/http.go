package git

import (
	"cmp"
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/jdx/go-netrc"
	"golang.org/x/net/http/httpproxy"

	"picket/internal/confine/gitrepo"
	"picket/internal/confine/handoff"
	"picket/internal/confine/handoff/git/forward"
	"picket/internal/confine/handoff/git/wire"
)

// What a request for a route is told.
const (
	routeOwn    = "own"    // through the forwarder
	routeOpen   = "open"   // through it only for a login or a push
	routeClosed = "closed" // the same, but the command may be unable to get there by itself
)

func httpDestination(address *url.URL, pushes bool) destination {
	shown := *address
	shown.User = nil
	return destination{address: shown.String(), pushes: pushes, is: func(other string) bool {
		known, ok := parseHTTP(other)
		return ok && servesSameRepository(known, address)
	}}
}

func (r *request) route(address string) (handoff.Reply, error) {
	if err := r.loadSettings(); err != nil {
		return handoff.Reply{}, err
	}
	route := routeOpen
	if r.Command.Profile.Closed {
		route = routeClosed
	}
	if parsed, ok := parseHTTP(address); ok {
		if _, isOwn := httpDestination(parsed, false).among(r.settings.remotes(false)); isOwn {
			route = routeOwn
		}
	}
	return handoff.Reply{Data: []string{route}}, nil
}

func (r *request) serveHTTP(args []string) (handoff.Reply, error) {
	address, ok := parseHTTP(args[0])
	if !ok || len(args) != 2 {
		return handoff.Reply{}, errMalformed
	}
	var pushedTo remote
	var failure error
	var mutex sync.Mutex // guards failure
	pushes := r.newPushCheck()
	forwarder := &forward.Forwarder{
		URL: address,
		Key: args[1],
		Open: func(address *url.URL, isPush bool) (*forward.Access, error) {
			to, err := r.reach(httpDestination(address, isPush))
			if err != nil {
				return nil, err
			}
			if isPush {
				pushedTo = to
			}
			return r.httpAccess(address)
		},
		CheckPush: func(updates []wire.Update) error { return pushes.check(pushedTo, updates) },
		Tell: func(err error) {
			mutex.Lock()
			defer mutex.Unlock()
			failure = cmp.Or(failure, err)
		},
	}
	err := r.serveUntilEnd(forwarder)
	mutex.Lock()
	defer mutex.Unlock()
	return handoff.Reply{}, cmp.Or(err, failure)
}

// serveUntilEnd serves a socket on which the shim listens, in whichever network that is, until the shim's output ends.
func (r *request) serveUntilEnd(handler http.Handler) error {
	listener, err := net.FileListener(r.file(stdin))
	if err != nil {
		return err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	defer server.Close()
	go func() { _ = server.Serve(listener) }()
	r.waitForEnd(r.file(stdout))
	return nil
}

func (r *request) waitForEnd(pipe *os.File) {
	ctx, ended := context.WithCancel(r.Context)
	go func() {
		_, _ = io.Copy(io.Discard, pipe)
		ended()
	}()
	<-ctx.Done()
}

// httpAccess follows the user's http.* settings for an address, and the variables that override them.
func (r *request) httpAccess(address *url.URL) (*forward.Access, error) {
	shown := *address
	if address.User != nil {
		shown.User = url.User(address.User.Username())
	}
	command, err := r.gitWithSettings("config", "-z", "--get-urlmatch", "http", shown.String())
	if err != nil {
		return nil, err
	}
	list, _ := output(command) // it fails if there are none
	matched := parseSettings(list)
	path := func(variable, key string) string { return r.expandHome(cmp.Or(r.Env[variable], matched.last(key))) }
	variable := func(name string) string { return cmp.Or(r.Env[name], r.Env[strings.ToUpper(name)]) }
	verifies := cmp.Or(matched.last("http.sslverify"), "true")
	access := &forward.Access{
		Login:     func() (*forward.Login, error) { return r.findLogin(address) },
		CAFile:    path("GIT_SSL_CAINFO", "http.sslcainfo"),
		CertFile:  path("GIT_SSL_CERT", "http.sslcert"),
		KeyFile:   path("GIT_SSL_KEY", "http.sslkey"),
		TrustsAll: r.Env["GIT_SSL_NO_VERIFY"] != "" || gitrepo.IsFalse(verifies),
		Proxy: httpproxy.Config{
			HTTPProxy:  cmp.Or(matched.last("http.proxy"), r.Env["http_proxy"], variable("all_proxy")),
			HTTPSProxy: cmp.Or(matched.last("http.proxy"), variable("https_proxy"), variable("all_proxy")),
			NoProxy:    variable("no_proxy"),
		},
	}
	if header := matched.last("http.extraheader"); header != "" {
		access.Headers = []string{header}
	}
	return access, nil
}

// findLogin looks where git does: in the address, in netrc, and then in the credential helpers.
func (r *request) findLogin(address *url.URL) (*forward.Login, error) {
	if password, ok := address.User.Password(); ok {
		return &forward.Login{User: address.User.Username(), Password: password}, nil
	}
	helpers := []string{r.Env["GIT_ASKPASS"], r.Env["SSH_ASKPASS"]}
	for _, s := range r.settings {
		if s.kind() == "credential.helper" || s.key == "core.askpass" {
			helpers = append(helpers, s.value)
		}
	}
	if err := r.checkHelpers(helpers...); err != nil {
		return nil, err
	}
	if login := r.netrcLogin(address); login != nil {
		return login, nil
	}
	if text := address.User.Username() + address.Host + address.Path; strings.ContainsAny(text, "\r\n\x00") {
		return nil, errMalformed // a helper would read the rest as a line of its own, naming another host
	}
	filled, err := r.askHelpers(address)
	if err != nil {
		return loginInAddress(address), nil //nolint:nilerr // no helper has one
	}
	login := &forward.Login{}
	for line := range strings.SplitSeq(filled, "\n") {
		switch name, value, _ := strings.Cut(line, "="); name {
		case "username":
			login.User = value
		case "password":
			login.Password = value
		}
	}
	return login, nil
}

// loginInAddress is for a token that stands in the place of the user's name.
func loginInAddress(address *url.URL) *forward.Login {
	if address.User == nil {
		return nil
	}
	return &forward.Login{User: address.User.Username()}
}

func (r *request) netrcLogin(address *url.URL) *forward.Login {
	file, err := netrc.Parse(filepath.Join(r.Command.Profile.Home, ".netrc"))
	if err != nil {
		return nil
	}
	machine := cmp.Or(file.Machine(address.Hostname()), file.Machine("default"))
	if machine == nil || address.User != nil && address.User.Username() != machine.Get("login") {
		return nil
	}
	return &forward.Login{User: machine.Get("login"), Password: machine.Get("password")}
}

// askHelpers never tells them how the login fared. The store would then rename a new
// file over its old one, which takes the cover off it in every running sandbox.
func (r *request) askHelpers(address *url.URL) (string, error) {
	command, err := r.gitWithSettings("credential", "fill")
	if err != nil {
		return "", err
	}
	command.Stdin = strings.NewReader("url=" + address.String() + "\n")
	return output(command)
}
