package codex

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

// The built-in provider's addresses.
const (
	keyBaseURL   = "https://api.openai.com/v1"
	loginBaseURL = "https://chatgpt.com/backend-api/codex"
)

var (
	_ agent.Wired = Adapter{}
	_ hook.Wired  = Adapter{}
)

// WireClient implements [agent.Wired].
func (Adapter) WireClient() wire.Client {
	return wire.Client{
		SessionHeader:       "Session-Id",
		ThreadHeader:        "Thread-Id",
		RefusalStatus:       http.StatusBadRequest,
		IsLogin:             func(header http.Header) bool { return header.Get("Chatgpt-Account-Id") != "" },
		LoginHasOwnUpstream: true,
	}
}

func folderOf(start agent.Start) string {
	folder := cmp.Or(start.Env["CODEX_HOME"], filepath.Join(start.Where.Dirs.User, ".codex"))
	return setup.Absolute(start.Where.Cwd, folder)
}

func userConfig(start agent.Start) string { return filepath.Join(folderOf(start), "config.toml") }

// Wiring implements [agent.Wired].
func (Adapter) Wiring(start agent.Start) agent.Wiring {
	text := hook.ReadSettings(userConfig(start))
	inForce := chosenProvider(start, text)
	own := ownProvider(start, text)
	wiring := agent.Wiring{
		BaseURL:    inForce.baseURL,
		UsesPass:   inForce.id == heldProvider,
		Upstream:   wire.Unwrap(own.baseURL),
		Written:    true, // no variable sets Codex's base URL, so there is none to follow
		Credential: own.credential(start),
		Obstacle:   agent.NetworkObstacle(start.Env, "CODEX_CA_CERTIFICATE", "SSL_CERT_FILE"),
	}
	wiring.SendsEarly = own.sendsEarly(wiring.Credential)
	if own.id == builtInProvider && wiring.Upstream == "" {
		wiring.Upstream = keyBaseURL
		if wiring.Credential == agent.Subscription {
			wiring.Upstream = loginBaseURL
		}
	}
	isSigned := own.table["aws"] != nil || strings.Contains(own.id, "bedrock")
	if isSigned || wiring.Upstream == "" {
		wiring.Obstacle = "the wire does not serve its provider " + own.id
	}
	return wiring
}

// sendsEarly reports whether Codex, as it starts, opens a WebSocket or asks for the list of models.
// Its first hook runs only with the first prompt.
func (p provider) sendsEarly(credential agent.Credential) bool {
	opensWebSocket := p.id == builtInProvider || p.table["supports_websockets"] == true
	listsModels := credential != agent.OwnKey || p.table["auth"] != nil || p.table["model_catalog_url"] != nil
	return opensWebSocket || listsModels
}

// credential is the one that the provider's requests carry.
func (p provider) credential(start agent.Start) agent.Credential {
	variable, _ := p.table["env_key"].(string)
	switch {
	case p.id == heldProvider, variable != "" && start.Env[variable] == "":
		return agent.NoCredential
	case variable != "", p.id != builtInProvider && p.table["requires_openai_auth"] != true:
		return agent.OwnKey
	}
	var saved struct {
		Mode   string    `json:"auth_mode"`
		Key    string    `json:"OPENAI_API_KEY"`
		Tokens *struct{} `json:"tokens"`
	}
	text := hook.ReadSettings(filepath.Join(folderOf(start), "auth.json"))
	_ = strictjson.Unmarshal([]byte(text), &saved) // what cannot be read holds no login
	switch {
	case saved.Tokens != nil && saved.Mode != "apikey":
		return agent.Subscription
	case saved.Key != "" || start.Env["CODEX_API_KEY"] != "":
		return agent.OwnKey
	}
	return agent.NoCredential
}

// RunningWiring implements [hook.Wired].
func (a Adapter) RunningWiring(x hook.Exchange) agent.Wiring {
	wiring := a.Wiring(x.Start())
	wiring.Obstacle = agent.NetworkObstacle(x.Env) // certificates may be meant for other hosts
	return wiring
}

// LaunchWire implements [agent.Wired].
func (Adapter) LaunchWire(start agent.Start, detour agent.Detour) ([]string, error) {
	position, err := placeForSettings(agent.Options(start.Args))
	if err != nil {
		return nil, err
	}
	own := ownProvider(start, hook.ReadSettings(userConfig(start)))
	settings := []string{"model_provider=" + quote(own.id), own.baseURLKey() + "=" + quote(detour.BaseURL)}
	if detour.PassFile != "" {
		settings, err = own.heldSettings(detour)
	}
	var flags []string
	for _, setting := range settings {
		flags = append(flags, "-c", setting)
	}
	return slices.Concat(start.Args[:position], flags, start.Args[position:]), err
}
