package downloads

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"

	"picket/internal/base/lazy"
	"picket/internal/confine/hosts"
	"picket/internal/confine/hosts/known"
)

const maxRedirects = 10

var byteRange = lazy.NewRegexp(`^bytes=\d{0,12}-\d{0,12}$`)

func newTransport(config *tls.Config) *http.Transport {
	return &http.Transport{
		TLSClientConfig:     config,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     time.Minute,
		TLSHandshakeTimeout: time.Minute,
	}
}

// bufferPool spares each response a buffer of its own.
type bufferPool struct{ pool sync.Pool }

var buffers bufferPool

const bufferBytes = 64 << 10

func (b *bufferPool) Get() []byte {
	if buffer, ok := b.pool.Get().(*[bufferBytes]byte); ok {
		return buffer[:]
	}
	return make([]byte, bufferBytes)
}

func (b *bufferPool) Put(buffer []byte) { b.pool.Put((*[bufferBytes]byte)(buffer)) }

// exchange is one request on its way to the host.
type exchange struct {
	visit
	login known.Index
}

// refusal is the guard's, as against a failure on the way.
type refusal struct{ error }

func (v visit) forward(out http.ResponseWriter, r *http.Request, login known.Index) {
	if r.Header.Get("Upgrade") == "h2c" {
		r.Header.Del("Upgrade")
	}
	e := exchange{v, login}
	proxy := httputil.ReverseProxy{
		Rewrite:      func(request *httputil.ProxyRequest) { request.Out.URL.RawQuery = request.In.URL.RawQuery },
		Transport:    e,
		BufferPool:   &buffers,
		ErrorLog:     log.New(io.Discard, "", 0),
		ErrorHandler: e.fail,
	}
	proxy.ServeHTTP(out, r)
}

func (e exchange) fail(out http.ResponseWriter, r *http.Request, err error) {
	if errors.As(err, new(refusal)) {
		refuse(out, err)
		return
	}
	text := "The sandbox could not fetch from " + e.to.Host + ": " + masked(err.Error(), e.login.Secrets) + "."
	if errors.As(err, new(*tls.CertificateVerificationError)) {
		text += " If the user trusts its issuer, they can name that root in SSL_CERT_FILE and restart the agent."
	}
	if r.Context().Err() == nil {
		e.note(text)
	}
	http.Error(out, "Picket: "+text, http.StatusBadGateway)
}

// RoundTrip adds the login, follows an index's redirects, and learns from its answer.
func (e exchange) RoundTrip(request *http.Request) (*http.Response, error) {
	lesson := e.lessonIn(request)
	response, err := e.send(request, e.login, lesson)
	if err != nil {
		return nil, err
	}
	if login := e.netrcLoginFor(response); login.HasLogin() {
		response.Body.Close()
		if response, err = e.send(request, login, lesson); err != nil {
			return nil, err
		}
	}
	if e.learnRedirect(request, response) {
		return response, nil
	}
	if response, err = e.followRedirects(request, response); err != nil {
		return nil, err
	}
	if lesson != nil && response.StatusCode == http.StatusOK {
		lesson(peekBody(response))
	}
	return response, nil
}

func (v visit) send(original *http.Request, login known.Index, lesson lesson) (*http.Response, error) {
	request := original.Clone(original.Context())
	addLogin(request, login)
	isRead := lesson != nil || login.HasLogin()
	if isRead && strings.Contains(request.Header.Get("Accept-Encoding"), "gzip") {
		request.Header.Del("Accept-Encoding") // so the transport asks for gzip, and unpacks it
	} else if isRead || request.Header.Get("Accept-Encoding") == "" {
		request.Header.Set("Accept-Encoding", "identity")
	}
	if lesson != nil { // an answer that the client has cached would teach nothing
		request.Header.Del("If-None-Match")
		request.Header.Del("If-Modified-Since")
	}
	response, err := v.transport(v.way, request.URL).RoundTrip(request)
	if err == nil && login.HasLogin() {
		hideLogin(response, login)
	}
	return response, err
}

// netrcLoginFor is for a Python index that only the command names, as with pip's -i, once it has asked for a login.
func (e exchange) netrcLoginFor(response *http.Response) known.Index {
	request := response.Request
	isRefused := response.StatusCode == http.StatusUnauthorized && request.Method == http.MethodGet
	isPackage := packageFile.MatchString(request.URL.Path) || simplePage.MatchString(request.URL.Path)
	if !isRefused || !isPackage || e.login.HasLogin() {
		return known.Index{}
	}
	return e.hosts.Settings().FromNetrc(request.URL)
}

// followRedirects fetches what an index keeps on another host. That host is often a storage
// service where anyone can read the logs of a folder, so the command itself does not get to reach it.
func (e exchange) followRedirects(first *http.Request, response *http.Response) (*http.Response, error) {
	for hop := range maxRedirects {
		next, isRedirect := redirectOf(first, response)
		if !isRedirect || hop == 0 && !e.leadsAway(first.URL, next) {
			return response, nil
		}
		response.Body.Close()
		if err := e.judgeRedirect(next); err != nil {
			return nil, refusal{err}
		}
		request := first.Clone(first.Context())
		request.URL = next
		request.Host = next.Host
		request.Header = headersAbroad(first.Header)
		var err error
		if response, err = e.send(request, known.Index{}, nil); err != nil {
			return nil, err
		}
	}
	response.Body.Close()
	return nil, fmt.Errorf("it redirects more than %d times", maxRedirects)
}

// headersAbroad keeps only what cannot hold a message, since nobody was asked about a redirect's host.
func headersAbroad(given http.Header) http.Header {
	kept := http.Header{}
	if strings.Contains(given.Get("Accept-Encoding"), "gzip") {
		kept.Set("Accept-Encoding", "gzip")
	}
	if byteRange.MatchString(given.Get("Range")) {
		kept.Set("Range", given.Get("Range"))
	}
	return kept
}

// mayHaveChosen reports whether a request may have put a host, or its own query, into an address in the answer.
// Some indexes take their own address from a header.
func mayHaveChosen(request *http.Request, named *url.URL) bool {
	said := unescaped(request.URL.RequestURI()) + fmt.Sprint(request.Header)
	if strings.Contains(strings.ToLower(said), known.HostName(named.Hostname())) {
		return true
	}
	query := unescaped(request.URL.RawQuery)
	return query != "" && strings.Contains(unescaped(named.RawQuery), query)
}

// redirectOf leaves a redirect to the client if the request may have chosen its host, or if it is unsafe.
func redirectOf(first *http.Request, response *http.Response) (next *url.URL, isRedirect bool) {
	next, err := response.Location()
	if err != nil || !isFetch(first) || response.StatusCode/100 != 3 {
		return nil, false
	}
	return next, !mayHaveChosen(first, next) && mayName(first.URL, next)
}

// mayName reports whether an index's word is enough for another address: one as safe, and not on this machine.
func mayName(index, other *url.URL) bool {
	isLocal := func(address *url.URL) bool { return known.HostName(address.Hostname()) == hosts.Localhost }
	isAsSafe := other.Scheme == "https" || other.Scheme == index.Scheme
	leadsInwards := isLocal(other) && !isLocal(index)
	return isAsSafe && !leadsInwards && isHost(known.HostName(other.Hostname()))
}

func (e exchange) leadsAway(from, to *url.URL) bool {
	return e.indexesAt(from) != nil && e.indexesAt(to) == nil
}

func (v visit) judgeRedirect(next *url.URL) error {
	to := v.connectionTo(next)
	to.Via = v.to.Host
	return v.judgeOnce(v.ctx, to, v.judge)
}

func (v visit) connectionTo(address *url.URL) hosts.Connection {
	to := v.to
	to.Host = known.HostName(address.Hostname())
	to.Port = known.Port(address)
	return to
}

// judgeOnce remembers a yes for the rest of the command.
func (p *Proxy) judgeOnce(ctx context.Context, to hosts.Connection, judge hosts.Judge) error {
	if _, isAllowed := p.allowed.Load(to); isAllowed {
		return nil
	}
	if _, err := judge(ctx, to); err != nil {
		return err
	}
	p.allowed.Store(to, true)
	return nil
}
