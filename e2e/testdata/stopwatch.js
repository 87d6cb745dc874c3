// Loads Picket, and times its tool_call handlers against a bare echo over the same socket.
import { connect } from "node:net";

const WARM_UP = 1000;

const median = (times) => times.slice(WARM_UP).sort((a, b) => a - b)[(times.length - WARM_UP) >> 1];

export default async function (pi) {
  const handlers = [];
  const on = (name, handler) => {
    if (name === "tool_call") handlers.push(handler);
    return pi.on(name, handler);
  };
  await (await import(process.env.STOPWATCH_EXTENSION)).default({ ...pi, on });

  pi.registerCommand("stopwatch", {
    description: "Takes {socket, tool, input, rounds}, and shows the median microseconds",
    async handler(text, ctx) {
      const { socket, tool, input, rounds } = JSON.parse(text);
      const bare = connect(socket);
      let echoed;
      bare.on("data", (data) => echoed(JSON.parse(data)));
      const echo = (id) =>
        new Promise((resolve) => {
          echoed = resolve;
          bare.write(`${JSON.stringify({ id, op: "ping", params: input })}\n`);
        });
      const decide = async (id) => {
        const event = { type: "tool_call", toolCallId: `call_${id}`, toolName: tool, input: { ...input } };
        for (const handler of handlers) {
          const result = await handler(event, ctx);
          if (result?.block) throw new Error(result.reason);
        }
      };

      const times = { echo: [], decision: [] };
      for (let id = 1; id <= WARM_UP + rounds; id++) {
        const start = performance.now();
        await echo(id);
        const middle = performance.now();
        await decide(id);
        times.decision.push((performance.now() - middle) * 1000);
        times.echo.push((middle - start) * 1000);
      }
      bare.destroy();
      ctx.ui.notify(JSON.stringify({ echo: median(times.echo), decision: median(times.decision) }));
    },
  });
}
