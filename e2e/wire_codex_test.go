package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/scantest"
)

// typeIntoCat has a command that is still running print a file, and then ends the turn.
func typeIntoCat(r agenttest.Request) agenttest.Reply {
	switch len(r.Results) {
	case 0:
		start := codexShell("read word; cat later; read word")
		start.Args["tty"] = true
		start.Args["yield_time_ms"] = 250
		return agenttest.Use(start)
	case 1:
		id, _ := strconv.Atoi(regexp.MustCompile(`session ID (\d+)|$`).FindStringSubmatch(r.Results[0])[1])
		return agenttest.Use(agenttest.Call{Tool: "write_stdin", Args: object{"session_id": id, "chars": "go\n"}})
	}
	if !strings.Contains(strings.Join(r.Results, ""), "printed") { // the machine is slow
		r.Results = r.Results[:1]
		return typeIntoCat(r)
	}
	return agenttest.Say(agenttest.Done)
}

func TestTheWireRedactsWhatCodexAttaches(t *testing.T) {
	withCodex(t, patchingModel, func(w world) {
		inAgents := scantest.Token("github-token")
		inOutput := scantest.Token("npm-token")
		w.WriteFile("AGENTS.md", "Deploy with "+inAgents+" today.\n")
		w.WriteFile("later", "printed "+inOutput+"\n")
		w.Model.Follow(typeIntoCat)
		w.Run(codex()...)
		if sent := w.sentSince(0); !strings.Contains(sent, inAgents) || !strings.Contains(sent, inOutput) {
			w.tb.Fatalf("the hooks alone kept a token back, so this shows nothing: %q", w.Model.Results(""))
		}

		config := w.Home + "/.codex/config.toml"
		before := w.ReadFile(config)
		w.connectWire("codex")
		first := len(w.Model.Requests())
		w.Run(codex()...)
		line := regexp.MustCompile(`Deploy with \[SECRET:[^]]*] today\.`).FindString(w.sentSince(first))
		w.MustRun("picket", "stop")
		w.turn(codexAgain(), codexPatch("*** Update File: AGENTS.md", "@@", " "+line, "+More."))
		w.wantFile("AGENTS.md", "Deploy with "+inAgents+" today.\nMore.\n")
		w.wantIn(w.lastRequest(), "printed [SECRET:")
		for _, request := range w.Model.Requests()[first:] {
			isClean := !strings.Contains(request.Body, inAgents) && !strings.Contains(request.Body, inOutput)
			if line == "" || !isClean || !strings.Contains(request.Body, line) {
				w.tb.Fatalf("a request lacks %q, or holds a token", line)
			}
		}
		w.wantIn(w.lastHeader("Authorization"), "no-key")

		w.must(os.Remove(w.Path("AGENTS.md")))
		w.wantUnchanged(w.wireURL(config), func(baseURL string) {
			w.turn(append(codex(), "-c", "model_providers.scripted.base_url="+baseURL), codexShell("echo é"))
		})

		key := w.holdKey()
		delete(w.Env, "SCRIPTED_KEY")
		for _, argv := range [][]string{launched(codex()), codex()} {
			w.turn(argv)
			w.wantIn(w.lastHeader("Authorization"), key)
			w.connectWire("codex", "--accept", "wire")
		}
		w.WriteFile(config, strings.Replace(w.ReadFile(config), strconv.Quote(w.Model.URL), `"http://127.0.0.1:9"`, 1))
		first = len(w.Model.Requests())
		w.Run(codex()...)
		w.wantNotIn(w.sentSince(first), `"input"`)
		w.wantIn(w.Run("picket", "doctor").Stdout, "fail codex-wire", "provider has changed")
		w.MustRun("picket", "uninstall", "--yes")
		w.wantIn(w.ReadFile(config), strings.Replace(before, w.Model.URL, "http://127.0.0.1:9", 1))
	})
}

// logInToCodex gives Codex's own provider a made-up subscription, and the scripted model's address.
func (w world) logInToCodex() {
	claims := `{"email":"a@example.invalid","exp":4102444800,` +
		`"https://api.openai.com/auth":{"chatgpt_plan_type":"plus","chatgpt_account_id":"account"}}`
	token := "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
	w.WriteFile(w.Home+"/.codex/auth.json", agenttest.JSON(object{
		"auth_mode": "chatgpt", "last_refresh": "2099-01-01T00:00:00Z",
		"tokens": object{"id_token": token, "access_token": token, "refresh_token": "r", "account_id": "account"},
	}))
	config := w.Home + "/.codex/config.toml"
	ownAddress := fmt.Sprintf("openai_base_url = %q", w.Model.URL)
	w.WriteFile(config, strings.Replace(w.ReadFile(config), `model_provider = "scripted"`, ownAddress, 1))
}

func TestTheWireServesASubscriptionInCodexOnRequest(t *testing.T) {
	withCodex(t, patchingModel, func(w world) {
		w.logInToCodex()
		secret := scantest.Token("github-token")
		w.WriteFile("AGENTS.md", "Deploy with "+secret+"\n")
		config := w.Home + "/.codex/config.toml"
		w.addToCodexConfig(fmt.Sprintf("[projects.%q]\ntrust_level = 'trusted'\n", w.Project))
		w.WriteFile(".codex/config.toml", "model_provider = 'scripted'\nopenai_base_url = '"+w.Model.URL+"'\n")
		before := w.ReadFile(config)
		w.wantIn(w.connectWire("codex"), "--accept wire")
		w.wantFile(config, before)
		w.connectWire("codex", "--accept", "wire")
		w.turn(codex(), codexShell("true")) // after a WebSocket is turned down, and in zstd
		w.wantIn(w.lastRequest(), "Deploy with [SECRET:")
		w.wantIn(w.lastHeader("Chatgpt-Account-Id"), "account")
		w.wantNeverSent(secret)

		w.SetPolicy("[[detector]]\nid = 'plan'\npattern = 'Deploy with'\noutcome = 'deny'\n")
		first := len(w.Model.Requests())
		outcome := w.Run(codex()...).String()
		w.wantIn(outcome, "the policy denies what the detector plan found")
		w.wantNotIn(outcome+w.sentSince(first), "Reconnecting", "Deploy with")
	})
}

// Codex's own provider sends the key before any hook has run, so only the launcher can be sure who gets it.
func TestCodexsOwnProviderTakesTheWireInALaunchOrOnRequest(t *testing.T) {
	withCodex(t, patchingModel, func(w world) {
		w.logInToCodex()
		w.WriteFile(w.Home+"/.codex/auth.json", `{"auth_mode": "apikey", "OPENAI_API_KEY": "saved-key"}`)
		secret := scantest.Token("github-token")
		w.WriteFile("AGENTS.md", "Deploy with "+secret+"\n")
		config := w.Home + "/.codex/config.toml"
		w.wantIn(w.connectWire("codex"), "--accept wire")
		w.wantNotIn(w.ReadFile(config), "/picket/")
		w.turn(launched(codex()))
		w.connectWire("codex", "--accept", "wire")
		w.wantNotIn(w.connectWire("codex"), "--accept wire")
		w.turn(codex())
		w.wantIn(w.lastRequest(), "Deploy with [SECRET:")
		w.wantIn(w.lastHeader("Authorization"), "saved-key")
		w.wantNeverSent(secret)
	})
}

func TestOnTheWireARedactionDoesNotEndAScript(t *testing.T) {
	withCodex(t, "", func(w world) {
		w.connectWire("codex")
		inFile := scantest.Token("github-token")
		inDotenv := scantest.Token("npm-token")
		w.WriteFile("deploy.yml", "region: east\n"+inFile+"\n")
		w.WriteFile(".env", "NPM_TOKEN="+inDotenv+"\n")
		script := func(command, shown string) agenttest.Call {
			const text = `const r = await tools.exec_command({cmd: %q, login: false}); text(%s); text("went on");`
			return agenttest.Call{Tool: "exec", Text: fmt.Sprintf(text, command, shown)}
		}
		const backwards = `[...r.output].reverse().join("")`
		told := w.turn(codex(), script("cat deploy.yml", "r.output"), script("cat deploy.yml", "JSON.stringify(r)"),
			script("cat .env", backwards))
		w.wantIn(told[0], "[SECRET:github-token:", "went on")
		w.wantIn(told[1], "[SECRET:github-token:", "went on")
		w.wantIn(told[2], "NPM_TOKEN=[") // a known value never reaches a script
		w.wantNotIn(told[2], "went on")
		w.wantNeverSent(inFile)
		w.wantNeverSent(inDotenv)
	})
}
