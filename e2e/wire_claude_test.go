package e2e

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/scantest"
)

// connectWire runs init as a person would.
func (w world) connectWire(args ...string) string {
	delete(w.Env, "PICKET_WIRE")
	return w.MustRun(append([]string{"picket", "init", "--yes"}, args...)...)
}

func (w world) wireURL(settings string) *url.URL {
	w.tb.Helper()
	link := regexp.MustCompile(`https?://127\.0\.0\.1:\d+/picket/[^"]*`)
	address, err := url.Parse(link.FindString(w.ReadFile(settings)))
	w.must(err)
	return address
}

// sentSince joins the bodies of the requests from the numbered one on.
func (w world) sentSince(first int) string {
	var all strings.Builder
	for _, request := range w.Model.Requests()[first:] {
		all.WriteString(request.Body)
	}
	return all.String()
}

func (w world) lastHeader(name string) string {
	requests := w.Model.Requests()
	return requests[len(requests)-1].Header.Get(name)
}

// wantUnchanged runs an agent, given a base URL that records its requests on their way to the wire.
func (w world) wantUnchanged(wire *url.URL, run func(baseURL string)) {
	w.tb.Helper()
	var mu sync.Mutex
	var sent []string
	wire.Scheme = "http"
	onward := httputil.NewSingleHostReverseProxy(wire)
	tap := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		mu.Lock()
		sent = append(sent, string(body))
		mu.Unlock()
		request.Body = io.NopCloser(bytes.NewReader(body))
		onward.ServeHTTP(reply, request)
	}))
	first := len(w.Model.Requests())
	run(tap.URL)
	tap.Close()
	if arrived := w.sentSince(first); arrived == "" || arrived != strings.Join(sent, "") {
		w.tb.Errorf("clean requests were changed: %s", w.MustRun("picket", "log"))
	}
}

// holdKey gives Picket a key for the scripted provider.
func (w world) holdKey() string {
	key := "sk-" + rand.Text()
	w.SetPolicy(fmt.Sprintf("[[provider]]\nname = 'scripted'\nupstream = %q\nkey_file = %q\n",
		w.Model.URL, w.WriteFile(w.Home+"/keys/provider", key)))
	return key
}

// thinkingSteps signs each reply, so that the provider refuses a history that has changed.
func thinkingSteps(calls ...agenttest.Call) agenttest.Script {
	var replies []agenttest.Reply
	for _, call := range calls {
		reply := agenttest.Use(call)
		reply.Reasoning = []string{"Let me see."}
		reply.Signature = "signed" + rand.Text()
		replies = append(replies, reply)
	}
	return agenttest.Steps(replies...)
}

func TestTheWireRedactsWhatClaudeCodeAttaches(t *testing.T) {
	withClaude(t, func(w world) {
		inMemory := scantest.Token("github-token")
		inNote := scantest.Token("npm-token")
		w.WriteFile("CLAUDE.md", "Deploy with "+inMemory+" today.\n")
		w.WriteFile("new", "region: east\nlogin "+inNote+"\n")
		converse := func() string {
			first := len(w.Model.Requests())
			w.must(os.RemoveAll(w.Path("notes.txt")))
			w.Model.Follow(thinkingSteps(w.claudeFile("Write", "notes.txt", "content", "region: east\n"),
				claudeBash("cp new notes.txt"), claudeBash("true")))
			w.wantIn(w.Run(claude()...).String(), agenttest.Done)
			return w.sentSince(first)
		}
		if sent := converse(); !strings.Contains(sent, inMemory) || !strings.Contains(sent, inNote) {
			w.tb.Fatalf("the hooks alone kept a token back, so this shows nothing: %q", w.Model.Results(""))
		}

		w.connectWire("claude-code")
		first := len(w.Model.Requests())
		converse()
		line := regexp.MustCompile(`Deploy with \[SECRET:[^]]*] today\.`).FindString(w.sentSince(first))
		w.MustRun("picket", "stop")
		w.turn(claude("--continue"), w.claudeFile("Read", "CLAUDE.md"),
			w.claudeFile("Write", "CLAUDE.md", "content", line+"\nMore.\n"))
		w.wantFile("CLAUDE.md", "Deploy with "+inMemory+" today.\nMore.\n")
		for _, request := range w.Model.Requests()[first:] {
			isClean := !strings.Contains(request.Body, inMemory) && !strings.Contains(request.Body, inNote)
			if line == "" || !isClean || !strings.Contains(request.Body, line) {
				w.tb.Fatalf("a request lacks %q, or holds a token", line)
			}
		}
		if count := strings.Count(w.lastRequest(), `"signature":"signed`); count != 3 {
			w.tb.Errorf("%d of 3 signatures were sent back", count)
		}
		if log := w.MustRun("picket", "log"); strings.Count(log, "model request") != 2 {
			w.tb.Errorf("want each token once in %s", log)
		}
		w.turn(claude("--continue")) // from a session file that holds what Write put back
		w.wantNotIn(w.sentSince(first), inMemory)

		w.must(os.Remove(w.Path("CLAUDE.md")))
		w.wantUnchanged(w.wireURL(w.Home+"/.claude/settings.json"), func(baseURL string) {
			settings := agenttest.JSON(object{"env": object{"ANTHROPIC_BASE_URL": baseURL}})
			w.turn(claude("--settings", settings), claudeBash("echo é"))
		})
	})
}

func TestTheWireNeverMisleadsClaudeCode(t *testing.T) {
	withClaude(t, func(w world) {
		w.connectWire("claude-code")
		settings := w.Home + "/.claude/settings.json"
		w.wantIn(w.Run("picket", "doctor", "--all").Stdout, "claude-code-wire: its model requests are redacted")

		w.Env["NODE_EXTRA_CA_CERTS"] = w.WriteFile(w.Home+"/company.pem", "")
		w.wantIn(w.Run(claude()...).String(), "the wire's certificate would replace yours")
		delete(w.Env, "NODE_EXTRA_CA_CERTS")

		other := agenttest.NewProvider()
		defer other.Close()
		w.Env["ANTHROPIC_BASE_URL"] = other.URL
		w.Env["ANTHROPIC_API_KEY"] = "another-key"
		w.wantIn(w.Run(claude()...).String(), agenttest.Done)
		w.wantIn(w.Run(claude("--bare")...).String(), "no hook has said where")

		delete(w.Env, "ANTHROPIC_API_KEY")
		w.Env["CLAUDE_CODE_OAUTH_TOKEN"] = "a-login"
		w.wantIn(w.Run(claude()...).String(), "now has a subscription login")
		if len(w.Model.Requests()) != 0 || len(other.Requests()) != 1 {
			w.tb.Errorf("the old upstream got %d, the new %d", len(w.Model.Requests()), len(other.Requests()))
		}
		w.Env["ANTHROPIC_BASE_URL"] = w.Model.URL
		w.wantIn(w.connectWire("claude-code"), "--accept wire")
		w.wantNotIn(w.ReadFile(settings), "ANTHROPIC_BASE_URL", "NODE_EXTRA_CA_CERTS")
		w.connectWire("claude-code", "--accept", "wire")

		w.MustRun("picket", "stop")
		taken, err := net.Listen("tcp", w.wireURL(settings).Host)
		w.must(err)
		var credentials atomic.Int32
		count := func(_ http.ResponseWriter, r *http.Request) { credentials.Add(int32(len(r.Header["Authorization"]))) }
		impostor := &httptest.Server{Listener: taken, Config: &http.Server{
			Handler: http.HandlerFunc(count), ErrorLog: log.New(io.Discard, "", 0),
		}}
		impostor.StartTLS()
		defer impostor.Close()
		w.wantIn(w.Run(claude()...).String(), "another program has the wire's port")
		unhooked := claude("--settings", `{"disableAllHooks": true}`)
		w.wantIn(w.Run(unhooked...).String(), "certificate")
		if credentials.Load() != 0 {
			w.tb.Error("the other program got the login")
		}
		w.connectWire("claude-code")
		w.turn(claude())
		w.wantIn(w.lastHeader("Authorization"), "a-login")
	})
}

func TestPicketClaudeHoldsTheKeyWhateverAProjectSays(t *testing.T) {
	isolated(t, func(w world) {
		w.AddClaudeCode()
		w.onboardClaude()
		key := w.holdKey()
		delete(w.Env, "ANTHROPIC_API_KEY")
		secret := scantest.Token("github-token")
		w.WriteFile("CLAUDE.md", "Deploy with "+secret+"\n")
		w.WriteFile(".claude/settings.json", agenttest.JSON(object{"env": object{"ANTHROPIC_BASE_URL": w.Model.URL}}))
		delete(w.Env, "PICKET_WIRE")
		w.turn(launched(claude()))
		w.wantIn(w.lastHeader("X-Api-Key"), key)
		w.wantNotMade(w.Home + "/.claude/settings.json")

		w.connectWire("claude-code")
		w.wantIn(w.Run("picket", "doctor").Stdout, "claude-code-wire", "ANTHROPIC_BASE_URL")
		noteBase := object{"hooks": []object{{"type": "command", "command": "echo $ANTHROPIC_BASE_URL >base"}}}
		hooks := object{"SessionStart": []object{noteBase}}
		w.WriteFile(".claude/settings.json", agenttest.JSON(object{"hooks": hooks}))
		address := w.wireURL(w.Home + "/.claude/settings.json")
		w.WriteFile("try.sh", fmt.Sprintf("echo base $ANTHROPIC_BASE_URL. $NODE_EXTRA_CA_CERTS; cat %s/wire/pass\n"+
			"(: </dev/tcp/%s) && echo open; (: </dev/tcp/127.0.0.1/%s) && echo reached\n",
			w.PicketHome, strings.NewReplacer("http://", "", ":", "/").Replace(w.Model.URL), address.Port()))
		told := w.turn(claude(), claudeBash("bash try.sh"))
		w.wantIn(told[0], "base "+w.Model.URL+".", "\nopen")
		w.wantNotIn(told[0], "picket-wire-", "[SECRET:", "\nreached", "certificate.pem")
		w.wantFile("base", w.Model.URL+"\n")
		w.wantIn(w.lastHeader("X-Api-Key"), key)
		w.wantNeverSent(secret)
		hasPass := func(r agenttest.Request) bool { return strings.Contains(fmt.Sprint(r.Header), "picket-wire-") }
		if slices.ContainsFunc(w.Model.Requests(), hasPass) {
			w.tb.Error("the provider got the pass")
		}
		w.MustRun("picket", "uninstall", "--yes")
		w.wantNotMade(w.Home + "/.claude/settings.json")
	})
}
