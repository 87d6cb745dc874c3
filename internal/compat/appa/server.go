package appa

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/compat/appa/appafile"
	"picket/internal/compat/appa/external"
	"picket/internal/compat/appa/flow"
	"picket/internal/compat/appa/gate"
)

// Server is the runtime's HTTP face. It answers this machine only, and no web page.
type Server struct {
	Runtime *gate.Runtime
	// Load reads the policy again, for POST /reload.
	Load    func() (*appafile.Policy, error)
	Version string

	offerOwners offerOwners
}

// Listen opens a loopback address; port 0 picks a free one.
func Listen(address string) (net.Listener, error) {
	if host, _, err := net.SplitHostPort(address); err != nil || !external.IsLoopback(host) {
		return nil, hint.Errorf("%q is not a loopback address and port", address).
			With("the runtime has no authentication: use 127.0.0.1:PORT")
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, hint.Errorf("%w", err).
			With("stop what listens there with `appa runtime stop`, or choose another --listen")
	}
	return listener, nil
}

// Serve answers until ctx ends or POST /stop comes.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	started, err := os.Stat(binary)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	routes := http.NewServeMux()
	routes.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) {
		now, err := os.Stat(binary)
		unchanged := err == nil && os.SameFile(started, now) && now.ModTime().Equal(started.ModTime())
		if !unchanged {
			fmt.Fprintf(w, "stale %d", os.Getpid())
			return
		}
		fmt.Fprint(w, "ok")
	})
	routes.HandleFunc("GET /binary-fingerprint", func(w http.ResponseWriter, _ *http.Request) {
		content, err := os.ReadFile(binary)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		fmt.Fprintf(w, "%x %d\n%s", sha256.Sum256(content), os.Getpid(), s.Runtime.Policy().Source.Files[0].Path)
	})
	routes.HandleFunc("GET /policy-key", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, s.Runtime.Policy().Source.Key())
	})
	routes.HandleFunc("GET /status", s.status)
	routes.HandleFunc("POST /hook", s.hook)
	routes.HandleFunc("POST /reload", s.reload)
	routes.HandleFunc("POST /stop", func(http.ResponseWriter, *http.Request) { stop() })
	routes.Handle("/mcp", s.controlTool())

	server := &http.Server{Handler: localOnly(routes), ReadHeaderTimeout: 10 * time.Second}
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	// An MCP client keeps a stream open, so the wait for requests is short.
	grace, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}

// localOnly checks Host as well, which a page that rebinds its DNS name cannot choose.
func localOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header["Origin"] != nil || !external.IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
			http.Error(w, "the runtime answers local programs only", http.StatusForbidden)
			return
		}
		r.Body = http.MaxBytesReader(w, r.Body, strictjson.MaxSize)
		next.ServeHTTP(w, r)
	})
}

func respond(w http.ResponseWriter, status int, value any) {
	body, err := strictjson.Marshal(value)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body) // a client that has left gets no answer, which is a no
}

func respondError(w http.ResponseWriter, status int, err error) {
	respond(w, status, map[string]string{"error": hint.Text(err)})
}

var errTooLarge = errors.New("the event is larger than the limit of 64 MiB")

func (s *Server) hook(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		respondError(w, http.StatusRequestEntityTooLarge, errTooLarge)
		return
	}
	isJSON := jsontext.Value(body).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if err != nil || !isJSON {
		respondError(w, http.StatusBadRequest, errors.New("the body is not JSON"))
		return
	}
	e, err := parseEvent(body)
	if err != nil {
		respondError(w, http.StatusConflict, fmt.Errorf("malformed event: %w", err))
		return
	}
	answer := replyOf(s.dispatch(e), e.Tool)
	status := http.StatusOK
	if answer.Decision == flow.Refuse {
		status = http.StatusConflict
	}
	respond(w, status, answer)
}

func (s *Server) dispatch(e event) flow.Decision {
	session := s.Runtime.Session(e.RootID, e.ChildID)
	switch e.Event {
	case "session_start":
		return session.Start()
	case "prompt":
		return session.Prompt()
	case "tool_call":
		decision := session.Propose(e.call())
		if decision.Kind == flow.PassControl {
			s.offerOwners.note(flow.OfferID(e.Arguments), session)
		}
		return decision
	case "tool_result", "spawn_result":
		return session.Admit(e.result())
	case "spawn_resume":
		return s.Runtime.Session(e.RootID, e.SpawnedID).StartChild("")
	case "child_start":
		return session.StartChild(e.SpawnBinding)
	case "child_end", "child_return":
		return session.EndChild(e.Value)
	case "turn_end":
		return session.EndTurn()
	}
	return flow.Decision{Kind: flow.Ack} // ping
}

func (s *Server) status(w http.ResponseWriter, r *http.Request) {
	id := r.URL.Query().Get("trajectory")
	ids, prefixed := strings.CutPrefix(id, "cc:")
	root, child, _ := strings.Cut(ids, ":")
	trust, audience, found, err := s.Runtime.Session(root, child).Label()
	switch {
	case err != nil:
		respondError(w, http.StatusInternalServerError, err)
	case !found || !prefixed:
		respondError(w, http.StatusNotFound, errors.New("no such trajectory"))
	default:
		respond(w, http.StatusOK, map[string]string{"trajectory": id, "trust": trust, "audience": audience})
	}
}

func (s *Server) reload(w http.ResponseWriter, _ *http.Request) {
	policy, err := s.Load()
	if err == nil {
		err = s.Runtime.Reload(policy)
	}
	if err != nil {
		respondError(w, http.StatusUnprocessableEntity, err)
		return
	}
	respond(w, http.StatusOK, map[string]string{"policy_key": policy.Source.Key()})
}
