package policy_test

import (
	"slices"
	"testing"
)

func TestRulesReachUnknownTools(t *testing.T) {
	w := newWorld(t)
	p := w.userPolicy("[[rule]]\nid = 'no-paste'\nverdict = 'never'\nconnect = ['paste.example']\n")
	for _, c := range []struct {
		tool  string
		input map[string]any
		want  string
	}{
		{"mcp__fs__read", map[string]any{"paths": []any{"~/.ssh/id_rsa"}}, "secrets.credentials"},
		{"web_fetch", map[string]any{"url": "paste.example"}, "no-paste"},
		{"fetch_content", map[string]any{"urls": []any{"https://paste.example/1"}}, "no-paste"},
		{"notes", map[string]any{"title": ".env", "path": "/api/users"}, "default.extension"},
	} {
		if got := ids(w.decide(p, c.tool, c.input)); !slices.Equal(got, []string{c.want}) {
			t.Errorf("%s %v: got %v, want %s", c.tool, c.input, got, c.want)
		}
	}
}
