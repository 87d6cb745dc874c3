package egress

import (
	"net/http"
	"slices"

	"picket/internal/core/receipt"
	"picket/internal/policy"
)

// usualHeaders go on to every provider.
func usualHeaders() []string {
	return []string{
		// For the verifier.
		receipt.Header, "Content-Type", "Content-Encoding", "Upgrade",
		// Versions and accounts.
		"Accept", "Anthropic-Version", "Anthropic-Beta", "Openai-Beta", "Openai-Organization", "Openai-Project",
		// Attribution.
		"User-Agent", "Http-Referer", "X-Title", "X-Openrouter-Title", "X-Openrouter-Categories",
		"X-Goog-Api-Client", "X-Opencode-Client", "X-Billing-Invoke-Origin",
		// Prompt caches.
		"Session_id", "Session-Id", "X-Session-Id", "X-Session-Affinity", "X-Affinity",
		"X-Client-Request-Id", "X-Opencode-Session",
		// Copilot tells its clients, an agent's turns and images by these.
		"Editor-Version", "Editor-Plugin-Version", "Copilot-Integration-Id", "Copilot-Vision-Request",
		"X-Initiator", "Openai-Intent",
		// How long NVIDIA waits for a reply before it has the client poll.
		"Nvcf-Poll-Seconds",
	}
}

// forwarded keeps the listed headers only, so that no form of credential that
// the client sent can reach the provider.
func forwarded(sent http.Header, provider *policy.Provider) http.Header {
	usual := usualHeaders()
	credentials := []string{
		"Authorization", "Proxy-Authorization", "Cookie", "X-Api-Key", "Api-Key", "X-Goog-Api-Key", provider.KeyHeader,
	}
	header := http.Header{}
	for name, values := range sent {
		added := slices.Contains(provider.Headers, name) && !slices.Contains(credentials, name)
		if added || slices.Contains(usual, name) {
			header[name] = values
		}
	}
	return header
}

// credential returns the header that carries the key.
func credential(provider *policy.Provider, api receipt.API, key string) (name, value string) {
	name = provider.KeyHeader
	if name == "" {
		name = usualKeyHeader(provider.Name, api)
	}
	if name == "Authorization" {
		return name, "Bearer " + key
	}
	return name, key
}

func usualKeyHeader(provider string, api receipt.API) string {
	switch {
	case api == receipt.OpenAI, provider == "github-copilot": // Copilot takes a bearer token in every format
		return "Authorization"
	case api == receipt.Anthropic:
		return "X-Api-Key"
	}
	return "X-Goog-Api-Key"
}
