// Package mirrortest stands in for a company's network: a root certificate of its own, and a
// proxy behind which every name leads to the test's handler. Start with [Serve]. It is all on loopback.
package mirrortest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"
)

// Network serves one handler under any name.
type Network struct {
	Root   string // the company's certificate, as PEM
	Proxy  string // the proxy's address
	Direct string // the handler's own address, with HTTPS, on loopback
	// TLS is for a further listener of the test's.
	TLS *tls.Config

	key    *ecdsa.PrivateKey
	root   *x509.Certificate
	issued sync.Map // certificates, by name
}

// Serve starts the servers, and ends them with the test.
func Serve(tb testing.TB, handler http.Handler) *Network {
	tb.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		tb.Fatal(err)
	}
	n := &Network{key: key, root: template("Company root")}
	n.root.IsCA = true
	n.root.KeyUsage = x509.KeyUsageCertSign
	n.root.SubjectKeyId = []byte("company")
	der, err := x509.CreateCertificate(rand.Reader, n.root, n.root, &key.PublicKey, key)
	if err != nil {
		tb.Fatal(err)
	}
	n.Root = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))

	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	n.TLS = &tls.Config{GetCertificate: n.certificate, NextProtos: []string{"h2", "http/1.1"}}
	server.Listener = tls.NewListener(server.Listener, n.TLS)
	server.Start()
	tb.Cleanup(server.Close)
	address := server.Listener.Addr().String()
	n.Direct = "https://" + address

	proxy := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect {
			tunnel(out, address)
		} else {
			handler.ServeHTTP(out, r)
		}
	}))
	tb.Cleanup(proxy.Close)
	n.Proxy = proxy.URL
	return n
}

func template(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(24 * time.Hour),
		BasicConstraintsValid: true,
	}
}

func (n *Network) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	if issued, ok := n.issued.Load(hello.ServerName); ok {
		return issued.(*tls.Certificate), nil
	}
	leaf := template("Company server")
	leaf.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1)}
	if hello.ServerName != "" {
		leaf.DNSNames = []string{hello.ServerName}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	der, err := x509.CreateCertificate(rand.Reader, leaf, n.root, &key.PublicKey, n.key)
	if err != nil {
		return nil, err
	}
	issued := &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
	n.issued.Store(hello.ServerName, issued)
	return issued, nil
}

func tunnel(out http.ResponseWriter, address string) {
	client, buffers, err := http.NewResponseController(out).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(server, buffers)
		server.Close()
	}()
	_, _ = io.Copy(client, server)
}
