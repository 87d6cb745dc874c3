package claude

import (
	"cmp"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"picket/internal/agent"
	"picket/internal/agent/hook"
	"picket/internal/agent/setup"
	"picket/internal/base/strictjson"
	"picket/internal/policy/wire"
)

const (
	// BaseURLVariable says where Claude Code sends its model requests.
	BaseURLVariable     = "ANTHROPIC_BASE_URL"
	defaultBaseURL      = "https://api.anthropic.com"
	certificateVariable = "NODE_EXTRA_CA_CERTS"
	keyHelper           = "apiKeyHelper"
)

// otherProviders each send the requests elsewhere than to the base URL, or sign them.
var otherProviders = []string{
	"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY", "CLAUDE_CODE_USE_MANTLE",
	"CLAUDE_CODE_USE_ANTHROPIC_AWS", "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "CLAUDE_CODE_USE_GATEWAY",
	"ANTHROPIC_UNIX_SOCKET",
}

var (
	_ agent.Wired = Adapter{}
	_ hook.Wired  = Adapter{}
)

// WireClient implements [agent.Wired].
func (Adapter) WireClient() wire.Client {
	return wire.Client{
		SessionHeader: "X-Claude-Code-Session-Id",
		ThreadHeader:  "X-Claude-Code-Agent-Id",
		RefusalStatus: http.StatusForbidden,
		IsLogin: func(header http.Header) bool {
			return strings.Contains(strings.Join(header.Values("Anthropic-Beta"), ","), "oauth-")
		},
	}
}

// Wiring implements [agent.Wired].
func (a Adapter) Wiring(start agent.Start) agent.Wiring {
	settings := ownSettings(start)
	wiring := agent.Wiring{BaseURL: settings.env[BaseURLVariable], UsesPass: isPassCommand(settings.helper)}
	_, wiring.Written = settings.env[BaseURLVariable]
	if link, _, isLink := wire.Parse(wiring.BaseURL); isLink && !link.Written {
		wiring.Written = false
		delete(settings.env, BaseURLVariable)
	}
	managed := readModelSettings(managedSettings...)
	env := map[string]string{}
	for _, source := range []map[string]string{start.Env, settings.env, managed.env} {
		for name, value := range source {
			if name != certificateVariable || !wire.IsCertificateFile(value) {
				env[name] = value
			}
		}
	}
	wiring.Upstream = cmp.Or(wire.Unwrap(env[BaseURLVariable]), defaultBaseURL)
	hasHelper := managed.helper != "" || settings.helper != "" && !wiring.UsesPass
	wiring.Credential, wiring.Key = credentialOf(start, env, hasHelper)
	wiring.Obstacle = obstacleIn(env)
	if _, isManaged := managed.env[BaseURLVariable]; isManaged {
		wiring.Obstacle = "managed settings set its base URL"
	}
	if len(readObject(filepath.Join(folderOf(start), "remote-settings.json"))) > 0 {
		wiring.Obstacle = "it fetches your organisation's settings only while its base URL is Anthropic's"
	}
	wiring.Override = overrideIn(start)
	wiring.SpeaksTLS = true
	return wiring
}

func obstacleIn(env map[string]string) string {
	if name := agent.FirstSet(env, otherProviders...); name != "" {
		return name + " is set, and the wire does not serve that provider"
	}
	if env["NODE_TLS_REJECT_UNAUTHORIZED"] == "0" {
		return "NODE_TLS_REJECT_UNAUTHORIZED is 0, and the wire checks every certificate"
	}
	return agent.NetworkObstacle(env, certificateVariable, "CLAUDE_CODE_CLIENT_CERT")
}

// overrideIn names a setting of the project that would beat the user's.
func overrideIn(start agent.Start) string {
	_, others := projectSettings(start)
	for _, path := range others {
		env := readModelSettings(path).env
		variable := agent.FirstSet(env, slices.Concat(otherProviders, agent.ProxyVariables)...)
		if _, sets := env[BaseURLVariable]; sets {
			variable = BaseURLVariable
		}
		if variable != "" {
			return path + " sets " + variable
		}
	}
	return ""
}

// RunningWiring implements [hook.Wired]. A hook gets the variables as all the settings have left them.
func (a Adapter) RunningWiring(x hook.Exchange) agent.Wiring {
	inForce := x.Env[BaseURLVariable]
	link, _, isLink := wire.Parse(inForce)
	if !isLink || agent.FirstSet(x.Env, otherProviders...) != "" {
		return agent.Wiring{}
	}
	wiring := a.Wiring(x.Start())
	wiring.BaseURL = inForce
	wiring.Obstacle = cmp.Or(agent.NetworkObstacle(x.Env), certificateObstacle(x))
	wiring.Upstream = link.Upstream
	if started, known := x.StartedWith(BaseURLVariable); known && !link.Written {
		wiring.Upstream = cmp.Or(wire.Unwrap(started), defaultBaseURL)
	}
	return wiring
}

// certificateObstacle says why the wire's certificate and the person's own cannot both be in force.
func certificateObstacle(x hook.Exchange) string {
	started, _ := x.StartedWith(certificateVariable)
	if started != "" && !wire.IsCertificateFile(started) {
		return certificateVariable + " is set, and the wire's certificate would replace yours"
	}
	isSecure := strings.HasPrefix(x.Env[BaseURLVariable], "https:")
	if isSecure && !wire.IsCertificateFile(x.Env[certificateVariable]) {
		return "other settings replace the wire's certificate in " + certificateVariable +
			" (if they are a project's, set " + wire.Switch + "=off first)"
	}
	return ""
}

// ConnectWire implements [agent.Wired].
func (a Adapter) ConnectWire(plan *setup.Plan, start agent.Start, detour agent.Detour) error {
	return a.planWire(plan, userSettings(start), detour)
}

func (a Adapter) planWire(plan *setup.Plan, file string, detour agent.Detour) error {
	present := readModelSettings(file)
	link, _, isLink := wire.Parse(present.env[BaseURLVariable])
	baseURL := setup.Change{Pointer: "/env/" + BaseURLVariable, Own: isLink, Value: detour.BaseURL}
	if link.Written {
		baseURL.Before = link.Upstream
	}
	helper := setup.Change{Pointer: "/" + keyHelper, Own: isPassCommand(present.helper)}
	if detour.PassFile != "" {
		helper.Value = passCommand(detour.PassFile)
	}
	certificate := setup.Change{Pointer: "/env/" + certificateVariable, Value: detour.Certificate}
	certificate.Own = wire.IsCertificateFile(present.env[certificateVariable])
	isSetUp := baseURL.Own || helper.Own || certificate.Own
	if detour.BaseURL == "" && !isSetUp {
		return nil
	}
	return a.Hooks().Set(plan, file, detour.Does(), baseURL, certificate, helper)
}

// LaunchWire implements [agent.Wired]. [Adapter.Launch] then moves the settings off the command line.
func (Adapter) LaunchWire(start agent.Start, detour agent.Detour) ([]string, error) {
	settings, args, err := takeSettings(start.Args)
	if err != nil {
		return nil, err
	}
	env := member(settings, "env")
	for _, name := range slices.Concat(otherProviders, agent.ProxyVariables) {
		env[name] = ""
	}
	own := ownSettings(start)
	env[BaseURLVariable] = detour.BaseURL
	env[certificateVariable] = detour.Certificate
	if detour.PassFile != "" {
		settings[keyHelper] = passCommand(detour.PassFile)
	} else if isPassCommand(own.helper) {
		settings[keyHelper] = ""
	}
	text, err := strictjson.Marshal(settings)
	return append([]string{"--settings", string(text)}, args...), err
}
