package receipt

import "fmt"

// A Reason is the code of a refusal. It is all that a client learns of one.
type Reason string

// Why a receipt is not accepted.
const (
	Missing          Reason = "receipt_missing"
	Malformed        Reason = "receipt_malformed"
	SignatureInvalid Reason = "receipt_signature_invalid"
	Expired          Reason = "receipt_expired"
	NotYetValid      Reason = "receipt_not_yet_valid"
	Replayed         Reason = "receipt_replayed"
	ContentMismatch  Reason = "receipt_content_mismatch"
	ContextMismatch  Reason = "receipt_context_mismatch"
)

// Why a request is neither signed nor forwarded.
const (
	NotClean         Reason = "request_not_clean"
	Uninspectable    Reason = "request_uninspectable"
	Oversized        Reason = "request_oversized"
	RouteUnknown     Reason = "route_unknown"
	ProviderUnknown  Reason = "provider_unknown"
	PolicyBroken     Reason = "policy_broken"
	StoreFailed      Reason = "store_failed"
	KeyUnreadable    Reason = "key_unreadable"
	UpstreamRedirect Reason = "upstream_redirect"
)

// Why a server, or its middleware, does not serve a request.
const (
	TokenRefused      Reason = "token_refused"
	ServerBusy        Reason = "server_busy"
	SignerUnreachable Reason = "signer_unreachable"
)

func (r Reason) Error() string { return string(r) }

// Advice is fixed text. Pi decides by the words of an error whether to retry or
// to compact, so it holds no figure, id or cause that could be mistaken.
func (r Reason) Advice() string {
	switch r {
	case Missing:
		return "Start the agent with Picket (`picket pi`), which gets a receipt for each request."
	case Expired, NotYetValid:
		return "Send the request again, and compare the clocks of signer and verifier."
	case Replayed:
		return "A receipt is good once. Send the request again."
	case ContentMismatch, ContextMismatch:
		return "The request or the policy changed after signing. Send the request again."
	case NotClean:
		return "The request holds something that the policy forbids. `picket log` names the detector. " +
			"A value that is no secret can be listed in `allow` under [admission] in picket.toml."
	case Uninspectable:
		return "Only a POST of one uncompressed JSON object in UTF-8 can be inspected, " +
			"with no key twice and within the limit on nesting."
	case Oversized:
		return "The limit for one request is 64 MiB. A server has further limits, and `picket log` has the cause. " +
			"Run /compact, or start a new session."
	case RouteUnknown:
		return "Only OpenAI chat and responses, Anthropic messages and Google generateContent are served."
	case ProviderUnknown:
		return "The policy has no [[provider]] for this address."
	case UpstreamRedirect:
		return "The provider answered with a redirect. Put its final address in `upstream`."
	case TokenRefused:
		return "The server's token is missing, revoked or expired. Have a new one made with `picket token issue`."
	case ServerBusy:
		return "The server is busy, or this token has used up its share of it for the moment. Send the request again."
	default:
		return "Run `picket doctor` for the cause."
	}
}

// Body is the reply to send with status 403. The OpenAI, Anthropic and Google
// clients all show it, and none retries it.
func (r Reason) Body() []byte {
	const cause = `{"type":"permission_error","code":403,"status":"PERMISSION_DENIED","message":%q}`
	return fmt.Appendf(nil, `{"type":"error","error":`+cause+`}`, "Request blocked: "+string(r)+". "+r.Advice())
}
