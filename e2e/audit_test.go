package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"

	"picket/internal/testkit/agenttest"
	"picket/internal/testkit/scantest"
)

// wantAudit expects a token that was read, and a reset, in sessions that ran unguarded.
func (w world) wantAudit(read string) {
	w.tb.Helper()
	audit := w.Run("picket", "audit")
	w.wantIn(audit.Stdout, read, "1 value\n  github-token: 1\n", "ask git.discard: 1\n    Bash git reset --hard\n")
	if audit.Status != 1 {
		w.tb.Errorf("got %v", audit)
	}
}

func TestAuditReadsClaudeCodesSessions(t *testing.T) {
	isolated(t, func(w world) {
		w.AddClaudeCode()
		w.WriteFile("notes", scantest.Token("github-token")+"\n")
		w.turn(claude(), w.claudeFile("Read", "notes"), claudeBash("git reset --hard"))
		w.turn(claude("--continue", "--fork-session"), claudeBash("true"))
		w.wantAudit("2 sessions with 3 calls")
	})
}

func TestAuditReadsCodexsSessions(t *testing.T) {
	isolated(t, func(w world) {
		w.AddCodex("")
		w.WriteFile("notes", scantest.Token("github-token")+"\n")
		const script = `text(await tools.exec_command({cmd: "cat notes", login: false}));
			await tools.exec_command({cmd: "git reset --hard", login: false});
			await tools.apply_patch("*** Begin Patch\n*** Add File: new\n+text\n*** End Patch\n");`
		w.turn(append(codex(), "--sandbox=danger-full-access"), agenttest.Call{Tool: "exec", Text: script})
		w.wantAudit("1 session with 3 calls")

		// Codex packs its old sessions.
		files, err := filepath.Glob(w.Home + "/.codex/sessions/*/*/*/*.jsonl")
		w.must(err)
		w.WriteFile(files[0]+".zst", string(zstd.EncodeTo(nil, []byte(w.ReadFile(files[0])))))
		w.must(os.Remove(files[0]))
		w.wantAudit("1 session with 3 calls")
	})
}
