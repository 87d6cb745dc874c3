package pi_test

import (
	"maps"
	"strings"
	"testing"

	"picket/internal/agent/pi"
	"picket/internal/agent/transcript"
	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/scantest"
)

// The reader is tried through picket audit, on files that the real Pi wrote.
func TestAuditOfRealSessions(t *testing.T) {
	for _, version := range agenttest.Versions() {
		w, token := agenttest.NewWorld(t, agenttest.Config{Version: version}), scantest.Token("github-token")
		w.WriteFile("notes.txt", "first\n"+token+"\n")
		w.Model.Play(agenttest.Use(agenttest.Bash("cat notes.txt"), agenttest.Bash("true")), agenttest.Say("done"))
		if ran := w.Print(agenttest.Plain(), "go"); ran.Status != 0 {
			t.Fatalf("Pi: %+v", ran)
		}
		w.SetPolicy("[[rule]]\nid = 'no-cat'\nverdict = 'never'\ntool = 'bash'\n" +
			"when = 'args.command.startsWith(\"cat\")'\n")
		audit := w.Run("picket", "audit")
		for _, want := range []string{
			"1 session with 2 calls", "1 value\n  github-token: 1\n",
			"1 call\n  never no-cat: 1\n    bash cat notes.txt\n",
		} {
			showsToken := strings.Contains(audit.Stdout+audit.Stderr, token)
			if audit.Status != 1 || !strings.Contains(audit.Stdout, want) || showsToken {
				t.Errorf("Pi %q: got %+v, want status 1, %q and no token", version, audit, want)
			}
		}
	}
}

// No line, however damaged, costs the one after it.
func FuzzRead(f *testing.F) {
	f.Add(`{"type":"session","id":"a","cwd":"/p"}` + "\r\n" +
		`{"message":{"content":[{"type":"toolCall","name":"bash","arguments":{"command":"ls"}}],` +
		`"nestedCalls":{"calls":[1]}}}`)
	f.Add("\ufeff{\"type\":\"mess")
	f.Fuzz(func(t *testing.T, text string) {
		var last transcript.Entry
		for entry, err := range transcript.Read(strings.NewReader(text + "\n" + `{"type":"session","cwd":"/last"}`)) {
			if err != nil {
				t.Fatal(err)
			}
			last = entry
			calls := pi.Adapter{}.PastCalls(entry)
			if entry.Damaged && (calls != nil || len(maps.Collect(entry.Texts())) == 0) {
				t.Errorf("line %d is damaged, so all of it is text to scan and none is a call", entry.Line)
			}
		}
		cwd, _ := pi.Adapter{}.Wrote(last)
		if cwd != "/last" || last.Line != strings.Count(text, "\n")+2 {
			t.Errorf("got the last entry at line %d, in %q", last.Line, cwd)
		}
	})
}
