// /picket; and /governor and /appa for those who came from pi-governor and pi-openappa.

import type { Providers } from "./egress/providers.ts";
import { explain } from "./failure.ts";
import type { ExtensionAPI, ExtensionContext } from "./pi.ts";
import type { Session } from "./session/session.ts";
import { fullStatus, outputOf, shortStatus } from "./status.ts";
import { undo } from "./undo.ts";

const CONFIRM_TIMEOUT_MS = 60_000;
const LOG_ENTRIES = "8";

type Action = (session: Session, ctx: ExtensionContext) => Promise<string>;

const revoke: Action = async (session) => {
  const count = (await session.request<number | undefined>("revoke")) ?? 0;
  return `Revoked ${count} ${count === 1 ? "approval" : "approvals"}.`;
};

const on: Action = async (session) => {
  await session.switchTo(true);
  return "Picket is on.";
};

/** A command can be sent by an extension or be a subagent's task; only a person answers a dialog. */
const off: Action = async (session, ctx) => {
  if (!ctx.hasUI) return "Picket stays on: only a person can switch it off, and this session cannot show a dialog.";
  const question = "Nothing in this session is judged or recorded until /picket on.";
  const confirmed = await ctx.ui.confirm("Switch Picket off?", question, { timeout: CONFIRM_TIMEOUT_MS });
  if (confirmed !== true) return "Picket stays on.";
  const recorded = await session.switchTo(false);
  return `Picket is OFF for this session.${recorded ? "" : " The journal could not record that."}`;
};

const appa =
  (on?: boolean): Action =>
  async (session) => {
    const text = await session.request<string>("appa", { on });
    if (on !== undefined) session.appa.off = !on;
    return session.on ? text : `Picket is OFF: nothing below is enforced until /picket on.\n${text}`;
  };

export function registerCommands(
  pi: ExtensionAPI,
  sessionOf: (ctx: ExtensionContext) => Session | undefined,
  providers: Providers,
): void {
  const register = (name: string, description: string, actions: Record<string, Action>) => {
    const words = Object.keys(actions).filter(Boolean);
    pi.registerCommand(name, {
      description,
      // A whole word gets no list, which would take the Enter for itself.
      getArgumentCompletions: (prefix) =>
        words
          .filter((word) => word !== prefix && word.startsWith(prefix))
          .map((word) => ({ value: word, label: word })),
      async handler(text, ctx) {
        const session = sessionOf(ctx);
        const action = Object.hasOwn(actions, text.trim()) ? actions[text.trim()] : undefined;
        if (!session) return;
        try {
          session.tell(action ? await action(session, ctx) : `Usage: /${name} [${words.join("|")}]`);
        } catch (error) {
          session.tell(`/${name} failed: ${explain(error)}`, "error");
        }
      },
    });
  };
  register("appa", "Show the OpenAPPA policy and label; or on, off", { "": appa(), on: appa(true), off: appa(false) });
  register("picket", "Show Picket's state; or why, log, all, undo, revoke, off", {
    "": (session) => shortStatus(session, providers),
    why: (_session, ctx) => outputOf(["why"], ctx.cwd),
    log: (_session, ctx) => outputOf(["log", "--here", "--last", LOG_ENTRIES], ctx.cwd),
    all: (session) => fullStatus(session, providers, false),
    on,
    off,
    revoke,
    undo: (session, ctx) => undo(session, ctx, false),
    "undo-session": (session, ctx) => undo(session, ctx, true),
  });
  register("governor", "List the rules, packs and approvals; or revoke", {
    "": (session) => fullStatus(session, providers, true),
    revoke,
  });
}
