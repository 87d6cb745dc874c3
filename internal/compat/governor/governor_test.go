package governor_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"picket/internal/compat/governor"
	"picket/internal/core/call"
	"picket/internal/core/rule"
)

func TestSettingsComeWithTheirPlaces(t *testing.T) {
	text := "\ufeff{\"freezeArguments\": false,\r\n \"defaults\": {\"extension\": \"never\"}}"
	got, err := governor.Read("g.json", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	want := governor.Settings{
		Defaults: []governor.Default{{Source: call.Extension, Value: rule.DefaultNever, Place: "g.json:2:15"}},
		Freeze:   &governor.Freeze{On: false, Place: "g.json:1:2"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAMistakeIsPlaced(t *testing.T) {
	for text, want := range map[string]string{
		`null`:                          "g.json:1:1: not a JSON object",
		`{"defaults": `:                 "g.json:1:",
		`{"default": {}}`:               `g.json:1:2: unknown key "default"`,
		`{"defaults": null}`:            "g.json:1:2: defaults must be an object",
		`{"defaults": {"MCP": "ask"}}`:  `g.json:1:15: unknown key "MCP"`,
		`{"defaults": {"mcp": "deny"}}`: "g.json:1:15: ",
		`{"freezeArguments": "true"}`:   "g.json:1:2: freezeArguments must be true or false",
	} {
		if _, err := governor.Read("g.json", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
