package doctor

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"picket/internal/agent"

	"picket/internal/base/hint"
	"picket/internal/base/home"
	"picket/internal/base/strictjson"
	"picket/internal/core/receipt"
	"picket/internal/policy"
	"picket/internal/serve/daemon"
)

const (
	keysTimeout    = 2 * time.Minute // a key_command may be waiting for the person
	refusalTimeout = 10 * time.Second
)

// checkEgress tries the egress, if the policy has one. It asks no model.
func checkEgress(where policy.Where, egress *policy.Egress) []Check {
	if len(egress.Providers) == 0 {
		return nil
	}
	holders, err := readKeys(where)
	if err == nil && egress.Direct() {
		return []Check{{
			Name: "egress", Status: Warn,
			Detail: egress.Signer.URL + " signs for this sandbox, " +
				"but whether OpenShell asks for the receipts cannot be seen from here",
			Hint: "run `pi -ne -p hello`, which must be refused",
		}}
	}
	if err == nil {
		err = refusesWithoutReceipt(egress)
	}
	if err != nil {
		return []Check{agent.Failed("egress", err)}
	}
	var names []string
	var unusable []Check
	authFile := filepath.Join(where.PiAgent, "auth.json")
	logins := piLogins(authFile)
	for _, provider := range egress.Providers {
		names = append(names, provider.Name)
		login, stored := logins[provider.Name]
		if stored {
			holders = append(holders, authFile)
		}
		unusable = append(unusable, checkServable(provider.Name, login)...)
	}
	keeper := egress.URL()
	if egress.Signer != nil {
		keeper = egress.Signer.URL
	}
	served := strings.Join(names, ", ")
	detail := fmt.Sprintf("%s has the key of %s, and refused a request without a receipt", keeper, served)
	checks := []Check{{Name: "egress", Status: OK, Detail: detail}}
	if len(holders) > 0 {
		checks = append(checks, Check{
			Name: "egress", Status: Warn,
			Detail: "a Pi without Picket still finds a key in " + strings.Join(slices.Compact(holders), ", "),
			Hint:   "remove it there, so that only the egress holds it",
		})
	}
	return append(checks, unusable...)
}

// piLogins returns, by provider, the type of what Pi's /login has stored.
func piLogins(authFile string) map[string]string {
	var stored map[string]map[string]any
	data, _ := os.ReadFile(authFile)
	// Pi reads past a byte order mark. What it cannot read holds no key for it.
	_ = strictjson.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &stored)
	logins := map[string]string{}
	for provider, entry := range stored {
		logins[provider], _ = entry["type"].(string)
	}
	return logins
}

// checkServable reports a provider whose requests the extension would refuse.
func checkServable(name, login string) []Check {
	const removal = "remove that [[provider]]"
	switch {
	case name == "amazon-bedrock", name == "openai-codex":
		return []Check{{
			Name: "egress", Status: Fail, Detail: "the egress cannot serve " + name + ", so its requests are refused",
			Hint: removal + " and give Pi the credentials; secrets are still redacted without the egress",
		}}
	case login == "oauth":
		return []Check{{
			Name: "egress", Status: Warn,
			Detail: "Pi has a login for " + name + ", which the egress cannot use; a subscription is refused",
			Hint:   "run /logout in Pi to use the egress's key, or " + removal + " to use the login",
		}}
	}
	return nil
}

// readKeys returns the variables of this environment that hold a provider's key.
func readKeys(where policy.Where) (holders []string, err error) {
	client, err := daemon.Connect(where.Dirs)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	client.Timeout = keysTimeout
	params := daemon.KeysParams{Env: home.Environment()}
	err = client.Do("keys", params, &holders)
	return holders, err
}

func refusesWithoutReceipt(egress *policy.Egress) error {
	if egress.Direct() {
		return hint.Errorf("under OpenShell there is no egress of Picket's to try").
			With("follow the steps under Checking it in docs/operators/openshell.md")
	}
	ctx, cancel := context.WithTimeout(context.Background(), refusalTimeout)
	defer cancel()
	url := egress.URL() + "/" + egress.Providers[0].Name + "/chat/completions"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader("{}"))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	const repair = "`url` under [egress] must lead to `listen`"
	reply, err := (&http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return hint.Errorf("cannot reach %s: %w", egress.URL(), err).With(repair)
	}
	defer reply.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(reply.Body, 4096)) // a part will not match
	if reply.StatusCode != http.StatusForbidden || !bytes.Equal(body, receipt.Missing.Body()) {
		return hint.Errorf("%s answered a request without a receipt with %s, not with %s",
			egress.URL(), reply.Status, receipt.Missing).With(repair)
	}
	return nil
}
