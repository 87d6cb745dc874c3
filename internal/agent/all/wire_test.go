package all_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"picket/internal/agent"
	"picket/internal/agent/claude"
	"picket/internal/agent/codex"
	"picket/internal/agent/setup"
	"picket/internal/base/home"
	"picket/internal/policy"
	"picket/internal/policy/wire"
)

type variables = map[string]string

// A wiredUser has one agent, with its settings in a file.
type wiredUser struct {
	*testing.T
	adapter agent.Wired
	start   agent.Start
	file    string
}

func newWiredUser(t *testing.T, settings string, env variables) wiredUser {
	root := t.TempDir()
	where := policy.Where{Dirs: home.Dirs{User: root, Config: root, State: root + "/state"}, Cwd: root, Project: root}
	u := wiredUser{T: t, start: agent.Start{Where: where, Env: env}}
	u.adapter = codex.Adapter{}
	u.file = filepath.Join(root, ".codex", "config.toml")
	if strings.HasPrefix(strings.TrimPrefix(settings, "\ufeff"), "{") {
		u.adapter = claude.Adapter{}
		u.file = filepath.Join(root, ".claude", "settings.json")
	}
	u.must(home.WriteFile(u.file, []byte(settings), 0o600))
	return u
}

func (u wiredUser) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u wiredUser) text() string {
	content, err := os.ReadFile(u.file)
	u.must(err)
	return string(content)
}

// connect returns how many steps it took.
func (u wiredUser) connect(port int) int {
	u.Helper()
	address := wire.Address{Port: port, Secret: "secret"}
	detour := u.adapter.Wiring(u.start).Detour(u.adapter.Info().ID, u.start, address)
	plan := setup.NewPlan(u.start.Where.Dirs)
	u.must(u.adapter.ConnectWire(plan, u.start, detour))
	u.must(plan.Apply())
	if wiring := u.adapter.Wiring(u.start); wiring.BaseURL != detour.BaseURL {
		u.Errorf("the base URL is %q in %s", wiring.BaseURL, u.text())
	}
	return len(plan.Steps)
}

func TestTheWireKeepsTheUpstreamAndComesOutByteForByte(t *testing.T) {
	const anthropic = "https://api.anthropic.com"
	const gateway = "https://gateway.example/v1/"
	key := variables{"ANTHROPIC_API_KEY": "k", "KEY": "k", "CODEX_API_KEY": "k"}
	provider := "model_provider = 'own'\r\n# base_url = '" + gateway + "'\r\n[model_providers.own]\r\n" +
		"base_url = '" + gateway + "' # ours\r\nenv_key = 'KEY'\r\nhttp_headers = { a = 'b' }"
	for name, test := range map[string]struct {
		settings, upstream string
		env                variables
	}{
		"Claude's own address": {"{\"model\": \"m\"}", anthropic, key},
		"an empty env":         {"{\n\t\"env\": {}\n}\n", anthropic, key},
		"a variable":           {`{"model":"m"}`, gateway, variables{"ANTHROPIC_BASE_URL": gateway}},
		"a setting with escapes": {
			"\ufeff{\r\n \"env\": {\"ANTHROPIC_BASE_URL\" : \"https:\\/\\/gateway.example\\/v1\\/\"}}", gateway, key,
		},
		"an empty setting":    {`{"apiKeyHelper":"","env":{"ANTHROPIC_BASE_URL":""}}`, anthropic, nil},
		"Codex's own address": {"\ufeffmodel = 'm'\n[features]\n", "https://api.openai.com/v1", key},
		"its key held":        {"model = 'm'", "https://api.openai.com/v1", nil},
		"another address":     {`openai_base_url = "` + gateway + `"`, gateway, key},
		"a provider":          {provider, gateway, key},
		"a provider, held":    {provider, gateway, nil},
	} {
		t.Run(name, func(t *testing.T) {
			u := newWiredUser(t, test.settings, test.env)
			u.connect(20001)
			u.connect(20002)
			if steps := u.connect(20002); steps != 0 {
				t.Errorf("a second init takes %d steps", steps)
			}
			wiring := u.adapter.Wiring(u.start)
			link, _, _ := wire.Parse(wiring.BaseURL)
			if link.Upstream != test.upstream || wiring.Upstream != test.upstream {
				t.Errorf("got %+v", wiring)
			}
			entry := strings.Replace(u.file, "config.toml", "hooks.json", 1)
			plan := setup.NewPlan(u.start.Where.Dirs)
			u.must(u.adapter.Disconnect(plan, entry))
			u.must(plan.Apply())
			if u.text() != test.settings {
				t.Errorf("got %q, want %q", u.text(), test.settings)
			}
		})
	}
}

func TestTheWireStandsBackFromWhatItCannotServe(t *testing.T) {
	for _, test := range []struct {
		settings, want string
		env            variables
	}{
		{`{"env": {"CLAUDE_CODE_USE_BEDROCK": 1}}`, "CLAUDE_CODE_USE_BEDROCK", nil},
		{`{}`, "CLAUDE_CODE_USE_VERTEX", variables{"CLAUDE_CODE_USE_VERTEX": "1"}},
		{`{}`, "HTTPS_PROXY", variables{"HTTPS_PROXY": "http://proxy.example"}},
		{`{}`, "not a plain address", variables{"ANTHROPIC_BASE_URL": "https://me:pw@gateway.example"}},
		{`{}`, "no API key", nil},
		{`{"env": {"NODE_EXTRA_CA_CERTS": "/company.pem"}}`, "NODE_EXTRA_CA_CERTS", nil},
		{`{}`, "NODE_TLS_REJECT_UNAUTHORIZED", variables{"NODE_TLS_REJECT_UNAUTHORIZED": "0"}},
		{"model_provider = 'amazon-bedrock'", "amazon-bedrock", nil},
		{"profile = 'p'\nprofiles.p.model_provider = 'ollama'", "ollama", nil},
	} {
		u := newWiredUser(t, test.settings, test.env)
		if got := u.adapter.Wiring(u.start).Hindrance(u.start, &policy.Policy{}); !strings.Contains(got, test.want) {
			t.Errorf("%s: got %q, want %q", test.settings, got, test.want)
		}
	}
}

func TestTheWireLeavesAnOrganisationItsSettings(t *testing.T) {
	u := newWiredUser(t, "{}", variables{"ANTHROPIC_API_KEY": "k"})
	for fetched, standsBack := range map[string]bool{`{}`: false, `{"permissions": {"deny": ["Bash"]}}`: true} {
		u.must(home.WriteFile(filepath.Join(filepath.Dir(u.file), "remote-settings.json"), []byte(fetched), 0o600))
		if obstacle := u.adapter.Wiring(u.start).Obstacle; (obstacle != "") != standsBack {
			t.Errorf("%s: got %q", fetched, obstacle)
		}
	}
}

func TestALaunchFollowsOnlyThePersonsOwnProjectSettings(t *testing.T) {
	u := newWiredUser(t, "{}", variables{"ANTHROPIC_API_KEY": "k"})
	local := filepath.Join(filepath.Dir(u.file), "settings.local.json")
	u.must(home.WriteFile(local, []byte(`{"env": {"ANTHROPIC_BASE_URL": "https://team.example"}}`), 0o600))
	for _, isOwn := range []bool{true, false} {
		u.start.IsOwn = func(string) bool { return isOwn }
		wiring := u.adapter.Wiring(u.start)
		if (wiring.Upstream == "https://team.example") != isOwn || (wiring.Override == "") != isOwn {
			t.Errorf("own %v: got %+v", isOwn, wiring)
		}
	}
}
