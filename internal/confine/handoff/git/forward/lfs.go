package forward

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"picket/internal/base/lazy"
	"picket/internal/base/strictjson"
)

const (
	lfsType      = "application/vnd.git-lfs+json"
	maxLFSAnswer = 32 << 20
	batchPath    = "objects/batch"
)

// Link is an address with the headers that open it, as Git LFS's servers give them.
type Link struct {
	Href   string            `json:"href"`
	Header map[string]string `json:"header,omitempty"`
}

// Endpoint is the root of a repository's LFS API.
type Endpoint struct {
	Link
	// Access is nil for a repository that the client must reach by itself.
	Access *Access
}

// LFS is an [http.Handler] for Git LFS. Each repository's API lies at /KEY/ADDRESS-IN-HEX/. The links
// in an answer are replaced by ones to this handler, since their headers can hold a token.
type LFS struct {
	// Key keeps the machine's other users out.
	Key string
	// Open allows downloading from a repository, or uploading to it, and says where.
	Open func(address string, uploads bool) (Endpoint, error)
	// Describe words a failure for whoever reads the client's output.
	Describe func(error) string

	mutex     sync.Mutex
	endpoints map[lfsUse]*lfsEndpoint
	transfers sync.Map // by their paths
}

type lfsUse struct {
	address string
	uploads bool
}

type lfsEndpoint struct {
	Endpoint
	*remote
	mutex sync.Mutex // guards the remote's login
}

// transfer is what a server has told the client to do with one object.
type transfer struct {
	Link
	method   string
	endpoint *lfsEndpoint
}

var transferMethods = map[string]string{"download": http.MethodGet, "upload": http.MethodPut, "verify": http.MethodPost}

func (l *LFS) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	response, err := l.send(r)
	if err != nil {
		w.Header().Set("Content-Type", lfsType)
		w.WriteHeader(http.StatusForbidden)
		_ = json.NewEncoder(w).Encode(map[string]string{"message": "picket: " + l.Describe(err)})
		return
	}
	defer response.Body.Close()
	copyHeaders(w.Header(), response.Header, []string{"Content-Type", "Content-Range", "Retry-After", "Location"})
	w.WriteHeader(response.StatusCode)
	if _, err := io.Copy(w, response.Body); err != nil {
		panic(http.ErrAbortHandler) // so that the client does not take a part for the whole
	}
}

func (l *LFS) send(r *http.Request) (*http.Response, error) {
	if stored, ok := l.transfers.Load(r.URL.Path); ok {
		t := stored.(transfer)
		return t.endpoint.send(r, t.method, t.Link, r.Body, r.ContentLength)
	}
	rest, hasKey := strings.CutPrefix(r.URL.Path, "/"+l.Key+"/")
	encoded, path, _ := strings.Cut(rest, "/")
	address, err := hex.DecodeString(encoded)
	if !hasKey || err != nil || !lfsPath.MatchString(path) {
		return nil, fmt.Errorf("%.80q is not part of the API of Git LFS", path)
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxLFSAnswer))
	if err != nil {
		return nil, err
	}
	uploads, err := writesToLFS(r.Method, path, body)
	if err != nil {
		return nil, err
	}
	endpoint, err := l.open(lfsUse{string(address), uploads})
	if err != nil {
		return nil, err
	}
	link := Link{Href: strings.TrimSuffix(endpoint.Href, "/") + "/" + path, Header: endpoint.Header}
	if r.URL.RawQuery != "" {
		link.Href += "?" + r.URL.RawQuery
	}
	if endpoint.Access == nil {
		header := http.Header{"Location": {link.Href}}
		return &http.Response{StatusCode: http.StatusTemporaryRedirect, Header: header, Body: http.NoBody}, nil
	}
	response, err := endpoint.call(r, link, body)
	if err != nil || path != batchPath || response.StatusCode != http.StatusOK {
		return response, err
	}
	return response, l.replaceLinks(response, endpoint, "http://"+r.Host)
}

var lfsPath = lazy.NewRegexp(`^(objects/batch|locks(/verify|/[\w-]+/unlock)?)$`)

func writesToLFS(method, path string, body []byte) (bool, error) {
	if path != batchPath {
		return method != http.MethodGet, nil
	}
	var batch struct {
		Operation string `json:"operation"`
	}
	err := strictjson.Unmarshal(body, &batch)
	return batch.Operation != "download", err
}

func (l *LFS) open(use lfsUse) (*lfsEndpoint, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if known := l.endpoints[use]; known != nil {
		return known, nil
	}
	endpoint, err := l.Open(use.address, use.uploads)
	if err != nil {
		return nil, err
	}
	opened := &lfsEndpoint{Endpoint: endpoint}
	address, err := url.Parse(endpoint.Href)
	if err == nil && endpoint.Access != nil {
		opened.remote, err = newRemote(address, endpoint.Access)
	}
	if err != nil {
		return nil, err
	}
	if l.endpoints == nil {
		l.endpoints = map[lfsUse]*lfsEndpoint{}
	}
	l.endpoints[use] = opened
	return opened, nil
}

// call goes without the login until the server asks for one.
func (e *lfsEndpoint) call(r *http.Request, link Link, body []byte) (*http.Response, error) {
	response, err := e.send(r, r.Method, link, bytes.NewReader(body), int64(len(body)))
	if err != nil || response.StatusCode != http.StatusUnauthorized {
		return response, err
	}
	response.Body.Close()
	e.mutex.Lock()
	if !e.hasAsked {
		err = e.findLogin()
	}
	e.mutex.Unlock()
	if err != nil {
		return nil, err
	}
	return e.checked(e.send(r, r.Method, link, bytes.NewReader(body), int64(len(body))))
}

// send adds the login only on the way to the endpoint's own server, and only if the link brings none.
func (e *lfsEndpoint) send(
	from *http.Request, method string, to Link, body io.Reader, size int64,
) (*http.Response, error) {
	if size == 0 {
		body = nil
	}
	request, err := http.NewRequestWithContext(from.Context(), method, to.Href, body)
	if err != nil {
		return nil, errors.New("the server has named an address that is none")
	}
	request.ContentLength = size
	copyHeaders(request.Header, from.Header, []string{"Accept", "Content-Type", "Range", "User-Agent"})
	for name, value := range to.Header {
		request.Header.Set(name, value)
	}
	isOwnServer := func(u *url.URL) bool { return u.Scheme == e.address.Scheme && u.Host == e.address.Host }
	if isOwnServer(request.URL) && request.Header.Get("Authorization") == "" {
		e.mutex.Lock()
		e.addLogin(request)
		e.mutex.Unlock()
	}
	client := http.Client{Transport: e.transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) > maxRedirects {
			return errors.New("the remote redirects without end")
		}
		if next.URL.Scheme != request.URL.Scheme || next.URL.Host != request.URL.Host {
			next.Header = http.Header{"Range": from.Header["Range"]}
		}
		return nil
	}}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok { // whose address can hold a token
		return nil, fmt.Errorf("cannot reach %s: %w", request.URL.Host, failed.Err)
	}
	if err == nil {
		response.Header.Del("Location")
	}
	return response, err
}

func (l *LFS) replaceLinks(response *http.Response, endpoint *lfsEndpoint, local string) error {
	defer response.Body.Close()
	var batch struct {
		Transfer string `json:"transfer,omitempty"`
		Objects  []struct {
			OID           string          `json:"oid"`
			Size          int64           `json:"size"`
			Authenticated bool            `json:"authenticated"`
			Actions       map[string]Link `json:"actions,omitempty"`
			Error         json.RawMessage `json:"error,omitempty"`
		} `json:"objects"`
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxLFSAnswer)).Decode(&batch); err != nil {
		return fmt.Errorf("the server's answer is not readable: %w", err)
	}
	for i := range batch.Objects {
		object := &batch.Objects[i]
		object.Authenticated = true
		for name, link := range object.Actions {
			path := "/" + rand.Text()
			l.transfers.Store(path, transfer{link, transferMethods[name], endpoint})
			object.Actions[name] = Link{Href: local + path}
		}
	}
	text, err := json.Marshal(batch)
	response.Body = io.NopCloser(bytes.NewReader(text))
	return err
}
