// Written by `picket init`; `picket uninstall` removes it. It loads the extension that the picket binary carries.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";

const installedAt = "BINARY";

export default async function (pi) {
  try {
    const binary = existsSync(installedAt) ? installedAt : "picket";
    const entry = execFileSync(binary, ["extension"], { cwd: "/", encoding: "utf8", stdio: "pipe", timeout: 15000 });
    await (await import(entry.trim())).default(pi);
  } catch (error) {
    // A throw would do at start-up, but after /reload Pi would carry on unguarded.
    const reason = `Picket did not load, so every call is blocked: ${error.stderr?.trim() || error.message}. Install Picket again (\`make install\` in its clone), or delete extensions/picket.ts from Pi's agent folder or the project's .pi to work without it.`;
    pi.on("session_start", (_event, ctx) => (ctx.hasUI ? ctx.ui.notify(reason, "error") : console.error(reason)));
    pi.on("tool_call", () => ({ block: true, reason }));
  }
}
