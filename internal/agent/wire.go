package agent

import (
	"cmp"
	"fmt"

	"picket/internal/agent/setup"
	"picket/internal/base/hint"
	"picket/internal/policy"
	"picket/internal/policy/wire"
)

// OfferWire puts the wire before a subscription login, or before an agent that sends its key as it starts.
const OfferWire = "wire"

// Wired is an agent whose model requests can pass the wire, which redacts them.
type Wired interface {
	Adapter
	WireClient() wire.Client
	// Wiring reads how the agent reaches its provider.
	Wiring(start Start) Wiring
	// ConnectWire plans to put a detour into the user's settings, in the place of any other. The zero one takes it out.
	ConnectWire(plan *setup.Plan, start Start, detour Detour) error
	// LaunchWire returns the arguments with which one launch takes a detour, whatever a project's settings say.
	LaunchWire(start Start, detour Detour) ([]string, error)
}

// Start is how an agent is started.
type Start struct {
	Where policy.Where
	Env   map[string]string
	Args  []string
	// IsOwn, set for a launch, reports whether a file of the project is the person's and not the repository's.
	IsOwn func(path string) bool
}

// Credential is what an agent logs in with.
type Credential int

// The credentials.
const (
	NoCredential Credential = iota
	OwnKey                  // also for a provider that wants none
	Subscription
)

// Wiring is how an agent reaches its provider.
type Wiring struct {
	// What holds without Picket.
	Upstream   string
	Written    bool // Upstream stands in the settings
	Credential Credential
	Key        string // the key, if it comes from the environment as Upstream does
	Obstacle   string // why the wire cannot serve the agent
	SpeaksTLS  bool   // its settings can have it trust the wire's certificate
	SendsEarly bool   // it sends its credential as it starts, to whoever has the port, before any hook can check

	// What holds with it.
	BaseURL  string // in the user's settings
	UsesPass bool   // the agent sends the pass, in place of a key
	Override string // a project's setting that leads round the wire, with its file
}

// Detour leads an agent to the wire.
type Detour struct {
	BaseURL     string
	PassFile    string // set if Picket holds the key
	Certificate string // the file to trust, if the agent speaks TLS
}

// Hindrance says why the wire cannot be set up. It is empty if it can, though perhaps only on request.
func (w Wiring) Hindrance(start Start, current *policy.Policy) string {
	switch {
	case start.Env[wire.Switch] == "off":
		return wire.Switch + " is off"
	case w.Obstacle != "":
		return w.Obstacle
	case !wire.CanCarry(w.Upstream):
		return "its base URL is not a plain address, with no login or query"
	case w.Credential == NoCredential && current.Egress.KeyFor(w.Upstream) == nil:
		return "Picket found no API key or login for it"
	}
	return ""
}

// HasUntriedLogin reports whether the person has yet to ask for the wire under a subscription.
func (w Wiring) HasUntriedLogin() bool {
	present, _, _ := wire.Parse(w.BaseURL)
	return w.Credential == Subscription && !present.Login
}

// AwaitsRequest reports whether init must leave the choice to the person.
// A launcher need not for an agent that sends early, since it takes the port first.
func (w Wiring) AwaitsRequest() bool {
	_, _, isSetUp := wire.Parse(w.BaseURL)
	sendsAsAccepted := isSetUp && w.UsesPass == (w.Credential == NoCredential)
	return w.HasUntriedLogin() || w.SendsEarly && !sendsAsAccepted
}

// Detour is the one for this wiring.
func (w Wiring) Detour(id string, start Start, address wire.Address) Detour {
	route := wire.Route{Agent: id, Upstream: w.Upstream, Written: w.Written, Login: w.Credential == Subscription}
	if w.Key != "" && !w.Written {
		route.KeyMark = address.Mark(w.Key)
	}
	detour := Detour{BaseURL: address.URL(route)}
	if w.SpeaksTLS {
		detour = Detour{BaseURL: address.SecureURL(route), Certificate: wire.CertificateFile(start.Where.Dirs)}
	}
	if w.Credential == NoCredential {
		detour.PassFile = wire.PassFile(start.Where.Dirs)
	}
	return detour
}

// ProxyVariables would send an agent's requests, and even those to the wire, through another proxy.
var ProxyVariables = []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"}

// NetworkObstacle names a variable that the agent needs to reach its provider, and that the daemon does not get.
func NetworkObstacle(env map[string]string, certificateVariables ...string) string {
	name := cmp.Or(FirstSet(env, ProxyVariables...), FirstSet(env, certificateVariables...))
	if name == "" {
		return ""
	}
	return fmt.Sprintf("%s is set, and the wire uses no proxy or certificate of yours", name)
}

// FirstSet returns the first of the variables that is switched on.
func FirstSet(env map[string]string, names ...string) string {
	for _, name := range names {
		if value := env[name]; value != "" && value != "0" && value != "false" {
			return name
		}
	}
	return ""
}

// Outdated says how the link in force no longer fits the agent.
func (w Wiring) Outdated(link wire.Link, address wire.Address) error {
	var cause string
	switch {
	case !address.Made(link):
		cause = "its base URL leads to a wire that has moved, or was edited"
	case w.Obstacle != "":
		cause = w.Obstacle
	case w.UsesPass && w.Credential != NoCredential:
		cause = "it now has a key or a login of its own, and would still use the key that Picket holds"
	case link.Written && link.Upstream != w.Upstream:
		cause = "its provider has changed, and the wire still leads to " + link.Upstream
	default:
		return nil
	}
	return hint.Errorf("the agent's wire is out of date: %s", cause).
		With("run `picket init %s`, and start the agent again", link.Agent)
}

// Does words the step that writes the detour.
func (d Detour) Does() string {
	if d.BaseURL == "" {
		return "take the wire out"
	}
	return "add redaction"
}
