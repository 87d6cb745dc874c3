package gemini

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"picket/internal/agent"
	"picket/internal/agent/hook"
	"picket/internal/base/home"
	"picket/internal/base/strictjson"
	"picket/internal/core/call"
)

// Gemini CLI shows the hints of MCP tools only to its own policies. So the second process gets a policy that
// leaves it no tools but the read-only ones, and a system prompt that lists its tools, which it saves to a file.
const (
	listingPrompt = "${AvailableTools}\n\nThat is all.\n"
	listingPolicy = `[[rule]]
toolName = "*"
decision = "deny"
priority = 998

[[rule]]
toolName = "*"
mcpName = "*"
toolAnnotations = { readOnlyHint = true }
decision = "allow"
priority = 999
`
)

var _ hook.Hinted = Adapter{}

// RunsUnvettedTools implements [hook.Hinted].
func (Adapter) RunsUnvettedTools(x hook.Exchange) bool {
	shipped := x.Shipped(settingsIn(x.Cwd))
	isShipped := func(key string) bool { return strings.Contains(shipped, `"`+key+`"`) }
	allowances := []string{"trust", "allowed", "core", "autoAllowInHeadless"}
	return runningOf(x).isYolo() || slices.ContainsFunc(allowances, isShipped)
}

// Servers implements [hook.Hinted].
func (Adapter) Servers(x hook.Exchange) string {
	r := runningOf(x)
	files := r.files()
	manifests, _ := fs.Glob(os.DirFS(r.userFolder()), "extensions/*/gemini-extension.json") // the pattern is valid
	for _, manifest := range manifests {
		files = append(files, filepath.Join(r.userFolder(), manifest))
	}
	var servers strings.Builder
	for _, file := range files {
		read := readSettings(file)
		listed, _ := read["mcpServers"].(map[string]any)
		if len(listed) > 0 {
			fmt.Fprintln(&servers, listed, read["mcp"], r.serverOptions()) // which sorts the names
		}
	}
	return servers.String()
}

// serverOptions are those of the command line that change which servers start, or how.
func (r running) serverOptions() (options []string) {
	for _, name := range r.flagValues("--extensions", "-e") {
		options = append(options, "--extensions="+name)
	}
	for _, name := range r.flagValues("--allowed-mcp-server-names") {
		options = append(options, "--allowed-mcp-server-names="+name)
	}
	if r.hasFlag("--skip-trust", "") {
		options = append(options, "--skip-trust")
	}
	return options
}

// Inquiry implements [hook.Hinted]. It opens a session as an editor would, and sends no prompt.
func (Adapter) Inquiry(x hook.Exchange) (hook.Inquiry, error) {
	if hasSystemPolicies() {
		return hook.Inquiry{}, errors.New("a second process would ignore Picket's policy")
	}
	r := runningOf(x)
	folder := prefixFolder(x.GuardSession().Guard().Dirs)
	prompt := filepath.Join(folder, "gemini-listing.md")
	policy := filepath.Join(folder, "gemini-listing.toml")
	listing := filepath.Join(folder, "gemini-listing-"+strconv.Itoa(r.ID))
	cwd, err := strictjson.Marshal(x.GuardSession().Cwd())
	err = errors.Join(err,
		home.WriteFile(prompt, []byte(listingPrompt), 0o600),
		home.WriteFile(policy, []byte(listingPolicy), 0o600),
		os.RemoveAll(listing))
	const opening = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}` + "\n" +
		`{"jsonrpc":"2.0","id":2,"method":"session/new","params":{"cwd":%s,"mcpServers":[]}}`
	first := rand.Text()
	second := &secondProcess{listing: listing, sessions: []string{first}}
	return hook.Inquiry{
		Script: r.script(),
		Args:   append(r.serverOptions(), "--acp", "--admin-policy="+policy, "--session-id="+first),
		Env: []string{
			"GEMINI_SYSTEM_MD=" + prompt, "GEMINI_WRITE_SYSTEM_MD=" + listing,
			"GEMINI_CLI_NO_RELAUNCH=true", "NODE_CHANNEL_FD=", "NO_BROWSER=true",
		},
		Opening:      fmt.Sprintf(opening, cwd),
		Hear:         second.hear,
		ClearUp:      func() { second.removeSessions(x.Event) },
		NeedsKilling: true,
	}, err
}

// script is the one that Node runs, if Gemini CLI is no program of its own.
func (r running) script() string {
	words := agent.Options(r.Arguments)
	if len(words) == 0 || !strings.HasPrefix(filepath.Base(words[0]), "node") {
		return ""
	}
	for _, word := range words[1:] {
		if !strings.HasPrefix(word, "-") {
			return word
		}
	}
	return ""
}

// secondProcess is what the Gemini CLI that is asked writes.
type secondProcess struct {
	listing  string
	sessions []string // the one that it starts with, and the one that it is asked to open
}

func (s *secondProcess) hear(line []byte, hints hook.Hints) (next string, isComplete bool) {
	var answer struct {
		ID     int `json:"id"`
		Result struct {
			Session string `json:"sessionId"`
		} `json:"result"`
	}
	if strictjson.Unmarshal(line, &answer) != nil || answer.ID != 2 {
		return "", false
	}
	if answer.Result.Session != "" {
		s.sessions = append(s.sessions, answer.Result.Session)
	}
	addListed(hints, hook.ReadSettings(s.listing))
	_ = os.Remove(s.listing) // a list that stays does no harm
	return "", true
}

// removeSessions goes by the whole id, since a file's name has only the start of it.
func (s *secondProcess) removeSessions(event hook.Event) {
	for _, session := range s.sessions {
		for _, path := range sessionFiles(event, "*-"+shortID(session)+".jsonl") {
			if sessionIn(path) == session {
				_ = os.Remove(path) // neither Gemini CLI nor the audit counts one that stays
			}
		}
	}
}

// addListed takes nothing from a list with one of Gemini CLI's own tools, since the policy was then not in force.
func addListed(hints hook.Hints, prompt string) {
	list, _, _ := strings.Cut(prompt, "\n\n")
	for line := range strings.SplitSeq(list, "\n") {
		name, isMCP := strings.CutPrefix(line, "- mcp_")
		if !isMCP {
			clear(hints)
			return
		}
		for i := range name { // the server's name may end at any underscore
			if name[i] == '_' {
				hints.Add(call.MCPPrefix+name[:i]+"_"+name[i:], true)
			}
		}
	}
}
