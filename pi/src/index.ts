// The wiring: Pi's events in, Picket's gates out. No gate imports Pi at run time.

import { fileURLToPath } from "node:url";
import { type ExtensionAPI, type ExtensionContext, getAgentDir, VERSION } from "@earendil-works/pi-coding-agent";
import { Admission } from "./admission/index.ts";
import { confirmPlaceholder } from "./admission/off.ts";
import { Calls } from "./calls/calls.ts";
import { Flow } from "./calls/flow.ts";
import { registerCommands } from "./commands.ts";
import { Receipts, useEgress } from "./egress/receipts.ts";
import { shared } from "./globals.ts";
import { host } from "./packs/registry.ts";
import {
  AFTER_SHUTDOWN,
  attach,
  BEFORE_START,
  installWrappers,
  loginOf,
  notCovered,
  watchShell,
} from "./private/index.ts";
import { watchForks } from "./session/lineage.ts";
import { Session } from "./session/session.ts";

interface Gates {
  session: Session;
  calls: Calls;
  flow: Flow;
  admission: Admission;
  receipts: Receipts;
  detach(): void;
}

const GOVERNOR_REMAINS =
  "another extension has /governor too. If that is pi-governor, both will ask about a call: " +
  "find it with `pi list`, and `pi remove` it.";

/** Which copy of Picket guards each session. `picket pi` after `picket init` loads two, and the first one wins. */
const guards = () => shared("picket/guards", () => new WeakMap<object, ExtensionAPI>());

export default async function picket(pi: ExtensionAPI): Promise<void> {
  installWrappers();
  let leaveRegistry: (() => void) | undefined = host();
  const providers = useEgress(pi, loginOf);
  let gates: Gates | undefined;
  /** The proof that the wrappers are in the very classes that run this session. */
  let wrappersFire = false;

  function gatesOf(ctx: ExtensionContext): Gates | undefined {
    const guard = guards().get(ctx.sessionManager);
    if (guard && guard !== pi && isLoaded(guard)) return undefined;
    if (gates?.session.id === ctx.sessionManager.getSessionId()) return gates;
    closeGates();
    leaveRegistry ??= host();
    const gaps = wrappersFire ? notCovered() : ["secrets in anything but typed prompts"];
    const entry = fileURLToPath(import.meta.url);
    const session = new Session(
      { pi, version: VERSION, agentDir: getAgentDir(), entry, notCovered: gaps, shellObstacle: watchShell(ctx) },
      ctx,
    );
    const admission = new Admission(session);
    const flow = new Flow(session);
    gates = {
      session,
      flow,
      calls: new Calls(session, admission.admitter, flow),
      admission,
      receipts: new Receipts(admission, providers),
      detach: attach(ctx, admission),
    };
    guards().set(ctx.sessionManager, pi);
    // Only now, or a second copy would turn /picket into /picket:1.
    registerCommands(pi, (ctx) => gatesOf(ctx)?.session, providers);
    if (pi.getCommands().some(({ name }) => name === "governor:1")) session.warnOnce(GOVERNOR_REMAINS);
    return gates;
  }

  function whileOn(ctx: ExtensionContext): Gates | undefined {
    const current = gatesOf(ctx);
    return current?.session.on ? current : undefined;
  }

  async function followProviders(_event: unknown, ctx: ExtensionContext): Promise<void> {
    const session = gatesOf(ctx)?.session;
    if (session) await providers.follow(session);
  }

  function closeGates(): void {
    gates?.detach();
    gates?.receipts.close();
    gates?.session.close();
    gates = undefined;
  }

  function shutDown(ctx: ExtensionContext): void {
    if (gates) guards().delete(ctx.sessionManager);
    closeGates();
    leaveRegistry?.();
    leaveRegistry = undefined;
  }

  pi.on(BEFORE_START as "session_start", (_event, ctx) => {
    wrappersFire = true;
    gatesOf(ctx);
    // Other extensions start programs at session_start, which must not inherit a provider's key.
    return providers.started();
  });
  pi.on("session_start", (_event, ctx) => whileOn(ctx)?.admission.cleanHistory());
  pi.on("session_start", followProviders);
  pi.on("input", followProviders);
  pi.on("input", (event, ctx) => {
    const admission = whileOn(ctx)?.admission;
    return admission?.halts.admitInput(event, () => admission.history.admitInput(event));
  });
  pi.on("tool_call", (event, ctx) => whileOn(ctx)?.calls.judge(event, ctx));
  pi.on("tool_call", (event, ctx) => (gatesOf(ctx)?.session.on === false ? confirmPlaceholder(event, ctx) : undefined));
  pi.on("tool_result", (event) => gates?.flow.returned(event));
  pi.on("before_agent_start", (_event, ctx) => whileOn(ctx)?.flow.beginTurn());
  pi.on("turn_end", () => gates?.flow.endTurn());
  watchForks(pi);
  pi.on("agent_end", () => gates?.calls.endTurn());
  pi.on("session_shutdown", (_event, ctx) => (wrappersFire ? undefined : shutDown(ctx)));
  pi.on(AFTER_SHUTDOWN as "session_shutdown", (_event, ctx) => shutDown(ctx));
  // Before Pi chooses its model.
  await providers.start();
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
