package appa

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"picket/internal/base/strictjson"
	"picket/internal/compat/appa/flow"
)

func printTrace(steps []step) string {
	var text strings.Builder
	for _, s := range steps {
		fmt.Fprintf(&text, "%s {\n", s.tool)
		for _, key := range slices.Sorted(maps.Keys(s.arguments)) {
			fmt.Fprintf(&text, "%s:%s\n", key, s.arguments[key])
		}
		if text.WriteString("}\n"); s.expect != "" {
			fmt.Fprintln(&text, "expect", s.expectation())
		}
	}
	return text.String()
}

func FuzzTrace(f *testing.F) {
	paths, _ := filepath.Glob("testdata/traces/*.appa")
	if len(paths) == 0 {
		f.Fatal("no traces")
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(data))
	}
	f.Fuzz(func(t *testing.T, text string) {
		steps, err := parseTrace("t", text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "t:") {
				t.Errorf("the error names no line: %v", err)
			}
			return
		}
		for _, s := range steps {
			if arguments := s.call().Arguments; !arguments.IsValid() {
				t.Errorf("line %d gives the arguments %q", s.line, arguments)
			}
		}
		printed := printTrace(steps)
		again, err := parseTrace("t", printed)
		if diff := cmp.Diff(printed, printTrace(again)); err != nil || diff != "" {
			t.Errorf("printed and read again: %v\n%s", err, diff)
		}
	})
}

func FuzzWireEvent(f *testing.F) {
	for _, fields := range []string{
		`"event":"ping"`,
		`"event":"prompt","root_id":"r","text":""`,
		`"event":"tool_call","root_id":"r","tool":"mcp__a__b","arguments":{"x":[1]},"call_id":"c"`,
		`"event":"tool_result","root_id":"r","tool":"Bash","arguments":{},"outcome":{"status":"success","body":"x"}`,
		`"event":"spawn_result","root_id":"r","tool":"Agent","arguments":{},"outcome":{"status":"failure",` +
			`"message":"m"},"spawned_id":"k"`,
		`"event":"child_end","root_id":"r","child_id":"k","value":"v"`,
	} {
		f.Add([]byte(`{"protocol":1,"adapter":"claude-code",` + fields + `}`))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		e, err := parseEvent(body)
		if err != nil {
			return
		}
		if e.Event != "ping" && e.RootID == "" {
			t.Error("an event of no session was accepted")
		}
		isResult := strings.HasSuffix(e.Event, "_result")
		if isResult && !flow.ValidID(e.result().Tool) && e.result().Tool != flow.ControlTool {
			t.Errorf("the tool %q was accepted", e.Tool)
		}
		encoded, err := strictjson.Marshal(e)
		if err == nil {
			_, err = parseEvent(encoded)
		}
		if err != nil {
			t.Errorf("encoded again as %s: %v", encoded, err)
		}
	})
}

// With no runtime to ask, no input may release a call or pass a result.
func FuzzHookInput(f *testing.F) {
	for _, name := range []string{"PreToolUse", "PostToolUse", "PostToolUseFailure"} {
		for _, tool := range []string{"Bash", "Read", "Agent", "mcp__a__b"} {
			f.Add(fmt.Sprintf(`{"hook_event_name":%q,"session_id":"s","tool_name":%q,"tool_input":{},`+
				`"tool_response":{"stdout":"x","file":{"content":"y"},"content":[{"text":"z"}]}}`, name, tool))
		}
	}
	f.Fuzz(func(t *testing.T, input string) {
		in, err := readHookInput(strings.NewReader(input))
		if err == nil {
			_, _ = in.event()
		}
		var stdout strings.Builder
		hook := Hook{Before: func() error { return io.ErrClosedPipe }, Stdout: &stdout, Stderr: io.Discard}
		status := hook.Run(strings.NewReader(input))
		withheld := status == 0 && strings.Contains(stdout.String(), `"decision":"block"`)
		if withheld != in.hasRun() || !withheld && status != 2 {
			t.Errorf("got status %d and %s", status, &stdout)
		}
	})
}
