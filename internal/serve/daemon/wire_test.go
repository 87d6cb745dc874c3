package daemon_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"picket/internal/agent/codex"
	"picket/internal/policy/wire"
	"picket/internal/serve/daemon"
)

func TestAnUpgradeCutsNoReplyOnTheWire(t *testing.T) {
	s := serve(t, "state", 0)
	finish := make(chan struct{}, 1)
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.(http.Flusher).Flush()
		<-finish
		fmt.Fprint(w, "the end")
	}))
	defer provider.Close()
	defer close(finish)
	address, err := wire.Ensure(s.dirs, func() bool { return true })
	s.must(err)
	for daemon.HoldWire(s.dirs) != nil { // a test beside this one has taken the port
		address, err = wire.Ensure(s.dirs, func() bool { return false })
		s.must(err)
	}
	base := address.URL(wire.Route{Agent: codex.ID, Upstream: provider.URL, Written: true})
	reply, err := http.Post(base+"/responses", "application/json", strings.NewReader("{}"))
	s.must(err)
	defer reply.Body.Close()

	binary := filepath.Join(s.dirs.User, "picket")
	s.must(os.WriteFile(binary, nil, 0o600))
	s.must(os.Chtimes(binary, time.Time{}, time.Now().Add(time.Minute)))
	s.connect()(fmt.Sprintf(`{"id":1,"op":"hello","params":{"protocol":1,"binary":%q}}`, binary), `"outdated":true`)
	finish <- struct{}{}
	if text, err := io.ReadAll(reply.Body); string(text) != "the end" {
		t.Errorf("got %q, %v", text, err)
	}
}
