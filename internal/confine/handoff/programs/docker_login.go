package programs

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"strings"

	"picket/internal/confine/handoff"
)

// login returns the user's login for a registry as the engine takes it, or "".
func (s *dockerSettings) login(c *handoff.Call, registry string) string {
	stored := cmp.Or(s.Logins[registry], s.Logins["https://"+registry])
	pair, _ := base64.StdEncoding.DecodeString(stored.Auth)
	user, password, _ := strings.Cut(string(pair), ":")
	login := map[string]string{"username": user, "password": password, "identitytoken": stored.IdentityToken}
	if helper := cmp.Or(s.Helpers[registry], s.Store); helper != "" {
		login = loginFromHelper(c, helper, registry)
	}
	if login["password"] == "" && login["identitytoken"] == "" {
		return ""
	}
	login["serveraddress"] = registry
	data, _ := json.Marshal(login) // strings always can be
	return base64.URLEncoding.EncodeToString(data)
}

// loginFromHelper returns nothing if the helper fails, which is how it says that it has no login.
func loginFromHelper(c *handoff.Call, helper, registry string) map[string]string {
	var answer struct{ Username, Secret string }
	output, err := askOutside(c, registry, "docker-credential-"+helper, "get")
	if err != nil || json.Unmarshal(output, &answer) != nil {
		return nil
	}
	if answer.Username == "<token>" {
		return map[string]string{"identitytoken": answer.Secret}
	}
	return map[string]string{"username": answer.Username, "password": answer.Secret}
}
