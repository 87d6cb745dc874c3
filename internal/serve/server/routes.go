package server

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"strings"
	"time"

	"picket/internal/base/bulk"
	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/core/receipt"
	"picket/internal/egress"
	"picket/internal/egress/signer"
	"picket/internal/policy"
	"picket/internal/serve/openshell"
	"picket/internal/serve/tokens"
)

// A handler has answered when it returns. Its error says why it refused.
type handler func(http.ResponseWriter, *http.Request) error

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", s.readiness)
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		_, err := s.ready()
		s.metrics.write(w, err == nil, s.memory.heldBytes(), s.connections.count())
	})
	mux.Handle("GET /v1/token", s.measured("token", s.api(s.identify)))
	mux.Handle("POST /v1/admission", s.measured("admission", s.api(s.admit)))
	mux.Handle("POST /v1/sign", s.measured("sign", s.api(s.sign)))
	mux.Handle(policy.ServerEgress+"/", s.measured("egress", s.forward))
	mux.Handle(openshell.Path, s.measured("openshell", s.middleware))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength != 0 {
			// Package http reads on in a body that nobody wants, and would wait for ever.
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(stallTimeout)) // this server can
		}
		mux.ServeHTTP(w, r)
	})
}

func (s *server) measured(route string, serve handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		outcome := "aborted" // a stream that breaks ends in a panic
		s.metrics.open.Add(1)
		defer func(start time.Time) { s.metrics.count(route, outcome, time.Since(start)) }(time.Now())
		err := serve(w, r)
		outcome = "ok"
		if err != nil {
			outcome = string(reasonOf(err))
		}
		clientsFault := errors.Is(err, receipt.Uninspectable) || errors.Is(err, receipt.Oversized)
		if hint.Of(err) != "" && !clientsFault {
			s.warn(err)
		}
	}
}

// reasonOf takes any other error for the store's, as nothing else can fail.
func reasonOf(err error) receipt.Reason {
	if reason, ok := errors.AsType[receipt.Reason](err); ok {
		return reason
	}
	return receipt.StoreFailed
}

// enter applies the limits, and returns the name that the request's token has.
// Unless it fails, the caller must finish and release the upload.
func (s *server) enter(w http.ResponseWriter, r *http.Request) (string, *upload, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	id := tokens.ID(s.guard, token)
	if id == "" || !strings.EqualFold(scheme, "Bearer") || len(r.Header.Values("Authorization")) > 1 {
		return "", nil, receipt.TokenRefused
	}
	current := s.guard.UserPolicy()
	settings := current.Egress.Server
	switch {
	case settings.Listen == "":
		return "", nil, brokenPolicy(current)
	case !s.limits.allow(id, settings.Rate, s.guard.Now()):
		return "", nil, receipt.ServerBusy
	case r.ContentLength > settings.MaxRequest:
		return "", nil, receipt.Oversized
	}
	name, err := tokens.Authenticate(s.guard, token)
	if err != nil {
		return "", nil, err
	}
	r.Body = http.MaxBytesReader(w, r.Body, settings.MaxRequest)
	body := s.receive(w, r, id, settings)
	body.authorised = func() error {
		_, err := tokens.Authenticate(s.guard, token)
		return err
	}
	return name, body, nil
}

// An answer is what a route of /v1 does with a body. A refusal that it returns with a result is sent with status 200.
type answer func(name string, r *http.Request, body []byte) (any, error)

func (s *server) api(route answer) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		var reply []byte
		name, body, err := s.enter(w, r)
		if err == nil {
			defer body.release()
			reply, err = s.work(route, name, r, body)
			body.finish()
		}
		w.Header().Set("Content-Type", "application/json")
		if reply == nil {
			reply, _ = strictjson.MarshalLine(refusal(w, err), 0) // plain values
		}
		writePatiently(w, reply)
		return err
	}
}

// work returns the reply, or nil for a refusal that has a status of its own.
func (s *server) work(route answer, name string, r *http.Request, from *upload) ([]byte, error) {
	body, err := from.ReadWhole()
	if err != nil {
		return nil, err
	}
	if err := checkShape(body); err != nil {
		return nil, err
	}
	size := len(body)
	commas := bytes.Count(body, []byte(","))
	done, err := s.memory.work(r.Context(), from.settings, int64(size), int64(commas))
	if err != nil {
		return nil, err
	}
	defer done()
	defer bulk.Begin(size)()
	result, err := route(name, r, body)
	if result == nil {
		return nil, err
	}
	if signed, ok := result.(egress.Signed); ok {
		size = base64.StdEncoding.EncodedLen(len(signed.Body))
	}
	reply, _ := strictjson.MarshalLine(result, size) // plain values
	return reply, err
}

// refusal sends the status for err, and returns the body. That tells a cause
// only where it lies in the client's own request.
func refusal(w http.ResponseWriter, err error) signer.Refusal {
	reason := reasonOf(err)
	status := http.StatusServiceUnavailable
	message := reason.Advice()
	switch reason {
	case receipt.TokenRefused:
		w.Header().Set("WWW-Authenticate", "Bearer")
		status = http.StatusUnauthorized
	case receipt.ServerBusy:
		w.Header().Set("Retry-After", "1")
		status = http.StatusTooManyRequests
	case receipt.Oversized:
		status = http.StatusRequestEntityTooLarge
		message = cmp.Or(hint.Of(err), "The body is larger than max_request_mib in the server's policy.")
	case receipt.Uninspectable:
		status = http.StatusBadRequest
		message = cmp.Or(hint.Of(err), message)
	default:
		message = "The server's log has the cause."
	}
	w.WriteHeader(status)
	return signer.Refusal{Reason: reason, Message: message}
}

func (s *server) forward(w http.ResponseWriter, r *http.Request) error {
	name, held, err := s.enter(w, r)
	if err != nil {
		return egress.Refuse(w, fmt.Errorf("%w: %w", reasonOf(err), err))
	}
	defer held.release()
	defer held.finish()
	// The egress lets go of the body once it is sent, and the reply may take minutes.
	trace := &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { held.release() }}
	r = r.WithContext(httptrace.WithClientTrace(r.Context(), trace))
	return s.egress.Serve(w, r, strings.TrimPrefix(r.URL.RequestURI(), policy.ServerEgress), name)
}

// middleware counts the gateway and its supervisors as one holder. No body is
// read, and so none is counted, before the caller is known.
func (s *server) middleware(w http.ResponseWriter, r *http.Request) error {
	held := s.receive(w, r, openshell.Path, s.guard.UserPolicy().Egress.Server)
	held.copies = 3 // in a buffer that doubles, and in the message
	defer held.release()
	defer held.finish()
	err := s.openshell.Serve(w, r)
	return cmp.Or(held.refused(), err)
}

func (s *server) readiness(w http.ResponseWriter, _ *http.Request) {
	if _, err := s.ready(); err != nil {
		s.warn(err)
		http.Error(w, string(reasonOf(err)), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

// check returns why no request could be served now.
func (s *server) check() error {
	current := s.guard.UserPolicy()
	settings := current.Egress.Server
	if settings.Listen == "" {
		return brokenPolicy(current)
	}
	if s.memory.heldBytes()+firstChunk > roomForBodies(settings, firstChunk) {
		return hint.Errorf("%w: there is no room for another body", receipt.ServerBusy).
			With("raise max_held_mib under [server], or add a replica")
	}
	return s.guard.Store.Check()
}

// brokenPolicy is for a policy that has no [server], or that has lost it by not loading.
func brokenPolicy(current *policy.Policy) error {
	if !current.LacksGoodVersion() {
		return hint.Errorf("%w: the policy has no [server] any more", receipt.PolicyBroken).
			With("put it back, or restart `picket serve`")
	}
	return hint.Errorf("%w: %s", receipt.PolicyBroken, current.Files[0].Problem).
		With("no other machine is served until it is mended")
}
