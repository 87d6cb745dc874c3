// Package engine stands between a confined client and a container engine's API. Start with [Gate].
// A request passes if it is known to reach no further than the sandbox does. Any other asks.
package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path"
	"strings"

	"picket/internal/base/lazy"
	"picket/internal/confine/handoff"
	"picket/internal/confine/plan"
)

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
	// Reach returns nil if the engine may pull from a registry of the command's choosing, or push to it.
	Reach func(registry string, pushes bool) error
	// Fail answers a request that was refused or could not be sent.
	Fail func(http.ResponseWriter, *http.Request, error)
}

// exchange is one request on its way through the gate.
type exchange struct {
	*Gate
	start *startWatch // nil unless it starts a container
}

func (g *Gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{Gate: g}
	defer func() { x.start.close() }()
	concerns, err := x.judge(r)
	if err == nil {
		err = g.Ask(concerns)
	}
	if err == nil {
		err = x.start.check()
	}
	if err != nil {
		g.Fail(w, r, err)
		return
	}
	if x.start != nil { // a client that hangs up must not get round the check
		ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
		defer cancel()
		r = r.WithContext(ctx)
	}
	proxy := httputil.ReverseProxy{
		Transport:      g.Engine,
		FlushInterval:  -1,
		ErrorHandler:   g.Fail,
		ErrorLog:       log.New(io.Discard, "", 0),
		ModifyResponse: func(*http.Response) error { return g.settleStart(r.Context(), x.start) },
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL = &url.URL{Scheme: "http", Host: "engine", Path: r.In.URL.Path, RawQuery: r.Out.URL.RawQuery}
		},
	}
	proxy.ServeHTTP(w, r)
}

// These match a method and a path without its version.
var (
	version = lazy.NewRegexp(`^/(v\d[\w.-]*/)?(libpod/)?`)
	// entering are the ways to a container's files and processes.
	entering = lazy.NewRegexp(`^\w+ /containers/([^/]+)/(start|restart|update|exec|attach|attach/ws|archive|export)$`)
	pushing  = lazy.NewRegexp(`^POST /images/(.+)/push$`)
	ordinary = lazy.NewRegexp(`^(` +
		`(GET|HEAD) /(_ping|version|info|events|system/df|containers/json|images/.+` +
		`|(networks|volumes)(/[^/]+(/json|/exists)?)?|exec/[^/]+/json` +
		`|containers/[^/]+/(json|logs|top|stats|changes|exists))` +
		`|POST /(session|grpc|commit|build/(prune|cancel)|images/(load|.+/tag)|exec/[^/]+/(start|resize)` +
		`|(containers|images|networks|volumes)/prune|networks/(create|[^/]+/(dis)?connect)` +
		`|containers/[^/]+/(stop|kill|wait|resize|pause|unpause|rename))` +
		`|DELETE /((containers|networks|volumes)/[^/]+|images/.+))$`)
)

// judge may change the request, so that the engine gets exactly what was judged.
func (g *exchange) judge(r *http.Request) ([]handoff.Concern, error) {
	if r.URL.Path != path.Clean(r.URL.Path) {
		return nil, fmt.Errorf("the path %.100q is not in its plain form", r.URL.Path)
	}
	// The engine would take a form's fields for parameters.
	if kind := strings.ToLower(r.Header.Get("Content-Type")); strings.Contains(kind, "form") {
		return nil, errors.New("the engine's API takes no forms")
	}
	prefix := version.Compiled().FindString(r.URL.Path)
	isPodmans := strings.HasSuffix(prefix, "/libpod/")
	route := r.Method + " /" + strings.TrimPrefix(r.URL.Path, prefix)
	switch {
	case route == "POST /containers/create" && isPodmans:
		return g.judgePodmanCreation(r)
	case route == "POST /containers/create":
		return g.judgeCreation(r)
	case route == "POST /volumes/create":
		return g.judgeNewVolume(r)
	case route == "POST /build":
		return buildConcerns(r.URL.Query()), nil
	case route == "POST /images/create", route == "POST /images/pull":
		return g.judgeTransfer(r, cmp.Or(r.URL.Query().Get("fromImage"), r.URL.Query().Get("reference")), isPodmans)
	case pushing.MatchString(route):
		return g.judgeTransfer(r, pushing.Compiled().FindStringSubmatch(route)[1], isPodmans)
	case strings.HasPrefix(route, "GET /distribution/"):
		return g.judgeTransfer(r, strings.TrimPrefix(route, "GET /distribution/"), isPodmans)
	case route == "GET /images/search":
		return g.judgeTransfer(r, r.URL.Query().Get("term"), isPodmans)
	case entering.MatchString(route):
		parts := entering.Compiled().FindStringSubmatch(route)
		return g.judgeEntry(r, parts[1], parts[2])
	case ordinary.MatchString(route):
		return nil, nil
	}
	return []handoff.Concern{once("The engine is asked to %.200q, which may reach past the sandbox.", route)}, nil
}

func (g *Gate) judgeNewVolume(r *http.Request) ([]handoff.Concern, error) {
	var made struct {
		Driver     string
		DriverOpts map[string]string
		Options    map[string]string // podman's name for them
	}
	if err := readBody(r, &made); err != nil {
		return nil, err
	}
	dockers := g.volumeConcerns(volume{Driver: made.Driver, Options: made.DriverOpts}, true)
	return append(dockers, g.volumeConcerns(volume{Options: made.Options}, true)...), nil
}

// readBody decodes a request as the engine will, and leaves it to be sent on.
func readBody(r *http.Request, into any) error {
	data, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxBody))
	if err == nil {
		err = json.Unmarshal(data, into)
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
