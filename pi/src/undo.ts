// /picket undo: shows what the daemon would take back, asks, and tells the model afterwards.

import { withEnding } from "./calls/dialog.ts";
import type { ExtensionContext } from "./pi.ts";
import type { Session } from "./session/session.ts";

const CONFIRM_TIMEOUT_MS = 300_000;

interface UndoResult {
  plan?: { items?: unknown[]; token: string };
  text?: string;
  id?: number;
}

/** Takes back this session's last call that changed something, or all of its calls. */
export async function undo(session: Session, ctx: ExtensionContext, wholeSession: boolean): Promise<string> {
  // A command can be sent by an extension or be a subagent's task; only a person answers a dialog.
  if (!ctx.hasUI) return "Nothing was changed: this session cannot show a dialog. Run `picket undo` in a terminal.";
  if (!ctx.isIdle()) return "Nothing was changed: the model is still working. Stop it first, or wait.";
  const selection = { session: wholeSession };
  const { plan, text = "" } = await session.request<UndoResult>("undo", { ...selection, do: "plan" });
  if (!plan?.items?.length) return text;
  const confirmed = await ctx.ui.confirm("Take this back?", withEnding(text, ctx), { timeout: CONFIRM_TIMEOUT_MS });
  if (confirmed !== true) return "Nothing was changed.";
  const { id } = await session.request<UndoResult>("undo", { ...selection, do: "restore", token: plan.token });
  const content =
    "The user has taken back changes that you made, with Picket's undo. This is what they agreed to, " +
    `and it is done. Read a file again before you rely on it, and do not repeat the calls unasked.\n\n${text}`;
  session.host.pi.sendMessage({ customType: "picket-undo", content, display: false });
  return `Taken back, and the model has been told. \`picket undo ${id}\` undoes this undo.`;
}
