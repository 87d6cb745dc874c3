package gemini

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"picket/internal/agent/hook"
)

const dropsRest = `{"$patch": {"removeIds": ["0"]}}`

func saying(id, words string) string {
	return fmt.Sprintf(`{"id": %q, "timestamp": "2", "content": [{"text": %q}]}`, id, words)
}

func answering(call string) string {
	return fmt.Sprintf(`{"timestamp": "2", "content": [{"functionResponse": {"id": %q}}]}`, call)
}

func loading(id string, messages ...string) string {
	return strings.Join(slices.Concat([]string{saying(id, greeting)}, messages, []string{dropsRest}), "\n")
}

func TestTheOriginsOfALoadedConversation(t *testing.T) {
	summary := saying("a-summary", "<state_snapshot>a page</state_snapshot>")
	compressed := loading("hash", summary)
	chats := filepath.Join(t.TempDir(), "chats")
	if err := os.Mkdir(chats, 0o700); err != nil {
		t.Fatal(err)
	}
	save := func(session, body string) string {
		path := filepath.Join(chats, "session-"+session+".jsonl")
		header := fmt.Sprintf(`{"sessionId": %q, "startTime": "1"}`, session)
		if err := os.WriteFile(path, []byte(header+"\n"+body+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	save("reader", answering("read"))
	save("sibling", loading("load-0", answering("read"), answering("lost")))
	save("long", compressed)

	for _, c := range []struct {
		name, body, settled string
		want                []string
		isUnknown           bool
	}{
		{name: "another's call", body: loading("load-1", answering("read")), want: []string{"reader"}},
		{name: "another's summary", body: loading("load-1", summary), want: []string{"long"}},
		{name: "a deleted session's call", body: loading("load-1", answering("lost")), isUnknown: true},
		{name: "its own call", body: answering("own") + "\n" + loading("load-1", answering("own"))},
		{name: "its own summary", body: compressed},
		{name: "only talk", body: loading("load-1", saying("a-b", "hello"))},
		{
			name:    "a second load",
			body:    loading("load-1", answering("lost")) + "\n" + loading("load-2", answering("read")),
			settled: "load-1",
			want:    []string{"reader"},
		},
	} {
		event := hook.Event{Session: "this", Transcript: save("this", c.body)}
		origins, areAll := findOrigins(event, readTraces(event.Transcript, c.settled).loaded)
		if !slices.Equal(origins, c.want) || areAll == c.isUnknown {
			t.Errorf("%s: got %q, and that these are all is %v", c.name, origins, areAll)
		}
	}
}
