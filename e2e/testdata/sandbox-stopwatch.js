// Times a command under Picket, or under Anthropic's sandbox-runtime, against bare bubblewrap from the same process.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { AgentSession } from "@earendil-works/pi-coding-agent";

const WARM_UP = 10;
const BARE = "--unshare-user --unshare-pid --unshare-ipc --ro-bind / / --dev /dev --proc /proc bash -c true".split(" ");

const median = (times) => times.slice(WARM_UP).sort((a, b) => a - b)[(times.length - WARM_UP) >> 1];

async function run(program, args) {
  const [status] = await once(spawn(program, args), "close");
  if (status !== 0) throw new Error(`${program} exited with ${status}`);
}

/** The two take turns, so that a change in the machine's load falls on both. */
async function compare(rounds, bareArgs, confined) {
  const times = { bare: [], confined: [] };
  for (let id = 1; id <= WARM_UP + Number(rounds); id++) {
    writeFileSync(`edit-${id}.c`, ""); // as in real work, the project changes between commands
    const start = performance.now();
    await run("bwrap", bareArgs);
    const middle = performance.now();
    await confined(id);
    times.confined.push(performance.now() - middle);
    times.bare.push(middle - start);
  }
  return { bare: median(times.bare), confined: median(times.confined), first: times.confined[0] };
}

async function timePeer(rounds) {
  const { SandboxManager } = await import(process.env.STOPWATCH_PEER);
  await SandboxManager.initialize({
    network: { allowedDomains: [], deniedDomains: [] },
    filesystem: { denyRead: ["~/.ssh", "~/.aws", ".env"], allowWrite: [".", "/tmp"], denyWrite: [] },
  });
  // It always makes a network namespace.
  const times = await compare(rounds, ["--unshare-net", ...BARE], async () =>
    run("sh", ["-c", await SandboxManager.wrapWithSandbox("true")]),
  );
  await SandboxManager.reset();
  return times;
}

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

  const timePicket = (rounds, ctx) =>
    compare(rounds, BARE, async (id) => {
      const event = { type: "tool_call", toolCallId: `call_${id}`, toolName: "bash", input: { command: "true" } };
      for (const handler of handlers) {
        const verdict = await handler(event, ctx);
        if (verdict?.block) throw new Error(verdict.reason);
      }
      const result = await bash.execute(event.toolCallId, event.input, undefined, undefined, ctx);
      if (result.isError) throw new Error("a confined command failed");
    });

  pi.registerCommand("stopwatch", {
    description: "Takes the number of rounds, and shows the milliseconds",
    async handler(rounds, ctx) {
      const time = process.env.STOPWATCH_PEER ? timePeer : timePicket;
      ctx.ui.notify(JSON.stringify(await time(rounds, ctx)));
    },
  });
}
