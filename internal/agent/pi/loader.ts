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
    const reason = `Picket did not load, so every prompt and call is blocked: ${error.stderr?.trim() || error.message}. Install Picket again (\`make install\` in its clone), or delete extensions/picket.ts from Pi's agent folder or the project's .pi to work without it.`;
    const tell = (_event, ctx) => (ctx.hasUI ? ctx.ui.notify(reason, "error") : console.error(reason));
    pi.on("session_start", tell);
    pi.on("input", (event, ctx) => {
      if (ctx.hasUI) tell(event, ctx);
      else process.exitCode = 1;
      return { action: "handled" };
    });
    pi.on("user_bash", () => {
      throw new Error(reason);
    });
    pi.on("tool_call", () => ({ block: true, reason }));
  }
}
