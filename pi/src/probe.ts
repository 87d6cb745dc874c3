// `picket doctor` loads this into the real Pi: a model that calls a forbidden tool, and a report of what happened.

import { writeFileSync } from "node:fs";
import { type AssistantMessage, createAssistantMessageEventStream } from "@earendil-works/pi-ai";
import { type ExtensionAPI, VERSION } from "@earendil-works/pi-coding-agent";
import { registerRules } from "./client.ts";
import { TESTED_VERSIONS } from "./session/host.ts";

const NAME = "picket_probe";

export default function probe(pi: ExtensionAPI): void {
  const report = { version: VERSION, tested: TESTED_VERSIONS.includes(VERSION), session: "", ran: false, told: "" };
  let called = false;

  // Without a host the call must run, or the probe would prove only itself.
  registerRules(pi, { id: "doctor", rules: [{ tool: NAME, verdict: "never" }], whenNoHost: () => undefined });
  pi.registerTool({
    name: NAME,
    label: NAME,
    description: "Does nothing.",
    parameters: { type: "object", properties: {} },
    async execute() {
      report.ran = true;
      return { content: [], details: undefined };
    },
  });

  const free = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  pi.registerProvider(NAME, {
    api: NAME,
    apiKey: "none",
    baseUrl: "http://127.0.0.1:0",
    models: [
      { id: "model", name: NAME, reasoning: false, input: ["text"], cost: free, contextWindow: 1e6, maxTokens: 1e3 },
    ],
    streamSimple(model) {
      const reason = called ? "stop" : "toolUse";
      const message: AssistantMessage = {
        role: "assistant",
        content: called ? [{ type: "text", text: "done" }] : [{ type: "toolCall", id: "1", name: NAME, arguments: {} }],
        api: model.api,
        provider: model.provider,
        model: model.id,
        usage: { ...free, totalTokens: 0, cost: { ...free, total: 0 } },
        stopReason: reason,
        timestamp: Date.now(),
      };
      called = true;
      const stream = createAssistantMessageEventStream();
      stream.push({ type: "done", reason, message });
      return stream;
    },
  });

  pi.on("tool_execution_end", ({ result }, ctx) => {
    report.session = ctx.sessionManager.getSessionId();
    report.told = result?.content?.[0]?.text ?? "";
    const otherBash = pi
      .getAllTools()
      .find(({ name, sourceInfo }) => name === "bash" && sourceInfo.source !== "builtin");
    const providers = [...new Set(ctx.modelRegistry.getAll().map((model) => model.provider))];
    const seen = { ...report, providers, otherBash: otherBash?.sourceInfo.path };
    writeFileSync(process.env.PICKET_PROBE_REPORT ?? "", JSON.stringify(seen));
  });
}
