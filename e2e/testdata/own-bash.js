// An extension that overrides bash, as sandboxing and remote-shell extensions do, and reloads Pi on request.
import { createBashToolDefinition } from "@earendil-works/pi-coding-agent";

export default function (pi) {
  pi.registerTool(createBashToolDefinition(process.cwd()));
  pi.registerCommand("again", { handler: (_text, ctx) => ctx.reload() });
}
