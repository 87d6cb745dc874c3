package e2e

import (
	"fmt"
	"strings"
	"testing"

	"picket/internal/testkit/agenttest"
)

// socketLog is an extension that appends the name of each operation that Pi sends to a file.
const socketLog = `import { appendFileSync } from "node:fs";
import { Socket } from "node:net";
const write = Socket.prototype.write;
Socket.prototype.write = function (line, ...rest) {
  const op = /^\{"id":\d+,"op":"(\w+)"/.exec(String(line))?.[1];
  if (op) appendFileSync(%q, op + "\n");
  return write.call(this, line, ...rest);
};
export default () => {};`

func TestPolicyWithoutProvidersIsAskedAboutOncePerEdit(t *testing.T) {
	k := withEgress(newWorld(t, agenttest.Config{}))
	withProvider, _ := k.policies()
	log := k.WriteFile(k.Temp+"/operations", "")
	logger := k.WriteFile(k.Temp+"/logger.ts", fmt.Sprintf(socketLog, log))
	asked := func() int { return strings.Count(k.ReadFile(log), "providers\n") }

	k.SetPolicy("# No provider yet.\n")
	pi := k.RPC(agenttest.Guarded("-e", logger))
	k.answers(pi, "First.")
	before := asked()
	k.answers(pi, "Second.")
	k.SetPolicy("# Still none.\n")
	k.answers(pi, "Third.")
	k.answers(pi, "Fourth.")
	if got := asked() - before; got != 1 {
		t.Errorf("got %d requests for the providers in three prompts with one edit, want 1", got)
	}

	k.SetPolicy(withProvider)
	k.answers(pi, "Fifth.")
	if got := k.arrived.Load(); got != 1 {
		t.Errorf("got %d requests through the egress, want 1", got)
	}
}
