package gate_test

import (
	"strings"
	"testing"

	"picket/internal/cli/why"
	"picket/internal/guard"
	"picket/internal/store"
)

func TestAStopIsExplainedWithItsCallAndItsReason(t *testing.T) {
	s := openGated(t, "[policy]\nversion = 2\ntool = [{ name = 'Write(file_path:docs/*)' }]", nil)
	s.expect(requestOf("1", "write", map[string]any{"path": "main.go", "content": ""}), guard.Block, "")
	var stop store.Entry
	s.must(s.Guard().Store.Newest(store.Search{}, func(entry store.Entry) bool {
		stop = entry
		return !why.Interrupts(entry)
	}))
	explainer := why.New(s.Guard().UserFiles())
	causes := explainer.Causes(stop)
	namesCause := len(causes) == 1 && strings.Contains(causes[0].Reason, "match no registered")
	if why.Subject(stop) != "main.go" || !namesCause {
		t.Errorf("got %q and %+v", why.Subject(stop), causes)
	}
	if way := explainer.Way(stop); way.Allowed || !strings.Contains(way.Steps[0].Text, "No approval lifts this") {
		t.Errorf("got %+v", way)
	}
}
