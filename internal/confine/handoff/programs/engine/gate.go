// Package engine stands between a confined client and a container engine's API. Start with [Gate].
// A request passes if it is known to reach no further than the sandbox does. Any other asks.
package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path"
	"regexp"
	"strings"

	"picket/internal/confine/handoff"
	"picket/internal/confine/plan"
)

// DockerHub is the registry of an image that names none.
const DockerHub = "docker.io"

// maxBody bounds the requests and answers that are judged.
const maxBody = 4 << 20

// Gate judges each request, and sends it on to the engine.
type Gate struct {
	Engine http.RoundTripper
	View   *plan.Plan
	// Ask returns nil if the concerns are approved, or if there are none.
	Ask func([]handoff.Concern) error
	// Login returns the header that logs in to a registry, or "".
	Login func(registry string) string
	// Fail answers a request that was refused or could not be sent.
	Fail func(http.ResponseWriter, *http.Request, error)
}

func (g *Gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	concerns, err := g.judge(r)
	if err == nil {
		err = g.Ask(concerns)
	}
	if err != nil {
		g.Fail(w, r, err)
		return
	}
	proxy := httputil.ReverseProxy{
		Transport:     g.Engine,
		FlushInterval: -1,
		ErrorHandler:  g.Fail,
		ErrorLog:      log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL = &url.URL{Scheme: "http", Host: "engine", Path: r.In.URL.Path, RawQuery: r.Out.URL.RawQuery}
		},
	}
	proxy.ServeHTTP(w, r)
}

// These match a method and a path without its version.
var (
	version = regexp.MustCompile(`^/v[\d.]+/`)
	// entering are the ways to a container's files and processes.
	entering = regexp.MustCompile(`^\w+ /containers/([^/]+)/(start|restart|exec|attach|attach/ws|archive|export)$`)
	pushing  = regexp.MustCompile(`^POST /images/(.+)/push$`)
	ordinary = regexp.MustCompile(`^(` +
		`(GET|HEAD) /(_ping|version|info|events|system/df|containers/json|(images|distribution)/.+` +
		`|(networks|volumes)(/[^/]+)?|exec/[^/]+/json|containers/[^/]+/(json|logs|top|stats|changes))` +
		`|POST /(session|grpc|commit|build/(prune|cancel)|images/(load|.+/tag)|exec/[^/]+/(start|resize)` +
		`|(containers|images|networks|volumes)/prune|networks/(create|[^/]+/(dis)?connect)` +
		`|containers/[^/]+/(stop|kill|wait|resize|pause|unpause|rename|update))` +
		`|DELETE /((containers|networks|volumes)/[^/]+|images/.+))$`)
)

// judge may change the request, so that the engine gets exactly what was judged.
func (g *Gate) judge(r *http.Request) ([]handoff.Concern, error) {
	if r.URL.Path != path.Clean(r.URL.Path) {
		return nil, fmt.Errorf("the path %.100q is not in its plain form", r.URL.Path)
	}
	// The engine would take a form's fields for parameters.
	if kind := strings.ToLower(r.Header.Get("Content-Type")); strings.Contains(kind, "form") {
		return nil, errors.New("the engine's API takes no forms")
	}
	route := r.Method + " " + version.ReplaceAllString(r.URL.Path, "/")
	switch {
	case route == "POST /containers/create":
		return g.judgeCreation(r)
	case route == "POST /volumes/create":
		return g.judgeNewVolume(r)
	case route == "POST /build" && r.URL.Query().Get("networkmode") == "host":
		return []handoff.Concern{{Reason: "A build shares this machine's network."}}, nil
	case route == "POST /images/create":
		g.addLogin(r, r.URL.Query().Get("fromImage"))
	case pushing.MatchString(route):
		g.addLogin(r, pushing.FindStringSubmatch(route)[1])
	case entering.MatchString(route):
		parts := entering.FindStringSubmatch(route)
		return g.judgeEntry(r, parts[1], parts[2])
	case route != "POST /build" && !ordinary.MatchString(route):
		return []handoff.Concern{once("The engine is asked to %.200q, which may reach past the sandbox.", route)}, nil
	}
	return nil, nil
}

func (g *Gate) addLogin(r *http.Request, image string) {
	if image == "" {
		return
	}
	registry, _, hasSlash := strings.Cut(image, "/")
	isHost := strings.ContainsAny(registry, ".:") || registry == "localhost" || registry != strings.ToLower(registry)
	if !hasSlash || !isHost || registry == "index.docker.io" {
		registry = DockerHub
	}
	if login := g.Login(registry); login != "" {
		r.Header.Set("X-Registry-Auth", login)
	}
}

func (g *Gate) judgeNewVolume(r *http.Request) ([]handoff.Concern, error) {
	var made struct {
		Driver     string
		DriverOpts map[string]string
	}
	if err := readBody(r, &made); err != nil {
		return nil, err
	}
	return g.volumeConcerns(volume{Driver: made.Driver, Options: made.DriverOpts}, true), nil
}

// readBody decodes a request as the engine will, and leaves it to be sent on.
func readBody(r *http.Request, targets ...any) error {
	data, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxBody))
	for _, target := range targets {
		err = errors.Join(err, json.Unmarshal(data, target))
	}
	if err != nil {
		return fmt.Errorf("the request to the engine is not readable: %w", err)
	}
	setBody(r, data)
	return nil
}

func setBody(r *http.Request, data []byte) {
	r.Body = io.NopCloser(bytes.NewReader(data))
	r.ContentLength = int64(len(data))
	r.TransferEncoding = nil
}

// inspect asks the engine about something that it holds.
func (g *Gate) inspect(r *http.Request, path string, into any) (found bool, err error) {
	address := url.URL{Scheme: "http", Host: "engine", Path: path}
	request, err := http.NewRequestWithContext(r.Context(), http.MethodGet, address.String(), nil)
	if err != nil {
		return false, err
	}
	answer, err := g.Engine.RoundTrip(request)
	if err != nil {
		return false, err
	}
	defer answer.Body.Close()
	switch answer.StatusCode {
	case http.StatusNotFound:
		return false, nil
	case http.StatusOK:
		return true, json.NewDecoder(io.LimitReader(answer.Body, maxBody)).Decode(into)
	}
	return false, fmt.Errorf("the engine answered %s when asked about %s", answer.Status, path)
}

func once(format string, args ...any) handoff.Concern {
	return handoff.Concern{Reason: fmt.Sprintf(format, args...), Once: true}
}
