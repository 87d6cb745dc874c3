// The wiring: Pi's events in, Picket's gates out. No gate imports Pi at run time.

import { fileURLToPath } from "node:url";
import { type ExtensionAPI, type ExtensionContext, getAgentDir, VERSION } from "@earendil-works/pi-coding-agent";
import { Calls } from "./calls.ts";
import { registerCommands } from "./commands.ts";
import { host, shared } from "./registry.ts";
import { Session } from "./session.ts";

interface Gates {
  session: Session;
  calls: Calls;
}

/** Which copy of Picket guards each session. `picket pi` after `picket init` loads two, and the first one wins. */
const guards = () => shared("picket/guards", () => new WeakMap<object, ExtensionAPI>());

export default function picket(pi: ExtensionAPI): void {
  let leaveRegistry: (() => void) | undefined = host();
  let gates: Gates | undefined;

  function gatesOf(ctx: ExtensionContext): Gates | undefined {
    const guard = guards().get(ctx.sessionManager);
    if (guard && guard !== pi && isLoaded(guard)) return undefined;
    if (gates?.session.id === ctx.sessionManager.getSessionId()) return gates;
    gates?.session.close();
    leaveRegistry ??= host();
    const session = new Session({ pi, version: VERSION, agentDir: getAgentDir(), entry: thisFile() }, ctx);
    gates = { session, calls: new Calls(session) };
    guards().set(ctx.sessionManager, pi);
    // Only now, or a second copy would turn /picket into /picket:1.
    registerCommands(pi, (ctx) => gatesOf(ctx)?.session);
    return gates;
  }

  function whileOn(ctx: ExtensionContext): Gates | undefined {
    const current = gatesOf(ctx);
    return current?.session.on ? current : undefined;
  }

  pi.on("session_start", (_event, ctx) => void gatesOf(ctx));
  pi.on("tool_call", (event, ctx) => whileOn(ctx)?.calls.judge(event, ctx));
  pi.on("agent_end", () => gates?.calls.endTurn());
  pi.on("session_shutdown", (_event, ctx) => {
    if (gates) guards().delete(ctx.sessionManager);
    gates?.session.close();
    leaveRegistry?.();
    [gates, leaveRegistry] = [undefined, undefined];
  });
}

function thisFile(): string {
  return fileURLToPath(import.meta.url);
}

/** Pi makes the API of an extension that it has unloaded throw. */
function isLoaded(pi: ExtensionAPI): boolean {
  try {
    pi.getFlag("");
    return true;
  } catch {
    return false;
  }
}
