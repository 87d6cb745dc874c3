// Loads Picket, and times a judged and confined command against bare bubblewrap started from the same process.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { AgentSession } from "@earendil-works/pi-coding-agent";

const WARM_UP = 20;
const BARE = "--unshare-user --unshare-pid --unshare-ipc --ro-bind / / --dev /dev --proc /proc bash -c true".split(" ");

const median = (times) => times.slice(WARM_UP).sort((a, b) => a - b)[(times.length - WARM_UP) >> 1];

export default async function (pi) {
  const handlers = [];
  const on = (name, handler) => {
    if (name === "tool_call") handlers.push(handler);
    return pi.on(name, handler);
  };
  await (await import(process.env.STOPWATCH_EXTENSION)).default({ ...pi, on });

  let bash;
  const { getToolDefinition } = AgentSession.prototype;
  AgentSession.prototype.getToolDefinition = function (name) {
    bash = getToolDefinition.call(this, "bash");
    return getToolDefinition.call(this, name);
  };

  pi.registerCommand("stopwatch", {
    description: "Takes the number of rounds, and shows the median milliseconds",
    async handler(rounds, ctx) {
      const times = { bare: [], confined: [] };
      for (let id = 1; id <= WARM_UP + Number(rounds); id++) {
        const start = performance.now();
        const [status] = await once(spawn("bwrap", BARE), "close");
        const middle = performance.now();
        const event = { type: "tool_call", toolCallId: `call_${id}`, toolName: "bash", input: { command: "true" } };
        for (const handler of handlers) {
          const verdict = await handler(event, ctx);
          if (verdict?.block) throw new Error(verdict.reason);
        }
        const result = await bash.execute(event.toolCallId, event.input, undefined, undefined, ctx);
        times.confined.push(performance.now() - middle);
        times.bare.push(middle - start);
        if (status !== 0 || result.isError) throw new Error("a command failed");
      }
      ctx.ui.notify(JSON.stringify({ bare: median(times.bare), confined: median(times.confined) }));
    },
  });
}
