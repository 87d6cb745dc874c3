// picket/client: lets a Pi package bring its own rules. It does not load Picket, and works in any load order.

import { messageOf } from "./failure.ts";
import { stops } from "./packs/fallback.ts";
import {
  API_VERSION,
  hostConfines,
  liveRegistry,
  pending,
  type Registration,
  removeWhere,
  replaces,
} from "./packs/registry.ts";
import { acceptRule, isText, type Rule } from "./packs/rules.ts";
import type { ExtensionAPI, ExtensionContext, ToolCallEventResult } from "./pi.ts";

export type { Rule, Verdict } from "./packs/rules.ts";

export interface NoHostCall {
  toolName: string;
  toolCallId: string;
  parentToolCallId?: string | undefined;
  input: unknown;
}

/** Lets the call run by returning nothing or `{ block: false }`. Anything else blocks it, a throw too. */
export type NoHostHandler = (call: NoHostCall, ctx: ExtensionContext, matchedRules: readonly Rule[]) => unknown;

export interface RulesOptions {
  id: string;
  rules: readonly Rule[];
  /** A sandbox profile, such as "readonly", that confines every command until the pack is disposed of. */
  profile?: string;
  /** Where nothing guards the session, decides what the ask and never rules match, and with a profile any command. */
  whenNoHost: "block" | NoHostHandler;
}

export interface RulesHandle {
  readonly id: string;
  state(): "hosted" | "no-host";
  /** Why a host refused the pack, if one did. */
  error(): string | undefined;
  dispose(): void;
}

/** Each owner's newest handle by id, so that a replaced pack stops answering for itself too. */
const handles = new WeakMap<object, Map<string, RulesHandle>>();

export function registerRules(pi: ExtensionAPI, { id, rules, profile, whenNoHost }: RulesOptions): RulesHandle {
  if (!isText(id, 100)) throw new TypeError('registerRules: "id" must have 1 to 100 characters');
  const where = `registerRules(${JSON.stringify(id)})`;
  if (whenNoHost !== "block" && typeof whenNoHost !== "function") {
    throw new TypeError(`${where}: "whenNoHost" is required, and must be "block" or a function`);
  }
  if (!Array.isArray(rules)) throw new TypeError(`${where}: "rules" must be a list`);
  const accepted = Object.freeze(Array.from(rules, (rule, i) => acceptRule(rule, `${where}: rule ${i + 1}`)));
  if (profile !== undefined && !isText(profile, 100))
    throw new TypeError(`${where}: "profile" must be a profile's name`);
  const unhosted: readonly Rule[] = profile ? [...accepted, { tool: "bash", verdict: "never" }] : accepted;

  let leaveHost: (() => void) | undefined;
  let disposed = false;
  let refusal: string | undefined;
  const stopWaiting = () => removeWhere(pending(), (other) => other === registration);
  const registration: Registration = {
    apiVersion: API_VERSION,
    pack: Object.freeze({ id, rules: accepted, ...(profile && { profile }) }),
    owner: pi,
    accepted(remove) {
      leaveHost = remove;
      refusal = undefined;
      stopWaiting();
    },
    revoked() {
      leaveHost = undefined;
      removeWhere(pending(), (earlier) => earlier.apiVersion === API_VERSION && replaces(registration, earlier));
      pending().push(registration);
    },
  };
  const handle: RulesHandle = {
    id,
    state: () => (leaveHost ? "hosted" : "no-host"),
    error: () => refusal,
    dispose() {
      leaveHost?.();
      stopWaiting();
      leaveHost = undefined;
      disposed = true;
    },
  };
  const own = handles.get(pi) ?? new Map<string, RulesHandle>();
  own.get(id)?.dispose();
  own.set(id, handle);
  handles.set(pi, own);

  registration.revoked(); // it waits, unless a host takes it now
  try {
    liveRegistry()?.register(registration);
  } catch (error) {
    refusal = messageOf(error);
  }

  pi.on("session_shutdown", () => handle.dispose());
  pi.on("tool_call", ({ toolName, toolCallId, parentToolCallId, input }, ctx) => {
    const sessionGuarded = liveRegistry()?.covered.has(ctx.sessionManager);
    const profileServed = !profile || hostConfines();
    const hosted = leaveHost && sessionGuarded && profileServed;
    if (disposed || hosted) return undefined;
    const namespace = pi.getAllTools().find((tool) => tool.name === toolName)?.namespace?.name;
    const matched = unhosted.filter((rule) => stops(rule, { name: toolName, namespace, input }));
    if (matched.length === 0) return undefined;
    return withoutHost(id, whenNoHost, { toolName, toolCallId, parentToolCallId, input }, ctx, matched);
  });
  return handle;
}

async function withoutHost(
  id: string,
  whenNoHost: RulesOptions["whenNoHost"],
  ...[call, ctx, matched]: Parameters<NoHostHandler>
): Promise<ToolCallEventResult | undefined> {
  const block = (cause: string) => ({
    block: true,
    reason: `The pack "${id}" blocked this ${call.toolName} call: ${cause}. Do not retry it; tell the user.`,
  });
  if (whenNoHost === "block") return block("its rules need Picket, which does not guard this session");
  try {
    const answer = (await whenNoHost(call, ctx, matched)) as ToolCallEventResult | null | undefined;
    if (answer == null || answer.block === false) return undefined;
    return isText(answer.reason) ? { block: true, reason: answer.reason } : block("its whenNoHost did not allow it");
  } catch (error) {
    return block(`its whenNoHost failed (${messageOf(error)})`);
  }
}
