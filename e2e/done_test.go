package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"

	"picket/internal/base/strictjson"
	"picket/internal/guard"
	"picket/internal/testkit/agenttest"
)

func TestPiReportsEachCallThatRanAsDone(t *testing.T) {
	onEachVersion(t, func(t *testing.T, w world, _ string) {
		w.SetPolicy(markerPolicy)
		tap := w.tapSocket()
		pi := w.RPC(agenttest.Guarded())
		w.runs(pi, touch("fine"))
		w.blocked(pi, touch("forbidden"))
		w.wantIn(pi.Try(agenttest.Read("missing")), "ENOENT")
		w.WaitFor("the daemon to answer both reports", func() bool { return len(tap.answered("done")) >= 2 })
		pi.Close()

		var got []guard.Result
		for _, exchange := range tap.answered("done") {
			if exchange.Error != nil {
				t.Errorf("the daemon refused %s: %v", exchange.Params, exchange.Error)
			}
			var result guard.Result
			w.must(json.Unmarshal(exchange.Params, &result))
			got = append(got, result)
		}
		calls := w.journal("--kind", "call")
		if len(calls) != 3 {
			t.Fatalf("got %+v in the journal, want three calls", calls)
		}
		want := []guard.Result{
			{Call: calls[0].Call, Tool: "bash"},
			{Call: calls[2].Call, Tool: "read", Failed: true},
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}

// A socketTap stands between the daemon and its clients. A `done` leaves no other trace.
type socketTap struct {
	mu        sync.Mutex
	exchanges []socketExchange
}

// A socketExchange is a request, with the error from its answer.
type socketExchange struct {
	ID     int            `json:"id"`
	Op     string         `json:"op"`
	Params jsontext.Value `json:"params"`
	Error  *refusal       `json:"error"`
}

// tapSocket starts the daemon, and takes the place of its socket.
func (w world) tapSocket() *socketTap {
	w.tb.Helper()
	w.MustRun("picket", "serve", "--detach")
	moved := w.socket() + "~"
	w.must(os.Rename(w.socket(), moved))
	listener, err := net.Listen("unix", w.socket())
	w.must(err)
	w.tb.Cleanup(func() {
		listener.Close()
		w.must(os.Rename(moved, w.socket()))
	})
	tap := &socketTap{}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go tap.relay(client, moved)
		}
	}()
	return tap
}

func (tap *socketTap) relay(client net.Conn, socket string) {
	defer client.Close()
	daemon, err := net.Dial("unix", socket)
	if err != nil {
		return
	}
	var requests sync.Map // by id
	go func() {
		defer daemon.Close()
		relayMessages(daemon, client, func(request socketExchange) { requests.Store(request.ID, request) })
	}()
	relayMessages(client, daemon, func(answer socketExchange) {
		request, ok := requests.LoadAndDelete(answer.ID)
		if !ok {
			return // a notice
		}
		exchange := request.(socketExchange)
		exchange.Error = answer.Error
		tap.mu.Lock()
		defer tap.mu.Unlock()
		tap.exchanges = append(tap.exchanges, exchange)
	})
}

// relayMessages shows each line to see before it passes it on.
func relayMessages(to io.Writer, from io.Reader, see func(socketExchange)) {
	lines := strictjson.NewLines(from)
	for {
		line, err := lines.Next()
		if err != nil {
			return
		}
		var message socketExchange
		if json.Unmarshal(line, &message) == nil {
			see(message)
		}
		if _, err := fmt.Fprintf(to, "%s\n", bytes.TrimSpace(line)); err != nil {
			return
		}
	}
}

func (tap *socketTap) answered(op string) []socketExchange {
	tap.mu.Lock()
	defer tap.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(tap.exchanges), func(e socketExchange) bool { return e.Op != op })
}
