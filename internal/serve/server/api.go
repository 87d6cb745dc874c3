package server

import (
	"bytes"
	"errors"
	"net/http"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"picket/internal/base/hint"
	"picket/internal/core/receipt"
	"picket/internal/egress/signer"
	"picket/internal/guard"
)

func (s *server) identify(name string, _ *http.Request, _ []byte) (any, error) {
	egress := &s.Guard.UserPolicy().Egress
	identity := signer.Identity{Name: name, OpenShell: egress.Server.OpenShell != nil}
	for _, provider := range egress.Providers {
		identity.Providers = append(identity.Providers, provider.Name)
	}
	return identity, nil
}

func (s *server) admit(name string, _ *http.Request, body []byte) (any, error) {
	// A text under a misspelt key would pass unseen. Half a surrogate pair, which
	// a JavaScript string can hold, becomes U+FFFD.
	var submission guard.Submission
	err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\ufeff")), &submission, json.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(true))
	if err != nil || len(submission.Texts) == 0 || !utf8.Valid(body) {
		cause := "The body is not JSON in UTF-8 with each key once, or has no texts."
		if errors.Is(err, json.ErrUnknownName) {
			cause = "The body has an unknown key."
		} else if errors.As(err, new(*json.SemanticError)) {
			cause = "The body has a value of the wrong type."
		}
		return nil, hint.Errorf("%w", receipt.Uninspectable).With(`%s Send {"texts":[{"text":"..."}]}, with agent, session and route if you like.`, cause)
	}
	submitted, err := s.Guard.AdmitFor(name, submission)
	if err != nil {
		return nil, err
	}
	return submitted, nil
}

func (s *server) sign(name string, r *http.Request, body []byte) (any, error) {
	query := r.URL.Query()
	if query.Get("url") == "" {
		return nil, hint.Errorf("%w", receipt.Uninspectable).With("Say where the request goes, as in /v1/sign?url=/openai/responses.")
	}
	request := guard.ModelRequest{Method: http.MethodPost, URL: query.Get("url"), Redact: query.Get("redact") == "true"}
	signed, err := s.Guard.SignFor(name, guard.Remote{ModelRequest: request, Agent: query.Get("agent"), Session: query.Get("session")}, body)
	switch {
	case err != nil:
		return nil, err
	case signed.Reason != "":
		return signed, signed.Reason
	}
	return signed, nil
}
