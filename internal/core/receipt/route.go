package receipt

import (
	"cmp"
	"mime"
	"net/textproto"
	"net/url"
	"path"
	"strings"
)

// API is a provider's wire format.
type API string

// The formats that can be inspected.
const (
	OpenAI    API = "openai" // chat completions and responses
	Anthropic API = "anthropic"
	Google    API = "google"
)

// Locate returns the origin and path of a URL as a [Context] spells them.
func Locate(target *url.URL) (origin, path string) {
	port := "443"
	if target.Scheme == "http" {
		port = "80"
	}
	host := strings.ToLower(target.Hostname())
	if strings.Contains(host, ":") {
		host = "[" + host + "]" // an IPv6 address
	}
	return target.Scheme + "://" + host + ":" + cmp.Or(target.Port(), port), target.RequestURI()
}

// Route tells the format by the path. It knows only routes that run a model, so
// that no receipt lends the key to a provider's account or file routes. The
// error is [RouteUnknown].
func Route(target *url.URL) (API, error) {
	// What a server would cut off or resolve could lead anywhere.
	if p := target.Path; path.Clean(p) == p && !strings.ContainsAny(p, `\;?#%`) {
		ends := func(suffix string) bool { return strings.HasSuffix(p, suffix) }
		switch {
		case ends("/chat/completions"), ends("/responses"), ends("/responses/compact"):
			return OpenAI, nil
		case ends("/messages"), ends("/messages/count_tokens"):
			return Anthropic, nil
		case ends(":streamGenerateContent"), ends(":generateContent"), ends(":countTokens"):
			return Google, nil
		}
	}
	return "", RouteUnknown
}

// CheckHeader returns [Uninspectable] if the provider would read the body in
// another way than the signer did, or if more could follow it.
func CheckHeader(header textproto.MIMEHeader) error {
	kind, params, err := mime.ParseMediaType(header.Get("Content-Type"))
	isJSON := err == nil && kind == "application/json" && len(header.Values("Content-Type")) == 1
	isUTF8 := strings.EqualFold(cmp.Or(params["charset"], "utf-8"), "utf-8")
	asItIs := len(header.Values("Content-Encoding")) == 0 && len(header.Values("Upgrade")) == 0
	if !isJSON || !isUTF8 || !asItIs {
		return Uninspectable
	}
	return nil
}
