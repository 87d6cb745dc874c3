package server

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net/http"
	"time"

	"picket/internal/base/hint"
	"picket/internal/policy"
)

// probeTimeout outlasts a database that hangs.
const probeTimeout = 20 * time.Second

// Probe asks this machine's server whether it is ready, and returns when its certificate ends.
func Probe(settings policy.Server) (time.Time, error) {
	pair, err := loadPair(settings)
	if err != nil {
		return time.Time{}, err
	}
	end := pair.Leaf.NotAfter
	if time.Now().After(end) {
		return end, hint.Errorf("the server's certificate ended on %s", end.Format(time.DateOnly)).
			With("renew %s; the server takes it up by itself", settings.CertFile)
	}
	if settings.OpenShell != nil && pair.Leaf.IsCA {
		return end, hint.Errorf("OpenShell refuses the server's certificate, which has CA:TRUE").
			With("make %s again, with -addext basicConstraints=critical,CA:FALSE", settings.CertFile)
	}
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+settings.Listen+"/readyz", nil)
	if err != nil {
		return end, err
	}
	// The certificate is for a name that is not known here, so it is compared with the file instead.
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	reply, err := transport.RoundTrip(request)
	if err != nil {
		return end, hint.Errorf("no other machine is served: %w", err).
			With("run `picket stop`, then `picket serve`: a daemon that starts on demand serves only this one")
	}
	defer reply.Body.Close()
	if !reply.TLS.PeerCertificates[0].Equal(pair.Leaf) {
		return end, hint.Errorf("%s answers with another certificate than cert_file", settings.Listen).
			With("restart `picket serve`, which names a port that is taken")
	}
	if reply.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(reply.Body, 64)) // the status says enough
		return end, hint.Errorf("the server is not ready: %s", bytes.TrimSpace(reason)).With("its log has the cause")
	}
	return end, nil
}
