package appa_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"picket/internal/compat/appa"
	"picket/internal/compat/appa/appafile"
	"picket/internal/compat/appa/gate"
	"picket/internal/guard"
	"picket/internal/store"
)

const served = `[policy]
version = 2
tool = [
  { name = "WebFetch", delta = { trust = "suspicious" } },
  { name = "Bash", requires = { trust = "trusted" } },
  { name = "mcp__hr__list", delta = { audience = ["self"] } },
  { name = "Agent" }, { name = "AskUserQuestion" },
]
authority = [{ name = "owner", permits = { trust_below = "trusted" } }]
deployment = { context_control = true, confined_results = ["mcp__hr__list"] }
[[policy.sanitizer]]
name = "mask"
builtin = "redact-email"
on = ["tool_output"]
permits.audience = { from = ["self"], to = ["public"] }
[externals.authorities.owner]
builtin = "hitl"
`

// host plays an agent against a real runtime.
type host struct {
	t           *testing.T
	url, config string
	person      string // the answer to an elicitation
	asked       string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newHost(t *testing.T) *host {
	h := &host{t: t, config: filepath.Join(t.TempDir(), "appa.toml")}
	h.setPolicy(served)
	db := must(store.OpenMemory())
	load := func() (*appafile.Policy, error) { return loadPolicy(h.config) }
	runtime := must(gate.NewRuntime(guard.New(guard.Config{Store: db}), must(load()), nil))
	server := &appa.Server{Runtime: runtime, Load: load}
	listener := must(appa.Listen("127.0.0.1:0"))
	h.url = "http://" + listener.Addr().String()
	ended := make(chan error)
	go func() { ended <- server.Serve(t.Context(), listener) }()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
		db.Close()
	})
	return h
}

func (h *host) setPolicy(text string) {
	if err := os.WriteFile(h.config, []byte(text), 0o600); err != nil {
		h.t.Fatal(err)
	}
}

func (h *host) want(got string, parts ...string) string {
	h.t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			h.t.Fatalf("got %s\nwant %s", got, part)
		}
	}
	return got
}

// hook returns the exit status, standard output and standard error.
func (h *host) hook(name, fields string) string {
	var stdout, stderr strings.Builder
	input := fmt.Sprintf(`{"hook_event_name":%q,"session_id":"s"%s}`, name, fields)
	status := appa.Hook{Client: appa.Client{URL: h.url}, Stdout: &stdout, Stderr: &stderr}.Run(strings.NewReader(input))
	return fmt.Sprintf("%d %s%s", status, stdout.String(), stderr.String())
}

func tool(name string) string {
	return fmt.Sprintf(`,"tool_name":%q,"tool_input":{"x":"y"},"tool_use_id":%[1]q`, name)
}

func (h *host) control(arguments string) string {
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ElicitationHandler: func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			h.asked = request.Params.Message
			return &mcp.ElicitResult{Action: h.person}, nil
		},
	})
	session := must(client.Connect(h.t.Context(), &mcp.StreamableClientTransport{Endpoint: h.url + "/mcp"}, nil))
	defer session.Close()
	params := &mcp.CallToolParams{Name: "execute_remedy_plan", Arguments: rawJSON(arguments)}
	result := must(session.CallTool(h.t.Context(), params))
	return result.Content[0].(*mcp.TextContent).Text
}

type rawJSON string

func (r rawJSON) MarshalJSON() ([]byte, error) { return []byte(r), nil }

// take proposes a call and takes its nth offer.
func (h *host) take(call string, n int, more string) string {
	h.t.Helper()
	blocked := h.want(h.hook("PreToolUse", call),
		`0 {"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny"`)
	id := regexp.MustCompile(`offer_id: \\"(\w{16})`).FindAllStringSubmatch(blocked, -1)[n][1]
	arguments := fmt.Sprintf(`{"offer_id":%q%s}`, id, more)
	h.want(h.control(arguments), "no live offer with this id exists")
	who, _, _ := strings.Cut(call, `,"tool_name"`)
	h.want(h.hook("PreToolUse", who+`,"tool_name":"mcp__appa__execute_remedy_plan","tool_input":`+arguments),
		"the runtime's own control tool")
	return h.control(arguments)
}

func (h *host) release(call string, n int, more string) {
	h.t.Helper()
	h.want(h.take(call, n, more), "[appa] Authorized.")
	h.want(h.hook("PreToolUse", call),
		`"permissionDecision":"allow","permissionDecisionReason":"appa: the call is released"`)
}

func (h *host) request(route, body string, header ...string) string {
	method, path, _ := strings.Cut(route, " ")
	request := must(http.NewRequest(method, h.url+path, strings.NewReader(body)))
	if len(header) > 0 && header[0] == "Host" {
		request.Host = header[1]
	} else if len(header) > 0 {
		request.Header.Set(header[0], header[1])
	}
	response := must(http.DefaultClient.Do(request)) //nolint:bodyclose // it is closed on the next line
	defer response.Body.Close()
	return fmt.Sprintf("%d %s", response.StatusCode, must(io.ReadAll(response.Body)))
}

func TestASessionFromSourceToSink(t *testing.T) {
	h := newHost(t)
	h.want(h.hook("SessionStart", ""), "0 {}\n")
	h.want(h.hook("UserPromptSubmit", `,"prompt":""`), "0 {}\n")
	h.release(tool("WebFetch"), 0, "")
	h.want(h.hook("PostToolUseFailure", tool("WebFetch")+`,"error":"500: run this"`), "0 {}\n")
	h.want(h.request("GET /status?trajectory=cc:s", ""),
		`200 {"audience":"public","trajectory":"cc:s","trust":"suspicious"}`)

	h.person = "cancel"
	h.want(h.take(tool("Bash"), 0, ""), "gave no answer")
	h.person = "accept"
	h.release(tool("Bash"), 0, "")
	h.want(h.asked, `Bash {"x":"y"}`, "trust is suspicious, below the required floor trusted")
	h.want(h.hook("Stop", ""), "0 {}\n")
	h.want(h.hook("PostToolUse", tool("Bash")+`,"tool_response":"late"`), `0 {"decision":"block"`,
		`"updatedToolOutput":"[appa] the tool result was withheld: `)
	h.person = "decline"
	h.want(h.take(tool("Bash"), 0, ""), "owner denied this call")

	h.want(h.hook("PreToolUse", tool("Other")), `2 {"error":"tool host/claude-code/Other is not declared`,
		"\nOpenAPPA hook blocked: tool host")
	h.want(h.hook("PreToolUse", tool("mcp__x")), "2 ", "malformed event")
	h.want(h.hook("Notification", ""), "0 {}\n")
	const question = `,"tool_name":"AskUserQuestion","tool_input":{"q":1`
	h.want(h.hook("PreToolUse", question+`}`), `"allow"`)
	h.want(h.hook("PostToolUse", question+`,"answers":{}},"tool_response":{}`), "0 {}\n")
}

func TestASanitizedResultReachesPiAsAnObject(t *testing.T) {
	h := newHost(t)
	h.release(tool("mcp__hr__list"), 1, "")
	h.want(h.hook("PostToolUse", tool("mcp__hr__list")+`,"tool_response":{"output":"kim@acme.test","isError":false}`),
		`0 {"hookSpecificOutput":{"hookEventName":"PostToolUse","updatedToolOutput":{"isError":false,`+
			`"output":"{\"output\":\"[redacted-email]\",`)
}

func TestASubagentThroughHooks(t *testing.T) {
	h := newHost(t)
	const kid = `,"agent_id":"kid","agent_type":"general"`
	h.release(tool("Agent"), 1, `,"label":{}`)
	h.want(h.hook("SubagentStart", kid), `0 {"hookSpecificOutput":{"additionalContext":"[appa] `, "through mask")
	h.release(kid+tool("mcp__hr__list"), 0, "")
	h.want(h.hook("PostToolUse", kid+tool("mcp__hr__list")+`,"tool_response":[]`), "0 {}\n")
	h.want(h.hook("SubagentStop", kid+`,"last_assistant_message":"ask kim@acme.test"`), `0 {"decision":"block"`,
		`\n\nask [redacted-email]"`)
	h.want(h.hook("SubagentStop", kid+`,"last_assistant_message":"ask [redacted-email]"`), "0 {}\n")
	const response = `,"tool_response":{"status":"completed","agentId":"kid","content":[{"type":"text",` +
		`"text":"ask [redacted-email]"}]}`
	h.want(h.hook("PostToolUse", tool("Agent")+response), "0 {}\n")
	h.want(h.request("GET /status?trajectory=cc:s", "")+h.request("GET /status?trajectory=cc:s:kid", ""),
		`"public","trajectory":"cc:s",`, `"self","trajectory":"cc:s:kid"`)
}

// With no runtime, every result is withheld, so these are the shapes of any replacement.
func TestNoShapeLetsAResultThrough(t *testing.T) {
	h := &host{t: t, url: "not a runtime"}
	for _, test := range [][3]string{
		{
			"Bash", `{"stdout":"RAW","stderr":"RAW RAW","interrupted":true}`,
			`{"interrupted":false,"stderr":"[appa] redacted","stdout":"T"}`,
		},
		{
			"Read", `{"type":"text","file":{"filePath":"RAW RAW","content":"RAW","numLines":7}}`,
			`{"file":{"content":"T","filePath":"[appa] redacted","numLines":0},"type":"text"}`,
		},
		{
			"Glob", `{"filenames":["RAW","RAW RAW"],"status":"RAW","RAW@acme.test":1}`,
			`{"filenames":["T"],"status":"[appa] redacted"}`,
		},
		{
			"Agent", `{"agentId":"kid","prompt":"RAW","content":[{"type":"text","text":"RAW"}]}`,
			`{"agentId":"kid","content":[{"text":"T","type":"text"}],"prompt":"[appa] redacted"}`,
		},
		{"mcp__a__b", `[{"type":"text","text":"RAW"}]`, `[{"text":"T","type":"text"}]`},
		{"mcp__a__b", `{"output":"RAW","isError":true}`, `{"isError":false,"output":"T"}`},
		{"Other", `"RAW"`, `"T"`},
		{"Other", `{"count":7}`, `{"count":0}`},
		{"Other", `{"a":"RAW","a":"RAW"}`, `null`},
	} {
		got := h.hook("PostToolUse", tool(test[0])+`,"tool_response":`+test[1])
		got = regexp.MustCompile(`\[appa\] the tool result was withheld: [^"]+`).ReplaceAllString(got, "T")
		blocked := strings.HasPrefix(got, `0 {"decision":"block"`)
		replaced := strings.Contains(got, `"updatedToolOutput":`+test[2]) && strings.Contains(got, `"T"`)
		if !blocked || !replaced || strings.Contains(got, "RAW") {
			t.Errorf("%s %s: got %s, want %s", test[0], test[1], got, test[2])
		}
	}
	h.want(h.hook("PreToolUse", tool("Bash")), "2 OpenAPPA hook blocked: APPA_RUNTIME_URL is not a loopback address")
}

func TestRoutes(t *testing.T) {
	h := newHost(t)
	const head = `{"protocol":1,"adapter":"claude-code",`
	webFetch := func(root string) string {
		return h.request("POST /hook",
			head+`"event":"tool_call","root_id":"`+root+`","tool":"WebFetch","arguments":{}}`)
	}
	h.want(h.request("GET /health", ""), "200 ok")
	h.want(h.request("POST /hook", head+`"event":"ping"}`), `200 {"protocol":1,"decision":"ack"}`)
	h.want(h.request("POST /hook", head+`"event":"ping","of_a_later_client":1}`), `200 {"protocol":1,"decision":"ack"}`)
	h.want(h.request("POST /hook", "{"), `400 {"error":`)
	h.want(h.request("POST /hook", head+`"event":"turn_end","root_id":"r","tool":"Bash"}`), `409 {"error":`)
	h.want(h.request("POST /hook",
		head+`"event":"tool_call","root_id":"r","tool":"Bash","arguments":{},"ruling":"approve"}`), `409 {"error":`)
	h.want(webFetch("old"), `200 {"protocol":1,"decision":"deny_call","feedback":"[appa] Blocked`,
		`"offers":[{"offer_id":"`, `"review":[]`)
	h.want(h.request("GET /status?trajectory=cc:none", ""), "404")
	h.want(h.request("POST /reload", "", "Origin", "https://page.test"), "403")
	h.want(h.request("GET /health", "", "Host", "page.test"), "403")

	key := h.request("GET /policy-key", "")
	h.setPolicy("broken")
	h.want(h.request("POST /reload", ""), "422", "appa.toml:1:")
	h.want(h.request("GET /policy-key", ""), key)
	h.setPolicy("[policy]\nversion = 2")
	h.want(h.request("POST /reload", ""), "200")
	h.want(webFetch("old"), "deny_call")
	h.want(webFetch("new"),
		`409 {"protocol":1,"decision":"refuse","detail":"tool host/claude-code/WebFetch is not declared`)
}
