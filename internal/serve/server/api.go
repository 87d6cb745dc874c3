package server

import (
	"net/http"
	"strings"

	"picket/internal/base/hint"
	"picket/internal/core/receipt"
	"picket/internal/egress"
	"picket/internal/egress/signer"
	"picket/internal/serve/openshell"
)

func (s *server) identify(name string, _ *http.Request, _ []byte) (any, error) {
	settings := &s.guard.UserPolicy().Egress
	identity := signer.Identity{Name: name, OpenShell: settings.Server.OpenShell != nil}
	for _, provider := range settings.Providers {
		identity.Providers = append(identity.Providers, provider.Name)
	}
	return identity, nil
}

func (s *server) sign(name string, r *http.Request, body []byte) (any, error) {
	query := r.URL.Query()
	if query.Get("url") == "" {
		return nil, hint.Errorf("%w", receipt.Uninspectable).
			With("Say where the request goes, as in /v1/sign?url=/openai/responses.")
	}
	request := egress.ModelRequest{
		Method: http.MethodPost,
		URL:    query.Get("url"),
		Redact: query.Get("redact") == "true",
	}
	if !strings.HasPrefix(request.URL, "/") {
		request.URL = openshell.Respell(request.URL)
	}
	remote := egress.Remote{ModelRequest: request, Agent: query.Get("agent"), Session: query.Get("session")}
	signed, err := s.Receipts.SignFor(name, remote, body)
	switch {
	case err != nil:
		return nil, err
	case signed.Reason != "":
		return signed, signed.Reason
	}
	return signed, nil
}
