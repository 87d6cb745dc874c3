package shell_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"picket/internal/core/action"
	"picket/internal/core/call"
	"picket/internal/core/shell"
)

func (w world) expectGuesses(t *testing.T, mayWrite bool, want string, arguments ...string) {
	t.Helper()
	for _, text := range arguments {
		op := call.Other{MayWrite: mayWrite}
		if err := json.Unmarshal([]byte(w.localise(text)), &op.Guess); err != nil {
			t.Fatal(err)
		}
		if got := w.describe(op, all); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestGuessedReads(t *testing.T) {
	w := newWorld(t)
	w.expectGuesses(t, false, "read /h/.ssh/id_rsa (guessed)",
		`{"path": "/h/.ssh/id_rsa"}`,
		`{"filePath": "~/.ssh/id_rsa"}`,
		`{"file_name": "../.ssh/id_rsa"}`,
		`{"paths": ["$HOME/.ssh/id_rsa", "$HOME/.ssh/id_rsa"]}`,
		`{"query": {"items": [{"file": " /h/.ssh/id_rsa\n"}]}}`,
		`{"files": {"~/.ssh/id_rsa": true}}`,
		`{"uri": "file:///h/.ssh/id%5Frsa"}`,
		`{"url": "FILE://localhost/h/.ssh/id_rsa"}`,
		`{"url": "~/.ssh/id_rsa"}`,
		`{"identity": "/h/.ssh/id_rsa"}`,
		`{"args": ["-i", "src/../../.ssh/id_rsa"]}`,
		`{"owner": "a", "repo": "b", "path": "~/.ssh/id_rsa"}`,
		`{"tool": "read", "args": "{\"path\": \"~/.ssh/id_rsa\"}"}`,
		`"~/.ssh/id_rsa"`,
	)
	w.expectGuesses(t, false, "read /h/p/.env (guessed)", `{"path": ".env"}`, `{"owner": "a", "path": ".env"}`)
	w.expectGuesses(t, false, "read /h/.ssh/id_rsa (guessed); read /h/p/id_rsa (guessed)", `{"path": "link/../id_rsa"}`)
}

func TestGuessedConnections(t *testing.T) {
	w := newWorld(t)
	w.expectGuesses(t, false, "connect a.example (guessed)",
		`{"url": "https://A.example/x?q=a b"}`,
		`{"url": "a.example"}`,
		`{"url": "a.example:8080/docs"}`,
		`{"url": "https:a.example"}`,
		`{"urls": ["http://b.example@a.example/"]}`,
		`{"ws": {"url": "wss://a.example"}}`,
		`{"page": "https://a.example"}`,
		`{"source": "https://a.example/x.pdf"}`,
		`{"hostName": "a.example"}`,
	)
	w.expectGuesses(t, false, "connect b.example (guessed); connect a.example (guessed)",
		`{"url": "https://a.example\\@b.example/"}`,
		`{"urls": ["b.example", "https://a.example"]}`,
	)
	w.expectGuesses(t, false, "connect db (guessed)", `{"host": "db:5432"}`)
	w.expectGuesses(t, false, "connect localhost (guessed, local)", `{"url": "localhost:3000"}`)
}

func TestGuessedWrites(t *testing.T) {
	w := newWorld(t)
	w.expectGuesses(t, true, "read /h/.bashrc (guessed); write /h/.bashrc (guessed, outside)",
		`{"path": "~/.bashrc", "content": "/h/.ssh/id_rsa"}`, `{"to": "/h/.bashrc"}`)
	w.expectGuesses(t, true, "write /h/p/new (guessed)", `{"owner": "a", "path": "new"}`)
	w.expectGuesses(t, true, "read /api/users (guessed)", `{"path": "/api/users"}`)
	w.expectGuesses(t, true, "read /h/p (guessed)", `{"repo_path": "."}`)
	w.expectGuesses(t, true, "read /h/other (guessed)", `{"cwd": "/h/other"}`)
}

func TestProseIsNotGuessedAt(t *testing.T) {
	w := newWorld(t)
	w.expectGuesses(t, true, "",
		`{"message": ".env", "query": "~/.ssh/id_rsa", "title": "./.env", "body": "https://a.example"}`,
		`{"queries": ["/h/p/.env"], "commit_message": "src/main.go", "oldText": "/etc/passwd"}`,
		`{"name": ".env", "value": "see ~/.ssh/id_rsa", "status": "https://a.example is down"}`,
		`{"repo": "owner/repo", "branch": "fix/.env", "route": "/api/users", "libraryId": "/vercel/next.js"}`,
		`{"url": "/api/users", "endpoint": "v1/users", "urlPath": "/api/.env", "uri": "memory://notes"}`,
		`{"method": "POST", "path": "/api/users"}`,
		`{"file_id": ".env", "excludePaths": [".env"], "blocked_domains": ["a.example"], "n": 1, "x": null}`,
	)
	w.expectGuesses(t, false, "", `{"owner": "a", "repo": "b", "path": "config/.env"}`)
}

func TestGuessingIsBounded(t *testing.T) {
	var many []any
	for i := range 50_000 {
		many = append(many, fmt.Sprint("f", i))
	}
	var deep any = "~/.ssh/id_rsa"
	for range 500 {
		deep = []any{deep}
	}
	w := newWorld(t)
	for want, paths := range map[string]any{"limit of 5000": many, "limit of 200": deep} {
		actions := shell.Analyze(call.Other{Guess: map[string]any{"paths": paths}}, w.Env)
		last := actions[len(actions)-1]
		if !last.Traits.Has(action.OverLimit) || !strings.Contains(last.Note, want) || len(actions) > 5001 {
			t.Errorf("got %d actions that end in %v, want the %s", len(actions), last, want)
		}
	}
}
