package openshelltest

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bufbuild/protocompile"
	"github.com/go-json-experiment/json"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"picket/internal/core/receipt"
)

// OpenShell's limits.
const (
	MaxBody      = 4 << 20
	PingEvery    = 10 * time.Second
	callTimeout  = 30 * time.Second
	maxReason    = 4 << 10
	maxMutations = 64
)

// Object is a message in protobuf's JSON form.
type Object = map[string]any

// Client is one connection to the middleware.
type Client struct {
	*Gateway
	Dials atomic.Int32

	conn    *grpc.ClientConn
	service protoreflect.ServiceDescriptor
}

// Connect speaks by the middleware.proto in dir.
func (g *Gateway) Connect(dir string) *Client {
	g.t.Helper()
	sources := &protocompile.SourceResolver{ImportPaths: []string{dir}}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(sources)}
	files, err := compiler.Compile(g.t.Context(), "middleware.proto")
	must(g.t, err)
	c := &Client{Gateway: g, service: files[0].Services().Get(0)}
	c.conn, err = grpc.NewClient("passthrough:///"+g.site.Address,
		grpc.WithTransportCredentials(credentials.NewClientTLSFromCert(g.site.Roots, "")),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: PingEvery, PermitWithoutStream: true}),
		grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
			c.Dials.Add(1)
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}))
	must(g.t, err)
	g.t.Cleanup(func() { c.conn.Close() })
	return c
}

// Call decodes the reply into out. An empty token is not sent.
func (c *Client) Call(token, name string, in Object, out any) error {
	method := c.service.Methods().ByName(protoreflect.Name(name))
	request := dynamicpb.NewMessage(method.Input())
	reply := dynamicpb.NewMessage(method.Output())
	text, err := json.Marshal(in)
	if err == nil {
		err = protojson.Unmarshal(text, request)
	}
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.t.Context(), callTimeout)
	defer cancel()
	if token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
	}
	if err := c.conn.Invoke(ctx, "/"+string(c.service.FullName())+"/"+name, request, reply); err != nil {
		return err
	}
	if len(reply.GetUnknown()) > 0 {
		c.t.Errorf("the reply to %s has a field that the schema lacks", name)
	}
	if text, err = protojson.Marshal(reply); err != nil {
		return err
	}
	return json.Unmarshal(text, out)
}

// hidden reports whether OpenShell neither shows a header nor lets it be changed.
func hidden(name string) bool {
	const names = `^((proxy-)?(authorization|connection)|proxy-authenticate|cookie|host|content-length|` +
		`transfer-encoding|keep-alive|te|trailer|upgrade|x-amz-.*|x-openshell-credential.*)$`
	return regexp.MustCompile(names).MatchString(strings.ToLower(name))
}

// CutsOff reports whether a supervisor would cut the connection over a body, after all middleware has allowed it.
func CutsOff(body []byte) bool {
	decoded := regexp.MustCompile(`%[[:xdigit:]]{2}`).ReplaceAllStringFunc(string(body), func(escape string) string {
		plain, _ := url.PathUnescape(escape) // it is well formed
		return plain
	})
	return strings.Contains(decoded, "openshell:resolve:env:") || strings.Contains(decoded, "OPENSHELL-RESOLVE-ENV-")
}

// Evaluation is what a supervisor sends for a request of its sandbox.
func Evaluation(sandbox, method string, target *url.URL, header http.Header, body []byte) Object {
	var headers []Object
	for name, values := range header {
		for _, value := range values {
			if !hidden(name) {
				headers = append(headers, Object{"name": strings.ToLower(name), "value": value})
			}
		}
	}
	origin, _ := receipt.Locate(target)
	return Object{
		"phase":           "SUPERVISOR_MIDDLEWARE_PHASE_PRE_CREDENTIALS",
		"middleware_name": "picket",
		"config":          Object{},
		"headers":         headers,
		"body":            body,
		"context":         Object{"request_id": "r", "sandbox_id": sandbox, "sandbox_name": "a label"},
		"target": Object{
			"scheme": target.Scheme, "host": target.Hostname(), "port": origin[strings.LastIndex(origin, ":")+1:],
			"method": method, "path": target.EscapedPath(), "query": target.RawQuery,
		},
	}
}

// Evaluate returns "" if the request may go on, having changed header as the
// middleware asks. Otherwise it returns the reason code of a denial, or
// middleware_failed and the cause.
func (c *Client) Evaluate(token string, evaluation Object, header http.Header) string {
	var result struct {
		Decision  string `json:"decision"`
		Reason    string `json:"reason"`
		Code      string `json:"reasonCode"`
		HasBody   bool   `json:"hasBody"`
		Mutations []struct {
			Remove struct {
				Name string `json:"name"`
			} `json:"remove"`
		} `json:"headerMutations"`
	}
	if err := c.Call(token, "EvaluateHttpRequest", evaluation, &result); err != nil {
		return "middleware_failed: " + err.Error()
	}
	denied := result.Decision == "DECISION_DENY"
	withinLimits := len(result.Reason) <= maxReason && len(result.Mutations) <= maxMutations && !result.HasBody
	validAllow := result.Decision == "DECISION_ALLOW" && result.Code == ""
	validDeny := denied && regexp.MustCompile(`^[a-z][a-z0-9_]{0,63}$`).MatchString(result.Code)
	valid := withinLimits && (validAllow || validDeny)
	for _, mutation := range result.Mutations {
		valid = valid && mutation.Remove.Name != "" && !hidden(mutation.Remove.Name)
		header.Del(mutation.Remove.Name)
	}
	if !valid {
		c.t.Errorf("OpenShell would take this result for a failure: %+v", result)
		return "middleware_failed"
	}
	return result.Code
}
