// Package forward passes git's HTTP requests on to one repository, and adds the user's login
// on the way. Start with [Forwarder]. The login reaches neither the client nor any other address.
package forward

import (
	"bytes"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"picket/internal/base/hint"
	"picket/internal/confine/handoff/git/wire"
	"picket/internal/confine/profile"
)

// KeyHeader carries [Forwarder.Key].
const KeyHeader = "Picket-Key"

const (
	uploadPack   = "git-upload-pack"
	receivePack  = "git-receive-pack"
	refsPath     = "/info/refs"
	maxRedirects = 5
)

var (
	requestHeaders  = []string{"Accept", "Content-Type", "Content-Encoding", "Git-Protocol", "User-Agent"}
	responseHeaders = []string{"Content-Type", "Content-Encoding"}
)

// Forwarder is an [http.Handler] whose root stands for the repository.
type Forwarder struct {
	URL *url.URL
	// Key keeps the machine's other users out.
	Key string
	// Open allows fetching from an address, or pushing to it, and says how. It is asked about
	// each address that a redirect names too.
	Open func(address *url.URL, pushes bool) (*Access, error)
	// CheckPush allows the updates that a push sends.
	CheckPush func([]wire.Update) error
	// Tell gets the cause of each failure, since git shows only the status.
	Tell func(error)

	mu      sync.Mutex
	remotes map[string]*remote // by service
}

func (f *Forwarder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get(KeyHeader)), []byte(f.Key)) != 1 {
		http.Error(w, "wrong key", http.StatusForbidden)
		return
	}
	response, err := f.send(r)
	if err != nil {
		f.Tell(err)
		// Git reports the status only if it could send the whole request.
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(http.StatusForbidden)
		return
	}
	defer response.Body.Close()
	copyHeaders(w.Header(), response.Header, responseHeaders)
	w.WriteHeader(response.StatusCode)
	if _, err := io.Copy(flusher{w}, response.Body); err != nil {
		panic(http.ErrAbortHandler) // so that git does not take a part for the whole
	}
}

func (f *Forwarder) send(r *http.Request) (*http.Response, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	service := strings.TrimPrefix(r.URL.Path, "/")
	listsRefs := r.Method == http.MethodGet && r.URL.Path == refsPath
	if listsRefs {
		service = r.URL.Query().Get("service")
	}
	isService := service == uploadPack || service == receivePack
	if !isService || !listsRefs && r.Method != http.MethodPost {
		return nil, fmt.Errorf("%s %.80q is not part of git's smart HTTP protocol", r.Method, r.URL.Path)
	}
	if f.remotes[service] == nil {
		if err := f.open(service, f.URL); err != nil {
			return nil, err
		}
	}
	if listsRefs {
		return f.listRefs(r, service)
	}
	return f.post(r, service)
}

func (f *Forwarder) open(service string, address *url.URL) error {
	access, err := f.Open(address, service == receivePack)
	if err != nil {
		return err
	}
	opened, err := newRemote(address, access)
	if err != nil {
		return err
	}
	if f.remotes == nil {
		f.remotes = map[string]*remote{}
	}
	f.remotes[service] = opened
	return nil
}

// listRefs is the one request on which git follows a redirect.
func (f *Forwarder) listRefs(r *http.Request, service string) (*http.Response, error) {
	for range maxRedirects {
		response, err := f.remotes[service].get(r, refsPath+"?service="+service)
		if err != nil {
			return nil, err
		}
		if !isRedirect(response) {
			return response, nil
		}
		response.Body.Close()
		moved, err := response.Location()
		if err != nil {
			return nil, err
		}
		path, isRepository := strings.CutSuffix(moved.Path, refsPath)
		if !isRepository {
			return nil, hint.Errorf("%s redirects to a page that is no repository", f.URL.Redacted()).
				With("check the remote's address")
		}
		if err := f.open(service, &url.URL{Scheme: moved.Scheme, Host: moved.Host, Path: path}); err != nil {
			return nil, err
		}
	}
	return nil, errors.New("the remote redirects without end")
}

func (f *Forwarder) post(r *http.Request, service string) (*http.Response, error) {
	body := io.Reader(r.Body)
	if service == receivePack {
		if r.Header.Get("Content-Encoding") != "" {
			return nil, errors.New("a compressed push cannot be judged")
		}
		updates, read, err := wire.ReadPush(r.Body)
		if err != nil {
			return nil, Unreadable(err)
		}
		if err := f.CheckPush(updates); err != nil {
			return nil, err
		}
		body = io.MultiReader(bytes.NewReader(read), r.Body)
	}
	return f.remotes[service].post(r, service, body)
}

// Unreadable is the refusal of a push that [wire.ReadPush] could not read.
func Unreadable(err error) error {
	return hint.Errorf("this push cannot be judged: %w", err).With(profile.RunOutside)
}

func isRedirect(response *http.Response) bool {
	return response.StatusCode >= http.StatusMultipleChoices && response.StatusCode < http.StatusBadRequest
}

func copyHeaders(to, from http.Header, names []string) {
	for _, name := range names {
		if values := from.Values(name); values != nil {
			to[name] = slices.Clone(values)
		}
	}
}

// flusher passes the remote's progress on as it comes.
type flusher struct{ http.ResponseWriter }

func (f flusher) Write(data []byte) (int, error) {
	n, err := f.ResponseWriter.Write(data)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.ResponseWriter).Flush()
}
