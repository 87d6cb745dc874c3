package shell

import (
	"regexp"
	"strings"
	"sync"

	"picket/internal/core/action"
)

type requestPatterns struct {
	path, mutation, call *regexp.Regexp
}

var deletingRequests = sync.OnceValue(func() requestPatterns {
	const verbs = `(?:delete|destroy|purge|terminate|wipe|truncate)`
	const inQuery = `[?&](?:action|_method)=` + verbs
	const lastStep = `(?:(?:bulk|batch)[_-]?)?` + verbs + `(?-i:[A-Z_-]\w+)?`
	const clients = `(?:requests|httpx|axios|session|client)`
	return requestPatterns{
		path:     regexp.MustCompile(`(?i)[^/][/:.]_?` + lastStep + `/?(?:$|\?)|` + inQuery),
		mutation: regexp.MustCompile(`(?i)\bmutation\b[^{]*\{(?:\s|\\n)*(?:\w+\s*:\s*)?\w*(?:remove|` + verbs + `)`),
		call:     regexp.MustCompile(clients + `\.delete\(|(?i:method['"]?\s*[:=]\s*['"]delete)`),
	}
})

// request marks an HTTP request that deletes something on another machine.
func (v *invocation) request(method, address string, bodies []string) {
	sends := len(bodies) > 0 || !isOneOf(strings.ToUpper(method), "", "GET", "HEAD", "OPTIONS")
	if !sends || isLocalAddress(address) {
		return
	}
	if strings.EqualFold(method, "DELETE") || deletingRequests().path.MatchString(address) {
		v.mark(action.DeletesRemotely)
	}
	for _, body := range bodies {
		v.requestBody(v.charged(body))
	}
}

func isLocalAddress(address string) bool {
	host := action.CanonicalHost(action.HostOf(address))
	return action.IsLocal(host) || host == "host.docker.internal"
}

// requestBody finds a GraphQL mutation that deletes, and SQL, as it is or as a string in JSON.
func (v *invocation) requestBody(body string) {
	if strings.Contains(body, "mutation") && deletingRequests().mutation.MatchString(body) {
		v.mark(action.DeletesRemotely)
	}
	if !mayDestroyData(body) {
		return
	}
	if startsAsStatement(body) {
		v.sql(body)
	}
	all := literals(body)
	for i := 1; i < len(all); i++ {
		if isOneOf(all[i-1].text, "query", "sql", "statement") && startsAsStatement(all[i].text) {
			v.sql(all[i].text)
		}
	}
}

// downloadRequests takes the requests of curl and wget.
func (v *invocation) downloadRequests(method string) {
	if v.Has("--unix-socket") {
		return
	}
	var bodies []string
	for _, o := range v.Options {
		switch {
		case o.Name == "--header" && strings.Contains(strings.ToLower(o.Value.Text), "-method-override:"):
			method = strings.TrimSpace(afterLast(o.Value.Text, ':'))
		case !isOneOf(o.Name, "--data", "--form-string", "--body-data"):
		case o.Value.Text == "@-":
			bodies = append(bodies, v.io.in)
		case strings.HasPrefix(o.Value.Text, "@"):
			bodies = append(bodies, v.content(v.resolve(o.Value.Text[1:])))
		default:
			bodies = append(bodies, o.Value.Text)
		}
	}
	for _, address := range append(v.OperandWords(), v.ValuesOf("--url")...) {
		v.request(method, address.Text, bodies)
	}
}

// apiRequest takes "az rest" and its like, whose host is the service's own.
func (v *invocation) apiRequest() {
	method, _ := v.ValueOf("--method")
	if strings.EqualFold(method.Text, "DELETE") {
		v.mark(action.DeletesRemotely)
	}
}

// inlineRequests marks code that sends DELETE, and names another machine or does not name this one.
func (v *invocation) inlineRequests(code string, all []literal) {
	if !containsAny(code, ".delete(", "DELETE") {
		return
	}
	namesThisMachine := containsAny(code, "localhost", "127.0.0.1", "0.0.0.0", "[::1]")
	sendsDelete := containsAny(withoutLiterals(code, all), "requests.delete(", "httpx.delete(", "axios.delete(")
	if sendsDelete && !namesThisMachine {
		v.mark(action.DeletesRemotely)
	}
	for i, l := range all {
		followsMethod := i > 0 && all[i-1].text == "DELETE" && strings.HasSuffix(all[i-1].before, "request(")
		isRemote := hasAnyPrefix(l.text, "http://", "https://") && !isLocalAddress(l.text)
		if isRemote && (followsMethod || deletingRequests().call.MatchString(l.before+l.after)) {
			v.mark(action.DeletesRemotely)
		}
	}
}
