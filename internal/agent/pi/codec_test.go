package pi_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"picket/internal/agent/pi"
	"picket/internal/core/call"
)

type args = map[string]any

var origin = call.Origin{Cwd: "/h/p", Home: "/h", Exists: func(path string) bool { return path == "/h/p/it\u2019s" }}

func TestDecode(t *testing.T) {
	misnamed := args{"cmd": "ls"}
	for _, c := range []struct {
		tool  string
		input args
		want  call.Op
	}{
		{"bash", args{"command": "ls"}, call.Shell{Command: "ls"}},
		{"read", args{"path": "@~/a\u00a0b"}, call.Read{Path: call.Path{"/h/p/@~/a\u00a0b", "/h/a b"}}},
		{"read", args{"path": "it's"}, call.Read{Path: call.Path{"/h/p/it\u2019s"}}},
		{"write", args{"path": "file:///a/../b", "content": "x"}, call.Write{Path: call.Path{"/b"}, Content: "x"}},
		{"grep", args{"glob": "*.go"}, call.Search{Path: call.Path{"/h/p"}, Globs: []string{"*.go"}}},
		{"ls", args{"path": ".."}, call.Search{Path: call.Path{"/h"}, NamesOnly: true}},
		{"apply_patch", args{"command": "x"}, call.Patch{Text: "x", Dir: "/h/p"}},
		{"bash", misnamed, call.Other{Guess: misnamed, Malformed: "the bash call has no text as command"}},
		{"deploy", misnamed, call.Other{Guess: misnamed}},
	} {
		got := pi.Codec{}.Decode(call.Use{Tool: call.Tool{Name: c.tool}, Input: c.input}, origin)
		if diff := cmp.Diff(c.want, got.Op); diff != "" {
			t.Errorf("%s %v (-want +got):\n%s", c.tool, c.input, diff)
		}
	}
}

func TestEncode(t *testing.T) {
	input := func(newText string) args {
		return args{"path": "a", "edits": []any{args{"oldText": "x", "newText": newText}}}
	}
	use := call.Use{Tool: call.Tool{Name: "edit"}, Input: input("y")}
	edit := pi.Codec{}.Decode(use, origin).Op.(call.Edit)
	edit.Replacements[0].New = "z"
	got := []any{use.Input, pi.Codec{}.Encode(use, edit)}
	if diff := cmp.Diff([]any{input("y"), input("z")}, got); diff != "" {
		t.Errorf("the input and its encoding (-want +got):\n%s", diff)
	}
}

func TestEncodeLeavesContentThatIsNoText(t *testing.T) {
	input := args{"path": "a", "content": []any{"line"}}
	use := call.Use{Tool: call.Tool{Name: "write"}, Input: input}
	got := pi.Codec{}.Encode(use, pi.Codec{}.Decode(use, origin).Op)
	if diff := cmp.Diff(any(input), got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
