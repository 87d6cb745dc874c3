package doctor

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"strings"

	"picket/internal/agent"
	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/policy/wire"
	"picket/internal/serve/daemon"
)

// checkWire says in one line whether a guarded agent's model requests are redacted in this folder.
func checkWire(adapter agent.Adapter, trial agent.Trial, checks []Check) (_ []Check, holds bool) {
	wired, ok := adapter.(agent.Wired)
	if !ok || len(checks) == 0 {
		return nil, false
	}
	info := adapter.Info()
	start := agent.Start{Where: trial.Where, Env: home.Environment()}
	wiring := wired.Wiring(start)
	link, _, isSetUp := wire.Parse(wiring.BaseURL)
	name := info.ID + "-wire"
	switch {
	case !isSetUp && checks[0].Status != OK:
		return nil, false
	case !isSetUp:
		return []Check{withoutWire(name, info, wiring, start, trial)}, false
	}
	if err := tryWire(wired, wiring, link, trial); err != nil {
		return []Check{agent.Failed(name, err)}, false
	}
	if wiring.Override != "" {
		detail := "its model requests are not redacted here, since " + wiring.Override
		repair := "take that out, or use `" + info.Launcher + "`"
		return []Check{{Name: name, Status: Warn, Detail: detail, Hint: repair}}, false
	}
	detail := "its model requests are redacted on their way to " + wiring.Upstream
	if wiring.UsesPass {
		detail += ", and Picket holds the key"
	}
	return []Check{{Name: name, Status: OK, Detail: detail}}, true
}

// withoutWire warns only where one command would mend it, and the person has not chosen otherwise.
func withoutWire(name string, info agent.Info, wiring agent.Wiring, start agent.Start, trial agent.Trial) Check {
	check := Check{Name: name, Status: OK, Detail: "its model requests are not redacted"}
	hindrance := wiring.Hindrance(start, trial.Policy)
	switch {
	case hindrance != "":
		check.Detail += ": " + hindrance
	case wiring.HasUntriedLogin():
		check.Detail += ": under a subscription login that takes `picket init --accept " + agent.OfferWire + "`"
	case wiring.AwaitsRequest():
		check.Detail += ": that takes `" + info.Launcher + "`, or `picket init --accept " + agent.OfferWire + "`"
	default:
		check.Status = Warn
		check.Hint = "run `picket init " + info.ID + "`"
	}
	return check
}

// tryWire sends a body that the wire must refuse, so that nothing reaches the provider.
func tryWire(wired agent.Wired, wiring agent.Wiring, link wire.Link, trial agent.Trial) error {
	dirs := trial.Where.Dirs
	if err := wiring.Outdated(link, wire.Load(dirs)); err != nil {
		return err
	}
	if wiring.Credential == agent.Subscription && !link.Login {
		return hint.Errorf("it now has a subscription login, which the wire refuses").With("run `picket init`")
	}
	if wiring.UsesPass && trial.Policy.Egress.KeyFor(wiring.Upstream) == nil {
		return hint.Errorf("no [[provider]] holds its key any more").With("add one, or run `picket init`")
	}
	if err := daemon.HoldWire(dirs); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), agent.ProbeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, wiring.BaseURL+"/probe", strings.NewReader("{"))
	if err != nil {
		return err
	}
	certificate, err := wire.LoadCertificate(dirs)
	if err != nil {
		return hint.Errorf("the wire's certificate does not load: %w", err).With("run `picket init`")
	}
	roots := x509.NewCertPool()
	roots.AddCert(certificate.Leaf)
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots}}
	reply, err := transport.RoundTrip(request)
	if err != nil {
		return hint.Errorf("the wire does not answer: %w", err).With("run `picket stop`, then this again")
	}
	defer reply.Body.Close()
	_, _ = io.Copy(io.Discard, reply.Body) // only the status counts
	if reply.StatusCode != wired.WireClient().RefusalStatus {
		return hint.Errorf("the wire did not refuse a request that cannot be scanned").
			With("run `picket stop`, and install Picket again")
	}
	return nil
}
