package claude

import (
	"cmp"
	"path/filepath"
	"slices"

	"picket/internal/agent"
	"picket/internal/agent/hook"
	"picket/internal/base/strictjson"
)

// account is what .claude.json says of the person's login.
type account struct {
	ConsoleKey string    `json:"primaryApiKey"`
	Login      *struct{} `json:"oauthAccount"`
	Keys       struct {
		Approved []string `json:"approved"`
	} `json:"customApiKeyResponses"`
}

// credentialOf goes by Claude Code's own order. It returns the key too, if that is in the environment.
func credentialOf(start agent.Start, env map[string]string, hasHelper bool) (agent.Credential, string) {
	var saved account
	path := filepath.Join(cmp.Or(start.Env["CLAUDE_CONFIG_DIR"], start.Where.Dirs.User), ".claude.json")
	_ = strictjson.Unmarshal([]byte(hook.ReadSettings(path)), &saved) // what cannot be read holds no login
	hasTokens := readObject(filepath.Join(folderOf(start), ".credentials.json"))["claudeAiOauth"] != nil
	inKeychain := saved.Login != nil && saved.ConsoleKey == ""
	hasLogin := hasTokens || inKeychain || env["CLAUDE_CODE_OAUTH_TOKEN"] != ""

	// Beside a login, Claude Code asks whether to use a key, and keeps the answer under the key's end.
	const keptLength = 20
	key := env["ANTHROPIC_API_KEY"]
	isApproved := slices.Contains(saved.Keys.Approved, key[max(0, len(key)-keptLength):])
	switch {
	case env["ANTHROPIC_AUTH_TOKEN"] != "":
		return agent.OwnKey, env["ANTHROPIC_AUTH_TOKEN"]
	case key != "" && (isApproved || !hasLogin):
		return agent.OwnKey, key
	case hasHelper:
		return agent.OwnKey, ""
	case hasLogin:
		return agent.Subscription, ""
	case saved.ConsoleKey != "":
		return agent.OwnKey, ""
	}
	return agent.NoCredential, ""
}
