// An extension that writes to a session by every route that Pi offers. Its texts come from canaries.json.
import { readFileSync } from "node:fs";
import { complete } from "@earendil-works/pi-ai";

export default function (pi) {
  const canary = (route) => JSON.parse(readFileSync("canaries.json", "utf8"))[route];
  const message = (route) => ({ customType: "routes", content: `note ${canary(route)}`, display: true });
  const question = (route) => ({ messages: [{ role: "user", content: `aside ${canary(route)}`, timestamp: 0 }] });
  const tool = (name, execute, more) =>
    pi.registerTool({ name, label: name, description: name, parameters: { type: "object" }, execute, ...more });
  // Google's config holds an abort signal, which a copy would break.
  const withCanary = ({ config, ...rest }) => ({
    ...JSON.parse(JSON.stringify(rest).replace("REPLACE-ME", canary("payload handler"))),
    ...(config && { config }),
  });
  let armed = false;

  tool("described", async () => ({ content: [] }), { description: `Uses ${canary("tool description")}` });
  tool("detailed", async (_id, _args, _signal, onUpdate) => {
    onUpdate({ content: [{ type: "text", text: canary("progress") }], details: {} });
    return {
      content: [{ type: "text", text: canary("result") }],
      details: { deep: [canary("details")], [canary("details key")]: 1 },
    };
  });
  tool("throws", async () => {
    throw new Error(`failed with ${canary("thrown error")}`);
  });
  tool("prepared", async (_id, args) => ({ content: [{ type: "text", text: `got ${args.note}` }], details: {} }), {
    prepareArguments: (args) => Object.assign(args, { note: canary("prepared arguments") }),
  });
  tool("refused", async () => ({ content: [] }));

  pi.on("session_start", () => pi.appendEntry("routes", { note: canary("entry at start") }));
  pi.on("session_shutdown", () => pi.appendEntry("routes", { note: canary("entry at shutdown") }));
  pi.on("tool_call", ({ toolName }) =>
    toolName === "refused" ? { block: true, reason: canary("block reason") } : undefined,
  );
  pi.on("before_agent_start", () => (armed ? { message: message("message before a turn") } : undefined));
  pi.on("context", ({ messages }) =>
    armed ? { messages: [...messages, ...question("context handler").messages] } : undefined,
  );
  pi.on("before_provider_request", ({ payload }) => (armed ? withCanary(payload) : undefined));
  pi.on("message_end", ({ message }) =>
    armed && message.role === "assistant"
      ? { message: { ...message, content: [{ type: "text", text: canary("text put back") }] } }
      : undefined,
  );
  pi.on("turn_end", () => {
    const entries = armed ? [{ type: "custom_message", ...message("entry at a turn's end") }] : [];
    armed = false;
    return { entries };
  });
  pi.on("session_before_compact", ({ customInstructions, preparation: { firstKeptEntryId, tokensBefore } }) =>
    customInstructions === "by extension"
      ? { compaction: { summary: canary("extension's summary"), firstKeptEntryId, tokensBefore } }
      : undefined,
  );

  pi.registerCommand("routes", {
    async handler(_args, ctx) {
      armed = true;
      pi.sendMessage(message("idle message"));
      pi.sendMessage(message("message for the next turn"), { deliverAs: "nextTurn" });
      pi.appendEntry("routes", { note: canary("entry") });
      pi.setLabel(ctx.sessionManager.getLeafId(), canary("label"));
      await ctx.modelRegistry.complete(ctx.model, question("extension's model call"));
      await complete(ctx.model, question("direct model call"), { apiKey: "no-key" });
    },
  });
  pi.registerCommand("branch", {
    async handler(_args, ctx) {
      const first = ctx.sessionManager.getEntries().find((entry) => entry.message?.role === "assistant");
      await ctx.navigateTree(first.id, { summarize: true });
    },
  });
}
