package egress

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/klauspost/compress/zstd"

	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/core/receipt"
	"picket/internal/guard"
	"picket/internal/policy/wire"
)

// A crossing is one request on the wire.
type crossing struct {
	*Handler
	request *http.Request
	address wire.Address
	client  wire.Client
	link    wire.Link
	rest    string // of the URL, after the link
}

func (s *WireServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := crossing{Handler: s.handler, request: r, address: s.currentAddress()}
	c.link, c.rest, _ = wire.Parse("http://" + c.address.Host() + r.RequestURI)
	client, isKnown := s.clients(c.link.Agent)
	if !isKnown || !c.address.Made(c.link) {
		_ = readBody(io.Discard, w, r) // it is refused either way
		refuseOnWire(w, client, hint.Errorf("its base URL was edited, or is not this Picket's").With(initAgain))
		return
	}
	c.client = client
	s.used.Store(true)
	s.open.Add(1)
	defer s.open.Add(-1)
	if r.Header.Get("Upgrade") != "" {
		// A WebSocket would send only what is new. This status has Codex turn to plain requests at once.
		w.WriteHeader(http.StatusUpgradeRequired)
		return
	}
	body, err := ReadBody(w, r)
	var to outbound
	if err == nil {
		to, body, err = c.prepare(body)
	}
	if err != nil {
		refuseOnWire(w, client, err)
		return
	}
	_ = c.forward(w, r, to, body) // the client has the reason
}

const initAgain = "run `picket init`, and start the agent again"

// prepare returns where the request goes, and the body that may go there.
func (c *crossing) prepare(body []byte) (outbound, []byte, error) {
	current := c.guard.UserPolicy()
	if current.LacksGoodVersion() {
		return outbound{}, nil, hint.Errorf("your picket.toml does not load and has no last good version").
			With("mend the file; `picket doctor` shows the fault")
	}
	if err := c.checkLogin(); err != nil {
		return outbound{}, nil, err
	}
	upstream, err := c.upstream()
	if err != nil {
		return outbound{}, nil, err
	}
	to := outbound{transport: c.transport, header: passedOn(c.request.Header)}
	to.target, err = url.Parse(strings.TrimRight(upstream, "/") + c.rest)
	if err != nil || c.rest != "" && c.rest[0] != '/' {
		return outbound{}, nil, receipt.RouteUnknown
	}
	if err := c.lendKey(&to, current.Egress.KeyFor(upstream)); err != nil {
		return outbound{}, nil, err
	}
	redacted, err := c.redact(body)
	if err != nil || redacted == nil {
		return to, body, err
	}
	to.header.Del("Content-Encoding")
	return to, redacted, nil
}

func (c *crossing) session() string {
	id := c.request.Header.Get(c.client.SessionHeader)
	return id[:min(len(id), guard.MaxIDLength)]
}

// checkLogin refuses a way of logging in that the route was not made for.
func (c *crossing) checkLogin() error {
	isLogin := c.client.IsLogin(c.request.Header)
	switch {
	case isLogin && !c.link.Login:
		return hint.Errorf("the agent now has a subscription login, and the wire was set up for a key").
			With("run `picket init`, with `--accept wire` to keep the wire, and start the agent again")
	case !isLogin && c.link.Login && c.client.LoginHasOwnUpstream:
		return hint.Errorf("the agent now has a key, and the wire was set up for a subscription login").With(initAgain)
	}
	return nil
}

// upstream follows the base URL that a hook saw the agent start with.
func (c *crossing) upstream() (string, error) {
	if c.link.Written || c.session() == "" {
		return c.link.Upstream, nil
	}
	followed, found, err := c.guard.Wire.Upstream(c.session(), c.link)
	if found || err != nil {
		return followed, err
	}
	// With no hook to tell, another key is the only sign of another provider.
	isMarked := func(key string) bool { return c.address.Mark(key) == c.link.KeyMark }
	if c.link.KeyMark != "" && !c.sends(isMarked) {
		return "", hint.Errorf("no hook has said where this session's key belongs, and init saw another").
			With(initAgain)
	}
	return c.link.Upstream, nil
}

func (c *crossing) redact(body []byte) ([]byte, error) {
	header := c.request.Header
	if len(header.Values("Content-Encoding")) > 0 {
		plain, err := decompress(header, body)
		if err != nil {
			return nil, err
		}
		body = plain
	}
	path, err := url.QueryUnescape(c.rest)
	if err != nil {
		return nil, receipt.RouteUnknown
	}
	sender := guard.WireSender{Agent: c.link.Agent, Session: c.session()}
	return c.guard.Wire.Redact(sender, header.Get(c.client.ThreadHeader), path, body)
}

func decompress(header http.Header, body []byte) ([]byte, error) {
	if strings.Join(header.Values("Content-Encoding"), ",") != "zstd" {
		return nil, receipt.Uninspectable
	}
	reader, err := zstd.NewReader(bytes.NewReader(body),
		zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(strictjson.MaxSize))
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	plain, err := io.ReadAll(io.LimitReader(reader, strictjson.MaxSize+1))
	switch {
	case err != nil || len(plain) == 0:
		return nil, receipt.Uninspectable
	case len(plain) > strictjson.MaxSize:
		return nil, receipt.Oversized
	}
	return plain, nil
}

// passedOn keeps every header but those of the connection, and those that could draw a reply with status 304.
func passedOn(sent http.Header) http.Header {
	header := sent.Clone()
	for _, name := range []string{
		"Connection", "Keep-Alive", "Proxy-Authorization", "Proxy-Connection", "Te", "Trailer", "Transfer-Encoding",
		"Expect", "Content-Length", "If-None-Match", "If-Modified-Since",
	} {
		header.Del(name)
	}
	return header
}

func refuseOnWire(w http.ResponseWriter, client wire.Client, cause error) {
	status := cmp.Or(client.RefusalStatus, http.StatusForbidden)
	body, _ := strictjson.Marshal(map[string]any{"type": "error", "error": map[string]any{ // plain values
		"type": "permission_error", "message": "Picket did not send this request: " + hint.Text(explained(cause)) + ".",
	}})
	w.Header().Set("X-Should-Retry", "false")
	answer(w, status, body)
}

// explained gives a cause its repair, if it has none.
func explained(cause error) error {
	switch {
	case errors.Is(cause, receipt.Oversized):
		return hint.Errorf("it is larger than the limit of 64 MiB").With("start a new session")
	case errors.Is(cause, receipt.Uninspectable):
		return hint.Errorf("its body is not one JSON object in UTF-8, plain or in zstd, so it cannot be scanned").
			With("upgrade Picket, or do without the wire: `%s=off picket init`", wire.Switch)
	case errors.Is(cause, receipt.RouteUnknown):
		return hint.Errorf("the wire does not serve this path").With("send it to the provider's own address")
	case hint.Of(cause) == "":
		return hint.Errorf("%w", cause).With("run `picket doctor`")
	}
	return cause
}
