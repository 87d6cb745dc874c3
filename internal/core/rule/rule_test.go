package rule_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"picket/internal/base/disk"
	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/rule"
	"picket/internal/core/shell"
)

func TestToolPatterns(t *testing.T) {
	hash := sha256.Sum256([]byte("my-ops\x00run"))
	hashed, other := fmt.Sprintf("mcp__my_ops__run_%x", hash[:4]), "mcp__my_ops__run_0123abcd"
	server := rule.ServerPattern("my-ops", "run")
	for _, c := range []struct {
		pattern       rule.ToolPattern
		tool          call.Tool
		stops, allows bool
	}{
		{rule.ToolPattern{}, call.Tool{Name: "any"}, true, true},
		{rule.NamePattern("bash"), call.Tool{Name: "bash2"}, false, false},
		{rule.NamePattern("mcp__*__get*"), call.Tool{Name: "mcp__a__get_b"}, true, true},
		{rule.NamePattern("ab*ba"), call.Tool{Name: "aba"}, false, false},
		{rule.NamePattern("mcp__my_ops__run"), call.Tool{Name: other}, true, false},
		{server, call.Tool{Name: "mcp__my_ops__run", Namespace: "mcp__my-ops"}, true, true},
		{server, call.Tool{Name: "mcp__my_ops__run", Namespace: "mcp__my"}, false, false},
		{server, call.Tool{Name: hashed}, true, true},
		{server, call.Tool{Name: other}, false, false},
	} {
		if stops, allows := c.pattern.Matches(c.tool, rule.Never), c.pattern.Matches(c.tool,
			rule.Allow); stops != c.stops || allows != c.allows {
			t.Errorf("%q on %+v: stops %t and allows %t, want %t and %t",
				c.pattern, c.tool, stops, allows, c.stops, c.allows)
		}
	}
}

func TestDecide(t *testing.T) {
	when := func(expression string) rule.Predicate {
		predicate, err := rule.CompileWhen(expression)
		if err != nil {
			t.Fatal(err)
		}
		return predicate
	}
	anyRun, err := action.ParseRunPattern("*")
	if err != nil {
		t.Fatal(err)
	}
	allowRuns := &rule.Rule{
		ID:      "runs",
		Verdict: rule.Allow,
		Actions: &rule.ActionPattern{Targets: rule.Targets{Run: []*action.RunPattern{anyRun}}},
	}
	allow, never := &rule.Rule{ID: "a", Verdict: rule.Allow}, &rule.Rule{ID: "n", Verdict: rule.Never}
	mcp := call.Tool{Name: "mcp__ops__run"}
	for name, c := range map[string]struct {
		rules  []*rule.Rule
		tool   call.Tool
		broken bool
		want   string
	}{
		"hints ask":             {nil, mcp, false, "ask default.mcp"},
		"hints allow":           {nil, call.Tool{Name: mcp.Name, ReadOnly: true}, false, "allow default.mcp"},
		"allow beats a default": {[]*rule.Rule{allow}, mcp, false, "allow a"},
		"the strictest wins":    {[]*rule.Rule{allow, never}, mcp, false, "never n"},
		"args differ": {
			[]*rule.Rule{{ID: "x", Args: map[string]any{"n": 2.0}}}, mcp, false, "ask default.mcp",
		},
		"when holds":      {[]*rule.Rule{{ID: "x", When: when("args.n < 2")}}, mcp, false, "never x"},
		"a failure stops": {[]*rule.Rule{{ID: "x", When: when("args.typo == 1")}}, mcp, false, "never x"},
		"a failure does not allow": {
			[]*rule.Rule{{ID: "x", Verdict: rule.Allow, When: when("args.typo != 1")}}, mcp, false, "ask default.mcp",
		},
		"tightening leaves a default": {
			[]*rule.Rule{{ID: "x", Verdict: rule.Ask, TightensOnly: true}}, call.Tool{Name: "bash", BuiltIn: true},
			false, "never default.builtin",
		},
		"broken asks": {[]*rule.Rule{allow}, mcp, true, "ask policy.broken"},
		"unlisted asks": {
			[]*rule.Rule{allow}, call.Tool{Name: "x", Unlisted: true}, false, "ask tool.unlisted",
		},
		"actions allow": {
			[]*rule.Rule{allowRuns}, call.Tool{Name: "bash", BuiltIn: true}, false, "allow runs",
		},
		"but not another's bash": {
			[]*rule.Rule{allowRuns}, call.Tool{Name: "bash", Overridden: true}, false, "ask default.extension",
		},
	} {
		input := map[string]any{"n": 1.0, "command": "true"}
		var op call.Op = call.Other{}
		if c.tool.Name == "bash" {
			op = call.Shell{Command: "true"}
		}
		decision := rule.Decide(rule.Policy{
			Sets: []*rule.Set{nil, rule.NewSet(c.rules)}, Broken: c.broken,
			Defaults: rule.Defaults{
				call.MCP:       rule.DefaultHints,
				call.Builtin:   rule.DefaultNever,
				call.Extension: rule.DefaultAsk,
			},
		}, rule.Facts{
			Tool:    c.tool,
			Input:   input,
			Actions: shell.Analyze(op, action.Env{Cwd: "/", Files: disk.Files{}}),
		})
		got := []string{decision.Verdict.String()}
		for _, match := range decision.Objections {
			got = append(got, match.ID)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}
