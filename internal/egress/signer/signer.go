// Package signer is the client of a server that signs for this machine. Start
// with [Client.Do]. The token goes only to the policy's URL, over verified TLS,
// and is in no error.
package signer

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"picket/internal/base/hint"
	"picket/internal/base/strictjson"
	"picket/internal/base/tomlfile"
	"picket/internal/core/receipt"
	"picket/internal/policy"
)

const (
	dialTimeout = 3 * time.Second
	// timeout is less than the extension waits for a receipt.
	timeout = 20 * time.Second
	// pingAfter finds a connection that died while a laptop slept.
	pingAfter = 15 * time.Second
)

// Refusal is the body of a server's reply whose status is not 200.
type Refusal struct {
	Reason  receipt.Reason `json:"reason"`
	Message string         `json:"message"`
}

// Identity is what a server says of a token.
type Identity struct {
	Name      string   `json:"name"`
	Providers []string `json:"providers"` // of its egress
	OpenShell bool     `json:"openshell"` // it is a middleware
}

// Client keeps its connections for as long as the trusted certificates and the
// proxy stay the same. The zero value is ready, and it is safe for concurrent use.
type Client struct {
	mu        sync.Mutex
	roots     []byte
	proxy     string
	transport *http.Transport
}

// Connect returns what a request to the server needs, as the files stand now.
func (c *Client) Connect(signer *policy.Signer) (transport http.RoundTripper, token string, err error) {
	data, err := tomlfile.Read(signer.TokenFile)
	if err != nil {
		return nil, "", hint.Errorf("cannot read the token: %w", err).
			With("put what `picket token issue` printed in that file, or mend token_file")
	}
	if token, err = policy.ParseKey(string(data), signer.TokenFile); err != nil {
		return nil, "", err
	}
	var roots []byte
	if signer.CAFile != "" {
		if roots, err = tomlfile.Read(signer.CAFile); err != nil || len(roots) == 0 {
			return nil, "", noRoots(signer)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.transport != nil && bytes.Equal(roots, c.roots) && signer.Proxy == c.proxy {
		return c.transport, token, nil
	}
	config := &tls.Config{}
	if roots != nil {
		config.RootCAs = x509.NewCertPool()
		loaded := config.RootCAs.AppendCertsFromPEM(bytes.TrimPrefix(roots, []byte("\ufeff")))
		if !loaded {
			return nil, "", noRoots(signer)
		}
	}
	proxy := http.ProxyFromEnvironment
	if signer.Proxy != "" {
		proxy = func(*http.Request) (*url.URL, error) { return url.Parse(signer.Proxy) }
	}
	c.roots = roots
	c.proxy = signer.Proxy
	c.transport = &http.Transport{
		Proxy:               proxy,
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: 2 * dialTimeout,
		IdleConnTimeout:     time.Minute,
		DisableCompression:  true,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: pingAfter},
	}
	return c.transport, token, nil
}

func noRoots(signer *policy.Signer) error {
	return hint.Errorf("cannot read a certificate from %s", signer.CAFile).
		With("put the server's certificate or its authority's there, in PEM, or mend ca_file")
}

// Do sends one request, and decodes the answer into result. The error wraps a
// [receipt.Reason] if the server refused.
func (c *Client) Do(signer *policy.Signer, method, uri string, body []byte, result any) error {
	transport, token, err := c.Connect(signer)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, signer.URL+uri, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	reply, err := transport.RoundTrip(request)
	if err == nil {
		defer reply.Body.Close()
		body, err = io.ReadAll(io.LimitReader(reply.Body, 2*strictjson.MaxSize)) // a redacted body comes in base64
	}
	if err != nil {
		return hint.Errorf("cannot reach the signer at %s: %w", signer.URL, err).
			With("check that it runs, and url, ca_file and proxy under [signer]")
	}
	var refusal Refusal
	if reply.StatusCode == http.StatusOK && strictjson.Unmarshal(body, result) == nil {
		return nil
	} else if strictjson.Unmarshal(body, &refusal) == nil && refusal.Reason != "" {
		return hint.Errorf("the signer at %s refused: %w", signer.URL, refusal.Reason).With("%s", refusal.Message)
	}
	return hint.Errorf("%s answered with status %d, and not as a Picket server does", signer.URL, reply.StatusCode).
		With("check url under [signer], and any proxy on the way")
}
