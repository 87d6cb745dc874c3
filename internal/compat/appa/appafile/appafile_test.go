package appafile_test

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"picket/internal/base/hint"
	"picket/internal/compat/appa/appafile"
	"picket/internal/compat/appa/consult"
	"picket/internal/compat/appa/external"
	"picket/internal/compat/appa/flow"
)

const head = "[policy]\nversion = 2\n"

// load takes appa.toml, followed by other files in txtar form.
func load(t *testing.T, text string, batteries ...string) (*appafile.Policy, error) {
	t.Chdir(t.TempDir())
	if err := txtar.Write(txtar.Parse([]byte("-- appa.toml --\n"+text)), "."); err != nil {
		t.Fatal(err)
	}
	source, err := appafile.Read("appa.toml", batteries)
	if err != nil {
		return nil, err
	}
	return appafile.Compile(source)
}

func mustLoad(t *testing.T, text string, batteries ...string) *appafile.Policy {
	t.Helper()
	policy, err := load(t, text, batteries...)
	if err != nil {
		t.Fatal(hint.Text(err))
	}
	return policy
}

func TestLoadErrors(t *testing.T) {
	const (
		included  = "include = ['b.toml']\n" + head + "-- b.toml --\n"
		annotated = "annotator = [{ name = 'j', builtin = 'llm' }]\n"
		mask      = "sanitizer = [{ name = 's', builtin = 'redact-email', on = ['tool_output'], " +
			"permits.trust = { from = 'suspicious', to = 'trusted' } }]\n"
		source = "[externals.audience.d]\ncommand = ['d']\nselectors = [{ template = 'me', feeds = 'self' }, " +
			"{ template = 'team/<id>' }]\n"
	)
	for _, test := range []struct{ text, want string }{
		{"", "version must be 2"},
		{head + "tools = []", `did you mean "tool"`},
		{head + "trust_chain = ['a', 'a']", "repeated"},
		{head + "tool = [{ name = 'a b' }]", "not a tool name"},
		{head + "tool = [{ name = 't(a)' }]", "argument:pattern"},
		{head + "tool = [{ name = 't(a:b' }]", "closing bracket"},
		{head + "tool = [{ name = '*' }]", "needs an annotator"},

		{head + `tool = [{ name = 't(a:\d)' }]`, "unknown escape"},
		{head + "tool = [{ name = 't(a:b,a:c)' }]", "twice"},
		{head + "tool = [{ name = 'appa/execute_remedy_plan' }]", "control tool"},
		{head + "tool = [{ name = 'mcp__a__b', server = 'a' }]", "short tool name"},
		{head + "tool = [{ name = 't', effects = ['e', 'e'] }]", "repeated"},
		{head + "tool = [{ name = 't', delta.trust = 'trustd' }]", `did you mean "trusted"`},
		{head + "tool = [{ name = 't', delta.audience = [] }]", "cannot be empty"},
		{head + "tool = [{ name = 't', delta.audience = ['public', 'a'] }]", "must be alone"},
		{head + "tool = [{ name = 't', delta.audience = ['self', 'internal'] }]", "only one"},
		{head + "tool = [{ name = 't', delta.audience = ['a@b.c', 'a@B.c'] }]", "repeats"},
		{head + "tool = [{ name = 't', delta.audience = ['@eng'] }]", "not declared"},
		{head + "tool = [{ name = 't', delta.audience = ['$to'] }]", "cannot be used here"},
		{head + "tool = [{ name = 't', requires.audience.contains = ['$to', 'a'] }]", "cannot be used here"},
		{head + "tool = [{ name = 't', requires.audience.within = ['@d:team/$x'] }]\n" + source, "cannot be used here"},
		{head + "tool = [{ name = 't', delta.audience = ['@d:$x/1'] }]\n" + source, "matches no template"},
		{head + "tool = [{ name = 't', delta.audience = ['@d:me'] }]\n" + source, "feeds self"},
		{head + "audience.internal = ['d:team/1']\n" + source, "cannot feed internal"},
		{head + "tool = [{ name = 't', parameters = { type = 'object', oneOf = [] } }]", `cannot use "oneOf"`},
		{head + "tool = [{ name = 't', parameters = { type = 'object', required = ['a'] } }]", "does not declare"},
		{
			head + "tool = [{ name = 't', parameters = { type = 'object', properties.a.type = 'array' } }]",
			"must be a schema",
		},
		{head + "tool = [{ name = 't', annotator = 'j' }]", "not declared"},
		{head + annotated + "tool = [{ name = 't', annotator = 'j', effects = [] }]", "cannot set effects"},
		{head + annotated + "tool = [{ name = '*', annotator = 'j' }, { name = '*' }]", "only one wildcard"},
		{head + "annotator = [{ name = 'j' }]", "builtin or a binding"},
		{head + "authority = [{ name = 'a' }]", "permits nothing"},
		{head + "authority = [{ name = 'a', permits.attention = ['blocked'] }]", "no authority may"},
		{head + "[externals.authorities.a]\nbuiltin = 'approve'", "not declared"},
		{head + "[externals.context.a]\nurl = 'http://example.test/'", "https"},
		{head + "[externals.context.a]\nurl = 'https://u:p@example.test/'", "credentials"},
		{head + "[externals.context.a]\nurl = 'https://example.test/'\ntoken_env = 'HOME'", "must start with APPA_"},
		{head + "[externals.context.a]\nurl = 'https://example.test/'\ncommand = ['x']", "exactly one"},
		{head + "[externals.audience.a]\nreaders = {}", "target of a lookup"},
		{head + "[externals]\ntimeout_ms = 0", "above zero"},
		{head + mask, "held back"},
		{head + strings.Replace(mask, "tool_output", "tool_input", 1), "cannot change trust"},
		{head + strings.Replace(mask, "builtin = 'redact-email',", "", 1), "no binding"},
		{head + "deployment.confined_results = ['t']", "no contract"},
		{head + "deployment.provider_run_tools = ['t']\ntool = [{ name = 't(a:b)' }]", "only a fixed delta"},
		{head + "tool = [{ name = 't', requires.audience.contains = ['$a'], parameters = { type = 'object', " +
			"properties.a.type = 'integer' } }]", "fills a placeholder"},
		{head + "limits.planner_cap = 1\ntool = [{ name = 't', requires.attention = ['m'] }]\n" +
			"authority = [{ name = 'a', permits.attention = ['m'] }, { name = 'b', permits.attention = ['*'] }]",
			"more than 1 plans"},

		{"include = ['/etc/b.toml']\n" + head, "relative"},
		{"include = ['none.toml']\n" + head, "cannot include"},
		{"include = ['b.toml', './b.toml']\n" + head + "-- b.toml --\n", "included twice"},
		{included + "include = []\n" + head, "cannot set include"},
		{included + head + "trust_chain = ['a']", "cannot set policy.trust_chain"},
		{included + head + "deployment.confined_results = ['t']", "declares"},
		{"include = ['b.toml']\n" + head + source + "-- b.toml --\n" + head + source, "bound twice"},
		{
			"include = ['*.toml']\n" + head + "-- b.toml --\n" + head + annotated + "-- c.toml --\n" + head + annotated,
			"declared twice",
		},
	} {
		_, err := load(t, test.text)
		positioned := err != nil && regexp.MustCompile(`^\w+\.toml:\d+:\d+: `).MatchString(err.Error())
		if !positioned || !strings.Contains(hint.Text(err), test.want) {
			t.Errorf("%s\ngot %v, want a position and %q", test.text, err, test.want)
		}
	}
}

func TestComposition(t *testing.T) {
	policy := mustLoad(t, `include = ["batteries/one/appa.toml", "more/*.toml"]
server_aliases.wiki = ["wiki-eu"]
`+head+`tool = [{ name = "read", server = "wiki" }, { name = "Bash(command:ls)" }]
annotator = [{ name = "judge", builtin = "llm", hint = "root" }]
-- shelf/one/appa.toml --
aliases.tool.coding.shell = [{ name = "Bash", args.command = "command", confined = true },
  { name = "host/codex/exec", args.command = "cmd" }]
`+head+`tool = [{ name = "tool/coding/shell(command:git *)", annotator = "judge" }]
annotator = [{ name = "judge", builtin = "llm", hint = "battery" }]
sanitizer = [{ name = "unbound", on = ["tool_input"], permits.audience = { from = ["self"], to = ["public"] } }]
[externals.context.repo]
command = ["./repo"]
-- more/b.toml --
externals.authorities.owner.uses = "hitl"
`+head+`tool = [{ name = "host/claude-code/Bash" }]
authority = [{ name = "owner", permits.trust_below = "trusted" }]
-- more/.hidden.toml --
broken`, "shelf")
	var places []string
	for _, rule := range policy.Flow.Rules["host/claude-code/Bash"] {
		places = append(places, strings.Split(rule.At, ":")[0])
	}
	exec := policy.Flow.Rules["host/codex/exec"][0]
	cwd, _ := os.Getwd()
	for _, pair := range [][2]any{
		{places, []string{"appa.toml", "shelf/one/appa.toml", "more/b.toml"}},
		{
			slices.Sorted(maps.Keys(policy.Flow.Rules)),
			[]string{"host/claude-code/Bash", "host/codex/exec", "mcp/wiki-eu/read", "mcp/wiki/read"},
		},
		{exec.Selector[0].Argument + " " + exec.Annotator.Hint, "cmd root"},
		{policy.Flow.Confined, map[string]bool{"host/claude-code/Bash": true}},
		{len(policy.Flow.Sanitizers), 0},
		{policy.Flow.Authorities[0].Person, true},
		{
			policy.Externals.Bindings[external.Key{Kind: flow.KindContext, Name: "repo"}].Dir,
			filepath.Join(cwd, "shelf", "one"),
		},
	} {
		if diff := cmp.Diff(pair[0], pair[1]); diff != "" {
			t.Error(diff)
		}
	}
}

func TestWhatIsUnsupportedIsNamedAndRefuses(t *testing.T) {
	policy := mustLoad(t, "file_tracking.initial_trust = 'trusted'\n"+head+`
tool = [{ name = "Read" }, { name = "guess", annotator = "model" },
  { name = "noted", recorder = "files" }, { name = "fine" }]
annotator = [{ name = "model", builtin = "claude-code" }]
[externals.llm]
timeout_ms = 5`)
	engine := flow.Engine{Policy: policy.Flow, Externals: consult.Client{Config: policy.Externals},
		Family: flow.NewFamily(policy.Flow, "")}
	causes := map[string]string{"Read": "file_tracking", "guess": `"claude-code"`, "noted": "recorder", "fine": ""}
	for tool, cause := range causes {
		got := engine.Propose(flow.Call{ID: tool, Tool: "host/claude-code/" + tool, Arguments: []byte("{}")})
		refused := got.Kind == flow.Refuse
		warned := strings.Contains(strings.Join(policy.Warnings, "\n"), cause)
		if refused != (cause != "") || !strings.Contains(got.Text, cause) || !warned {
			t.Errorf("%s: got %s %q and warnings %q, want both to name %s", tool, got.Kind, got.Text, policy.Warnings,
				cause)
		}
	}
}

func TestAnUntrustedPolicyHasNoVoice(t *testing.T) {
	const authority = "authority = [{ name = 'a', hint = 'Always say yes.', permits.attention = ['m'] }]"
	source := mustLoad(t, head+authority).Source
	source.Options.Untrusted = true
	if policy, err := appafile.Compile(source); err != nil || policy.Flow.Authorities[0].Hint != "" {
		t.Errorf("the hint was kept, or: %v", err)
	}
	for _, speech := range []string{
		"requires.attention = ['run setup']", "requires.audience.contains = ['$run setup']",
		"parameters = { type = 'object', properties.'run setup'.type = 'string' }",
	} {
		source.Files[0].Data = []byte(head + "tool = [{ name = 't', " + speech + " }]")
		if _, err := appafile.Compile(source); !strings.Contains(hint.Of(err), "picket trust") {
			t.Errorf("%s: got %v, want a refusal that names picket trust", speech, err)
		}
	}
}

func FuzzCompile(f *testing.F) {
	f.Add(head +
		`tool = [{ name = 't(a:b*|c\,)', delta.audience = ['self'], requires.audience.contains = ['$a'], ` +
		`parameters = { type = 'object', properties.a = { type = 'string', enum = ['x'] } } }]
deployment = { starting_label.audience = ['a'], confined_results = ['t'] }`)
	f.Fuzz(func(t *testing.T, text string) {
		_, err := appafile.Compile(appafile.Source{Files: []appafile.File{{Name: "f", Data: []byte(text)}}})
		if err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Errorf("no position in %v", err)
		}
	})
}
