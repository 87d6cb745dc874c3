package appa_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"picket/internal/compat/appa"
	"picket/internal/compat/appa/appafile"
)

func loadPolicy(path string) (*appafile.Policy, error) {
	source, err := appafile.Read(path, nil)
	if err != nil {
		return nil, err
	}
	return appafile.Compile(source)
}

func replay(t *testing.T, text string) (appa.Summary, string) {
	t.Helper()
	policy, err := loadPolicy("testdata/traces/appa.toml")
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "t.appa")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	traces, err := appa.ReadTraces([]string{path})
	if err != nil {
		return appa.Summary{}, strings.TrimPrefix(err.Error(), path)
	}
	var out strings.Builder
	return appa.Replay{Policy: policy, Env: os.Environ(), Out: &out}.Run(traces), out.String()
}

func TestTracesPassAndFailWhenFlipped(t *testing.T) {
	paths, _ := filepath.Glob("testdata/traces/*.appa")
	if len(paths) == 0 {
		t.Fatal("no traces")
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		asWindowsSavesIt := "\ufeff" + strings.ReplaceAll(strings.TrimSpace(string(data)), "\n", " \r\n")
		if summary, out := replay(t, asWindowsSavesIt); summary.OK != 1 {
			t.Errorf("%s:\n%s", path, out)
		}
		lines := strings.Split(string(data), "\n")
		for i, line := range lines {
			if !strings.HasPrefix(line, "expect") {
				continue
			}
			if lines[i] = "expect deny"; line == lines[i] {
				lines[i] = "expect allow"
			}
			if summary, _ := replay(t, strings.Join(lines, "\n")); summary.Failed != 1 {
				t.Errorf("%s:%d does not fail when flipped", path, i+1)
			}
			lines[i] = line
		}
	}
}

func TestTraceSyntax(t *testing.T) {
	for text, want := range map[string]string{
		"# note\rmcp/a/b {\rx\r}":           ":3: expected key: value",
		"Bash {}":                           ":1: \"Bash\" is not a canonical tool id",
		"appa/execute_remedy_plan {}":       ":1: a trace cannot call the control tool",
		"mcp/a/b { x: 1 }":                  ":1: a step starts",
		"\nmcp/a/b {\nx: 1":                 ":2: the call of mcp/a/b has no closing }",
		"mcp/a/b {\nx: 1,\n}":               ":2: the value of x",
		"mcp/a/b {\nx: 1\nx: 2\n}":          ":3: argument x is repeated",
		"mcp/a/b {\n\"x\": 1\n}":            ":2: expected key: value",
		"mcp/a/b {}\nexpect allow # why":    ":2: expect takes",
		"mcp/a/b {}\nexpect deny\nexpect x": ":3: this expect line follows no call",
	} {
		if _, got := replay(t, text); !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
