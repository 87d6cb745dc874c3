// Package egress stands between agents and their providers, and holds the keys.
// [Receipts] signs and verifies. [NewServer] follows the policy, and [NewHandler]
// can be mounted elsewhere. A key is added only to a verified request, goes only
// to its own upstream, and is never shown to the client.
package egress

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"

	"picket/internal/base/strictjson"
	"picket/internal/core/receipt"
	"picket/internal/egress/signer"
	"picket/internal/guard"
	"picket/internal/policy"
)

const (
	bodyTimeout = 2 * time.Minute
	pingAfter   = 30 * time.Second
)

// Handler serves /NAME/... for each provider of the user's policy.
type Handler struct {
	guard     *guard.Guard
	receipts  *Receipts
	keys      keys
	signer    signer.Client
	transport *http.Transport
	buffers   buffers
}

// NewHandler returns a handler that verifies with receipts.
func NewHandler(receipts *Receipts) *Handler {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	// A compressor would hold the stream back, and hide an echo of the key.
	transport.DisableCompression = true
	transport.MaxIdleConnsPerHost = 32
	// After a sleep or a change of network, every retry would wait on the one dead connection.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: pingAfter}
	return &Handler{guard: receipts.guard, receipts: receipts, transport: transport}
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_ = h.Serve(w, r, r.URL.RequestURI(), "") // the client and the journal have the reason
}

// Serve answers a request for /NAME/... that comes from a sandbox, if that is
// not empty. It returns why the provider's reply was not passed on.
func (h *Handler) Serve(w http.ResponseWriter, r *http.Request, uri, sandbox string) error {
	current := h.guard.UserPolicy()
	provider, target, err := current.Egress.Resolve(uri)
	if current.LacksGoodVersion() {
		err = receipt.PolicyBroken
	} else if current.Egress.Direct() {
		err = receipt.ProviderUnknown
	}
	if err != nil {
		return refuseUnread(w, r, err)
	}
	if server := current.Egress.Signer; server != nil {
		return h.relay(w, r, server, provider, target)
	}
	var (
		body []byte
		api  receipt.API
		key  string
	)
	header := forwarded(r.Header, provider)
	err = h.receipts.Verify(Presented{
		Passage: Passage{Method: r.Method, Target: target, Sandbox: sandbox, Middleware: OwnEgress, Policy: current},
		Header:  header,
		Body: func() (_ []byte, err error) {
			body, err = ReadBody(w, r)
			return body, err
		},
		Ready: func() (err error) {
			if api, err = receipt.Route(target); err != nil {
				return err
			}
			if key, err = h.key(provider); err != nil {
				return fmt.Errorf("%w: %w", receipt.KeyUnreadable, err)
			}
			return nil
		},
	})
	if err != nil {
		return refuseUnread(w, r, err)
	}
	header.Del(receipt.Header)
	header.Set(credential(provider, api, key))
	return h.forward(w, r, outbound{h.transport, target, header, key, provider}, body)
}

func (h *Handler) key(provider *policy.Provider) (string, error) {
	key, err := h.keys.get(provider, h.guard.Now())
	if err == nil {
		h.guard.Scanners.HoldKey(provider.Name, key)
	}
	return key, err
}

// outbound is a request on its way on. Its header holds the key.
type outbound struct {
	transport http.RoundTripper
	target    *url.URL
	header    http.Header
	key       string
	provider  *policy.Provider // whose key it is; nil for a server's token
}

func (h *Handler) forward(w http.ResponseWriter, r *http.Request, to outbound, body []byte) (failure error) {
	length := int64(len(body))
	once := &sentOnce{rest: body}
	proxy := httputil.ReverseProxy{
		Rewrite: func(request *httputil.ProxyRequest) {
			out := request.Out
			out.URL = to.target
			out.Host = ""
			out.Header = to.header
			out.Trailer = nil
			out.TransferEncoding = nil
			if length > 0 {
				out.Body = once
			} else {
				out.Body = nil
			}
			out.ContentLength = length
		},
		ModifyResponse: func(reply *http.Response) error {
			if reply.StatusCode == http.StatusUnauthorized && to.provider != nil {
				h.keys.forget(to.provider)
			}
			return vet(reply, to.key)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { failure = fail(w, err, to.key) },
		Transport:    to.transport, FlushInterval: -1, BufferPool: &h.buffers, ErrorLog: silent(),
	}
	proxy.ServeHTTP(w, r)
	return failure
}

// ReadBody reads a request's body within the limits on size and time. The error
// is a [receipt.Reason].
func ReadBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	// A server's bodies come with stricter limits of their own.
	if limited, ok := r.Body.(interface{ ReadWhole() ([]byte, error) }); ok {
		return limited.ReadWhole()
	}
	buffer := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), strictjson.MaxSize)+bytes.MinRead))
	err := readBody(buffer, w, r)
	return buffer.Bytes(), err
}

func readBody(into io.Writer, w http.ResponseWriter, r *http.Request) error {
	if r.ContentLength > strictjson.MaxSize {
		return receipt.Oversized
	}
	// The deadline must not outlast the reading, or it would end the reply.
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout)) // not every server can
	defer control.SetReadDeadline(time.Time{})               //nolint:errcheck // the same
	_, err := io.Copy(into, http.MaxBytesReader(w, r.Body, strictjson.MaxSize))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return receipt.Oversized
	} else if reason, refused := errors.AsType[receipt.Reason](err); refused {
		return reason
	} else if err != nil {
		return receipt.Uninspectable
	}
	return nil
}

// refuseUnread lets the client finish sending. Cut off, it would see a broken
// connection in place of the reason, and retry.
func refuseUnread(w http.ResponseWriter, r *http.Request, err error) error {
	if !errors.Is(err, receipt.Oversized) && !errors.Is(err, receipt.Uninspectable) {
		_ = readBody(io.Discard, w, r) // it is refused either way
	}
	return Refuse(w, err)
}

// sentOnce lets go of a body as soon as it is sent: the reply may take minutes.
type sentOnce struct{ rest []byte }

func (s *sentOnce) Read(p []byte) (int, error) {
	n := copy(p, s.rest)
	s.rest = s.rest[n:]
	if len(s.rest) == 0 {
		s.rest = nil
		return n, io.EOF
	}
	return n, nil
}

func (*sentOnce) Close() error { return nil }

// Refuse answers with the [receipt.Reason] in err, and returns err.
func Refuse(w http.ResponseWriter, err error) error {
	reason, _ := errors.AsType[receipt.Reason](err)
	w.Header().Set("X-Should-Retry", "false")
	answer(w, http.StatusForbidden, reason.Body())
	return err
}

// errUnreachable is told to no client, and so has no advice.
const errUnreachable receipt.Reason = "upstream_unreachable"

// fail answers for a provider that did not. Clients retry a 502, with a new receipt.
func fail(w http.ResponseWriter, err error, key string) error {
	if errors.Is(err, receipt.UpstreamRedirect) {
		return Refuse(w, err)
	}
	cause := err.Error()
	if key != "" {
		cause = strings.ReplaceAll(cause, key, "*")
	}
	body, _ := strictjson.Marshal(map[string]any{"type": "error", "error": map[string]any{ // plain values
		"type": "api_error", "code": http.StatusBadGateway, "status": "UNAVAILABLE",
		"message": "Picket's egress cannot reach the provider: " + cause,
	}})
	answer(w, http.StatusBadGateway, body)
	return errUnreachable
}

func answer(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body) // a client that has left needs no answer
}

// silent keeps what peers send out of the daemon's standard error.
func silent() *log.Logger { return log.New(io.Discard, "", 0) }

// buffers are small, since each open stream holds one and events are short.
type buffers struct{ pool sync.Pool }

const bufferSize = 2 * policy.MaxKey

func (b *buffers) Get() []byte {
	if buffer, ok := b.pool.Get().(*[bufferSize]byte); ok {
		return buffer[:]
	}
	return make([]byte, bufferSize)
}

func (b *buffers) Put(buffer []byte) { b.pool.Put((*[bufferSize]byte)(buffer)) }
