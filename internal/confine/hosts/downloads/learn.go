package downloads

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/net/html"

	"picket/internal/base/lazy"
	"picket/internal/confine/hosts"
	"picket/internal/confine/hosts/known"
)

const (
	maxLessonBytes = 64 << 20
	probePatience  = 20 * time.Second
)

// simplePage is the path of a project's page in a Python index.
var simplePage = lazy.NewRegexp(`/\+?simple/[\w.-]+/$`)

// lesson learns from the body of an answer.
type lesson func(body []byte)

// lessonIn returns nil unless the answer to a request will say something new.
func (v visit) lessonIn(request *http.Request) lesson {
	if request.Method != http.MethodGet {
		return nil
	}
	address := request.URL
	if strings.HasSuffix(address.Path, ".mod") && strings.Contains(address.Path, "/@v/") {
		return v.dependencies.noteRequirements
	}
	index, name := v.pageOf(address)
	if name == "" || v.hosts.HasSaid(index, known.Files) {
		return nil
	}
	return func(body []byte) {
		var files *url.URL
		if index.Kind == known.Cargo {
			files = cratesHost(body)
		} else {
			files = onlyHost(address, fileLinks(body))
		}
		if files != nil && mayName(address, files) && !mayHaveChosen(request, files) {
			v.hosts.Learn(index, known.Files, files.Scheme+"://"+files.Host)
		}
	}
}

// pageOf returns the index of a page that names download hosts, and the page's name, or "".
func (v visit) pageOf(address *url.URL) (known.Index, string) {
	if !strings.HasSuffix(address.Path, "/") && !strings.HasSuffix(address.Path, "/config.json") {
		return known.Index{}, "" // spares most requests the search
	}
	for _, index := range v.indexesAt(address) {
		name, isInside := strings.CutPrefix(restored(address.Path, index), index.URL.Path)
		isProject := index.Kind == known.Python && strings.Count(name, "/") == 1 && strings.HasSuffix(name, "/")
		isConfig := index.Kind == known.Cargo && name == "config.json"
		if isInside && (isProject || isConfig) {
			return index, name
		}
	}
	return known.Index{}, ""
}

// peekBody returns the body, which the response keeps. It returns nil if that is broken or too large.
func peekBody(response *http.Response) []byte {
	body, err := io.ReadAll(io.LimitReader(response.Body, maxLessonBytes))
	response.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(body), response.Body), response.Body}
	if err != nil || len(body) == maxLessonBytes {
		return nil
	}
	return body
}

func cratesHost(config []byte) *url.URL {
	var settings struct {
		Downloads string `json:"dl"`
	}
	if json.Unmarshal(config, &settings) != nil {
		return nil
	}
	fixed, _, _ := strings.Cut(settings.Downloads, "{")
	address, _ := url.Parse(fixed) // nil if it is none
	return address
}

// fileLinks lists the packages on a project's page. A link with a rel is one that the author has given.
func fileLinks(page []byte) (links []string) {
	var listing struct {
		Files []struct {
			URL string `json:"url"`
		} `json:"files"`
	}
	if json.Unmarshal(page, &listing) == nil {
		for _, file := range listing.Files {
			links = append(links, file.URL)
		}
		return links
	}
	tokens := html.NewTokenizer(bytes.NewReader(page))
	for tokens.Next() != html.ErrorToken {
		token := tokens.Token()
		attributes := map[string]string{}
		for _, attribute := range token.Attr {
			attributes[attribute.Key] = attribute.Val
		}
		if token.Data == "a" && (attributes["rel"] == "" || attributes["rel"] == "internal") {
			links = append(links, attributes["href"])
		}
	}
	return links
}

// onlyHost returns where the packages are. If they are scattered, their authors may have had a say, and it is nil.
func onlyHost(page *url.URL, links []string) (only *url.URL) {
	for _, link := range links {
		address, err := page.Parse(link)
		if err != nil || !packageFile.MatchString(address.Path) {
			continue
		}
		if only != nil && address.Host != only.Host {
			return nil
		}
		only = address
	}
	return only
}

// learnRedirect notes that a Python index sends its clients to another for what it lacks. The client has to
// follow such a redirect itself, since the links on the page lead on from where it ends.
func (v visit) learnRedirect(request *http.Request, response *http.Response) bool {
	from := request.URL
	next, err := response.Location()
	if err != nil || response.StatusCode/100 != 3 {
		return false
	}
	index, name := v.pageOf(from)
	if index.Kind != known.Python {
		return false
	}
	isSamePage := strings.HasSuffix(next.Path, "/"+name) && from.RawQuery == ""
	isAnotherIndex := next.Host != from.Host && !mayHaveChosen(request, next)
	if isSamePage && isAnotherIndex && mayName(from, next) {
		v.hosts.Learn(index, known.Redirect, next.Scheme+"://"+next.Host+path.Dir(strings.TrimSuffix(next.Path, "/")))
	}
	return true
}

// Prepare is called before a host is judged. With a lock file or a cache, uv and cargo go
// straight to an index's download host, so the index is asked here for a page that names it.
func (p *Proxy) Prepare(ctx context.Context, to hosts.Connection, judge hosts.Judge) {
	kind := known.Python
	page := "pip/"
	if to.Program == "cargo" {
		kind = known.Cargo
		page = "config.json"
	}
	goesStraight := slices.Contains([]string{"uv", "cargo"}, to.Program)
	if !goesStraight || p.hosts.Has(to.Host, to.Port) {
		return
	}
	v := visit{Proxy: p, ctx: ctx, to: to, judge: judge, way: p.route}
	for _, index := range p.hosts.Indexes() {
		if index.Kind == kind && !p.hosts.HasSaid(index, known.Files) {
			once, _ := p.probes.LoadOrStore(index.URL.String(), new(sync.Once))
			once.(*sync.Once).Do(func() { v.probe(index, page) })
		}
	}
}

// probe leaves a failure for the question about the download host that then follows.
func (v visit) probe(index known.Index, page string) {
	v.to = v.connectionTo(index.URL)
	if v.judgeOnce(v.ctx, v.to, v.judge) != nil {
		return
	}
	ctx, cancel := context.WithTimeout(v.ctx, probePatience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, index.URL.String()+page, nil)
	if err != nil {
		return
	}
	if response, err := (exchange{v, index}).RoundTrip(request); err == nil {
		response.Body.Close()
	}
}
