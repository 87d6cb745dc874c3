package policy

import (
	"cmp"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"picket/internal/base/strictjson"
)

const (
	defaultRate        = 50
	defaultHeldMiB     = 256
	defaultConnections = 4096
	defaultDrain       = 25 * time.Second // within the 30 that service managers usually give
)

// OpenShellMaxBody is the largest request that OpenShell shows to a middleware.
const OpenShellMaxBody = 4 << 20

// Server is how `picket serve` listens for other machines.
type Server struct {
	Listen            string // empty if it does not
	CertFile, KeyFile string
	Rate              int   // requests a second, for one token at one replica
	MaxRequest        int64 // bytes
	MaxHeld           int64 // bytes of memory for all requests at once
	MaxConnections    int
	Drain             time.Duration
	OpenShell         *OpenShell // nil if it is no middleware
}

// OpenShell names the gateway whose supervisors may call the middleware.
type OpenShell struct {
	Name           string // of the registration
	GatewayID      string
	GatewayKeyFile string
}

// Signer is a server that signs for this machine, which then holds no key.
type Signer struct {
	URL       string // without a final slash
	TokenFile string
	CAFile    string // empty for the system's roots
	Proxy     string // empty for the environment's
	// OpenShell is set if requests go straight to the provider, and a supervisor
	// on the way verifies them. Otherwise they go to the server's egress.
	OpenShell bool
}

type serverKeys struct {
	Server struct {
		Listen         string  `toml:"listen"`
		CertFile       string  `toml:"cert_file"`
		KeyFile        string  `toml:"key_file"`
		Rate           *int    `toml:"rate"`
		MaxRequest     *int    `toml:"max_request_mib"`
		MaxHeld        *int    `toml:"max_held_mib"`
		MaxConnections *int    `toml:"max_connections"`
		Drain          *string `toml:"drain"`
	} `toml:"server"`
	OpenShell struct {
		Name           string `toml:"name"`
		GatewayID      string `toml:"gateway_id"`
		GatewayKeyFile string `toml:"gateway_key_file"`
	} `toml:"openshell"`
	Signer struct {
		URL       string `toml:"url"`
		TokenFile string `toml:"token_file"`
		CAFile    string `toml:"ca_file"`
		Proxy     string `toml:"proxy"`
		Verifier  string `toml:"verifier"`
	} `toml:"signer"`
}

func (l *layer) applyServer(e *Egress) error {
	if !l.Has("server") {
		if l.Has("openshell") {
			return l.Errorf([]any{"openshell"}, "[openshell] needs a [server] to listen on").
				With(`add one; inside a sandbox, write verifier = "openshell" under [signer] instead`)
		}
		return nil
	}
	at := func(key string) []any { return []any{"server", key} }
	written := l.Server
	server := Server{
		Listen:   strings.TrimSpace(written.Listen),
		CertFile: l.filePath(written.CertFile),
		KeyFile:  l.filePath(written.KeyFile),
		Rate:     *cmp.Or(written.Rate, new(defaultRate)),
		Drain:    defaultDrain,

		MaxConnections: *cmp.Or(written.MaxConnections, new(defaultConnections)),
	}
	_, port, _ := net.SplitHostPort(server.Listen)
	mebibytes := *cmp.Or(written.MaxRequest, new(strictjson.MaxSize>>20))
	held := *cmp.Or(written.MaxHeld, new(defaultHeldMiB))
	switch number, err := strconv.ParseUint(port, 10, 16); {
	case err != nil || number == 0:
		return l.Errorf(at("listen"), "listen is not an address with a port").With(`write it like "0.0.0.0:8443"`)
	case server.CertFile == "" || server.KeyFile == "":
		return l.Errorf([]any{"server"}, "the server has no certificate").
			With("set cert_file and key_file to files in PEM")
	case server.Rate < 1 || server.Rate > 1_000_000:
		return l.Errorf(at("rate"), "rate is out of range").With("write 1 to 1000000 requests a second")
	case server.MaxConnections < 1 || server.MaxConnections > 1_000_000:
		return l.Errorf(at("max_connections"), "max_connections is out of range").With("write 1 to 1000000")
	case mebibytes < 1 || mebibytes > strictjson.MaxSize>>20:
		return l.Errorf(at("max_request_mib"), "max_request_mib is out of range").
			With("write 1 to %d", strictjson.MaxSize>>20)
	case held < mebibytes || held > 1<<20:
		return l.Errorf(at("max_held_mib"), "max_held_mib is out of range").
			With("write %d, which is max_request_mib, to %d", mebibytes, 1<<20)
	}
	server.MaxRequest = int64(mebibytes) << 20
	server.MaxHeld = int64(held) << 20
	if err := l.duration(&server.Drain, written.Drain, at("drain")...); err != nil {
		return err
	}
	e.Server = server
	return l.applyOpenShell(&e.Server)
}

func (l *layer) applyOpenShell(server *Server) error {
	if !l.Has("openshell") {
		return nil
	}
	written := l.OpenShell
	gateway := &OpenShell{
		Name:           cmp.Or(written.Name, "picket"),
		GatewayID:      strings.TrimSpace(written.GatewayID),
		GatewayKeyFile: l.filePath(written.GatewayKeyFile),
	}
	wellFormed := regexp.MustCompile(`^[\w./-]{1,128}$`).MatchString(gateway.Name)
	reserved := strings.HasPrefix(gateway.Name, "openshell/") || gateway.Name == OwnEgress
	if !wellFormed || reserved {
		return l.Errorf([]any{"openshell", "name"}, "this cannot be the name of a registration").
			With("use letters, digits and ._/-, outside openshell/ and other than %s", OwnEgress)
	}
	if gateway.GatewayID == "" || gateway.GatewayKeyFile == "" {
		return l.Errorf([]any{"openshell"}, "[openshell] needs gateway_id and gateway_key_file").
			With("take gateway_id, and the file in public_key_path, " +
				"from [openshell.gateway.gateway_jwt] in the gateway's configuration")
	}
	server.OpenShell = gateway
	return nil
}

func (l *layer) applySigner(e *Egress) error {
	if !l.Has("signer") {
		return nil
	}
	at := func(key string) []any { return []any{"signer", key} }
	written := l.Signer
	address, err := l.baseURL(written.URL, at("url")...)
	switch {
	case err != nil || !strings.HasPrefix(address, "https://"):
		return l.Errorf(at("url"), "url is not the HTTPS address of a server").
			With(`write it like "https://picket.example.com:8443"`)
	case written.TokenFile == "":
		return l.Errorf([]any{"signer"}, "the signer has no token_file").
			With("run `picket token issue NAME` on the server, and put what it prints in a file")
	case written.Verifier != "" && written.Verifier != "egress" && written.Verifier != "openshell":
		return l.Errorf(at("verifier"), "verifier cannot be %q", written.Verifier).With(`write "egress" or "openshell"`)
	case l.Has("server"):
		return l.Errorf([]any{"signer"}, "a server signs for itself").With("keep either [server] or [signer]")
	}
	signer := &Signer{
		URL:       address,
		TokenFile: l.filePath(written.TokenFile),
		CAFile:    l.filePath(written.CAFile),
		OpenShell: written.Verifier == "openshell",
	}
	if written.Proxy != "" {
		if signer.Proxy, err = l.baseURL(written.Proxy, at("proxy")...); err != nil {
			return l.Errorf(at("proxy"), "proxy is not the address of a proxy").
				With(`write it like "http://proxy.example.com:3128"; ` +
					"one with a login needs HTTPS_PROXY and `picket serve`")
		}
	}
	e.Signer = signer
	return nil
}
