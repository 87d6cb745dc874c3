// Package openshell is Picket's verifier as a pre-credentials middleware of
// OpenShell 0.0.116 and 0.1.x. Start with [New]; [Registration] and
// [SandboxPolicy] write OpenShell's side. A request that does not verify is
// denied, so it is stopped whatever on_error says.
package openshell

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	"connectrpc.com/connect"

	"picket/internal/base/hint"
	"picket/internal/core/receipt"
	"picket/internal/egress"
	"picket/internal/guard"
	"picket/internal/policy"
)

// Path is what the service's methods begin with.
const Path = "/openshell.middleware.v1.SupervisorMiddleware/"

const (
	// maxMessage leaves room for the headers, target and context around a body.
	maxMessage = 5 << 20
	contract   = "openshell.supervisor-middleware.contract"
	// serviceVersion changes when OpenShell could notice a difference.
	serviceVersion = "1"
)

// Middleware serves the gRPC service, as the user's [openshell] stands at each call.
type Middleware struct {
	guard    *guard.Guard
	receipts *egress.Receipts
	methods  *http.ServeMux
}

// A call is what is known before its message is read, and what came of it.
type call struct {
	*caller
	policy  *policy.Policy
	refusal error
}

type callKey struct{}

// New returns a middleware that verifies with receipts.
func New(receipts *egress.Receipts) *Middleware {
	m := &Middleware{guard: receipts.Guard(), receipts: receipts, methods: http.NewServeMux()}
	handle(m.methods, "Describe", describe)
	handle(m.methods, "ValidateConfig", validateConfig)
	handle(m.methods, "EvaluateHttpRequest", m.evaluate)
	return m
}

func handle[In, Out any](methods *http.ServeMux, name string, method func(*call, *In) (*Out, error)) {
	methods.Handle(Path+name, connect.NewUnaryHandlerSimple(Path+name, func(ctx context.Context, in *In) (*Out, error) {
		c := ctx.Value(callKey{}).(*call)
		c.refusal = nil
		out, err := method(c, in)
		if err != nil {
			c.refusal = fmt.Errorf("%w: %w", receipt.ContextMismatch, err)
		}
		return out, err
	}, connect.WithCodec(codec{}), connect.WithReadMaxBytes(maxMessage)))
}

// Serve answers one call, and returns why it refused. No message is read before
// the caller is known.
func (m *Middleware) Serve(w http.ResponseWriter, r *http.Request) (err error) {
	fail := func(code connect.Code, told error) {
		_ = connect.NewErrorWriter().Write(w, r, connect.NewError(code, told)) // a caller that has left needs no answer
	}
	c := &call{policy: m.guard.UserPolicy(), refusal: receipt.Uninspectable} // until a method has its message
	gateway := c.policy.Egress.Server.OpenShell
	if gateway == nil {
		fail(connect.CodeUnavailable, errors.New("the policy of this Picket server is broken, or has no [openshell]"))
		return receipt.PolicyBroken
	}
	if c.caller, err = authenticate(gateway, r.Header, m.guard.Now); hint.Of(err) != "" {
		fail(connect.CodeUnavailable, receipt.KeyUnreadable)
		return fmt.Errorf("%w: %w", receipt.KeyUnreadable, err)
	} else if err != nil {
		fail(connect.CodeUnauthenticated, err)
		return receipt.TokenRefused
	}
	m.methods.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callKey{}, c)))
	return c.refusal
}

func describe(c *call, request *describeRequest) (*manifest, error) {
	own := &peer{
		Protocol:  &version{Major: 1},
		Name:      "picket",
		Version:   serviceVersion,
		Supported: []string{contract},
		Required:  []string{contract},
	}
	// 0.0.116 says nothing of itself.
	if request.Gateway != nil && !own.worksWith(request.Gateway) {
		cause := errors.New("this Picket speaks protocol 1 with only the capability " + contract)
		return nil, connect.NewError(connect.CodeFailedPrecondition, cause)
	}
	return &manifest{
		Name: own.Name, Version: own.Version, Audience: audience(c.policy.Egress.Server.OpenShell), Extension: own,
		Bindings: []*binding{
			{Operation: operationHTTPRequest, Phase: phasePreCredentials, MaxPayload: policy.OpenShellMaxBody},
		},
	}, nil
}

func (p *peer) worksWith(other *peer) bool {
	sameProtocol := other.Protocol != nil && other.Protocol.Major == p.Protocol.Major
	needsMore := slices.ContainsFunc(other.Required, func(capability string) bool { return capability != contract })
	return sameProtocol && !needsMore && slices.Contains(other.Supported, contract)
}

// validateConfig words its reasons for OpenShell, which keeps only 160 letters, digits, spaces and _-: of one.
func validateConfig(c *call, request *validateRequest) (*validateResponse, error) {
	switch name := c.policy.Egress.Server.OpenShell.Name; {
	case c.Kind != "gateway":
		return nil, connect.NewError(connect.CodePermissionDenied,
			errors.New("only the gateway validates a configuration"))
	case request.Middleware != name:
		return &validateResponse{Reason: "this server has another name under openshell in its policy"}, nil
	case len(request.Config) > 0:
		return &validateResponse{Reason: "Picket takes no config here: the policy file of its server applies"}, nil
	}
	return &validateResponse{Valid: true}, nil
}

func (m *Middleware) evaluate(c *call, request *evaluation) (*result, error) {
	c.refusal = m.verify(c, request)
	if c.refusal != nil {
		reason, _ := errors.AsType[receipt.Reason](c.refusal)
		denial := &result{Decision: decisionDeny, ReasonCode: string(reason), Reason: reason.Advice()}
		return denial, nil //nolint:nilerr // an error would pass under fail_open
	}
	dropReceipt := &mutation{Remove: &header{Name: strings.ToLower(receipt.Header)}}
	return &result{Decision: decisionAllow, Mutations: []*mutation{dropReceipt}}, nil
}

// verify returns an error that wraps a [receipt.Reason].
func (m *Middleware) verify(c *call, request *evaluation) error {
	name := c.policy.Egress.Server.OpenShell.Name
	to := request.Target
	fromOwnSupervisor := c.Kind == "supervisor" && request.Context != nil && request.Context.Sandbox == c.Sandbox
	forThisBinding := request.Phase == phasePreCredentials && request.Middleware == name
	if !fromOwnSupervisor || !forThisBinding || to == nil {
		return receipt.ContextMismatch
	}
	address := to.Scheme + "://" + net.JoinHostPort(strings.Trim(to.Host, "[]"), fmt.Sprint(to.Port)) + to.Path
	if to.Query != "" {
		address += "?" + to.Query
	}
	destination, err := policy.Direct(address)
	if err != nil || !strings.HasPrefix(to.Path, "/") {
		return receipt.Uninspectable
	}
	// What parsing drops or respells would go to the provider unsigned.
	if destination.Scheme+"://"+destination.Host+destination.RequestURI() != address {
		return receipt.Uninspectable
	}
	headers := http.Header{}
	for _, h := range request.Headers {
		headers.Add(h.Name, h.Value)
	}
	return m.receipts.Verify(egress.Presented{
		Passage: egress.Passage{
			Method:     to.Method,
			Target:     destination,
			Sandbox:    c.Sandbox,
			Middleware: name,
			Policy:     c.policy,
		},
		Header: headers,
		Body:   func() ([]byte, error) { return request.Body, nil },
	})
}
