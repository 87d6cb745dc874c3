// History keeps its placeholders when Picket is off, and the egress makes new ones, but nothing puts them back.

import type { ExtensionContext, ToolCallEvent, ToolCallEventResult } from "../pi.ts";

const PLACEHOLDER = /\[SECRET:[\w.-]+:[0-9a-f]{6}\]/;
/** What a shell or a regular expression drops from a placeholder. */
const QUOTING = /[\\'"]/g;

/** Has the person decide on a call that could write a placeholder over its value. It needs no daemon. */
export async function confirmPlaceholder(
  { toolName, input }: ToolCallEvent,
  ctx: ExtensionContext,
): Promise<ToolCallEventResult | undefined> {
  const [placeholder] = PLACEHOLDER.exec(JSON.stringify(input).replace(QUOTING, "")) ?? [];
  if (!placeholder) return undefined;
  const problem = `Picket is off, so the tool would get the text ${placeholder} and not the value behind it.`;
  const question = `${problem} In a file, that would overwrite the value. Run the call anyway?`;
  const options = ctx.signal ? { signal: ctx.signal } : {};
  const confirmed = await ctx.ui.confirm("A call holds a placeholder", question, options);
  if (confirmed) return undefined;
  const reason = `This ${toolName} call did not run. ${problem} Leave it out, or ask the user to run /picket on.`;
  return { block: true, reason };
}
