package pi_test

import (
	"slices"
	"testing"

	"picket/internal/agent/pi"
	"picket/internal/core/call"
)

func TestSpellingsFollowTheVersion(t *testing.T) {
	const asWritten, normalised = "/h/p/@a\u00a0b", "/h/p/a b"
	write := call.Use{Tool: call.Tool{Name: "write"}, Input: args{"path": "@a\u00a0b"}}
	for version, want := range map[string]call.Path{
		"1.4.0":       {normalised},
		"1.10.0":      {normalised},
		"1.11.0":      {asWritten},
		"1.11.0-rc.1": {asWritten, normalised},
		"2.0.0":       {asWritten, normalised},
		"":            {asWritten, normalised},
	} {
		got := pi.Adapter{}.Codec(version).Decode(write, origin).Op.(call.Write).Path
		if !slices.Equal(got, want) {
			t.Errorf("Pi %q: got %q, want %q", version, got, want)
		}
	}
}

func TestAnOverrideWithOtherArgumentsIsNotMalformed(t *testing.T) {
	use := call.Use{Tool: call.Tool{Name: "bash", Overridden: true}, Input: args{"cmd": "ls"}}
	got := pi.Codec{}.Decode(use, origin)
	if got.Tool.BuiltIn || got.Op.(call.Other).Malformed != "" {
		t.Errorf("got %+v", got)
	}
}
