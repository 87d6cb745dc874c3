// The gate for tool calls: snapshot, decide, ask, check that nothing changed, restore placeholders, freeze.

import type { Admitter } from "../admission/admitter.ts";
import { overwrite } from "../admission/walk.ts";
import type { Confinement, Decision } from "../daemon/protocol.ts";
import { explain, Failure, isBadInput } from "../failure.ts";
import type { ExtensionContext, ToolCallEvent, ToolCallEventResult } from "../pi.ts";
import type { Session } from "../session/session.ts";
import { deepFreeze, snapshot } from "../snapshot.ts";
import { ask } from "./dialog.ts";
import type { Decide } from "./dialogs.ts";
import type { Flow } from "./flow.ts";

export class Calls {
  readonly #session: Session;
  readonly #admitter: Admitter;
  readonly #flow: Flow;
  /** The tool of each call in this turn, for the calls nested under it. */
  readonly #tools = new Map<string, string>();
  /** The latest, whose profile the daemon need not send again. */
  #confinement: Confinement | undefined;

  constructor(session: Session, admitter: Admitter, flow: Flow) {
    this.#flow = flow;
    this.#session = session;
    this.#admitter = admitter;
  }

  /** Never throws: whatever goes wrong, the call is blocked with the cause and the repair. */
  async judge(event: ToolCallEvent, ctx: ExtensionContext): Promise<ToolCallEventResult | undefined> {
    try {
      const decision = await this.#decide(event, ctx);
      if (decision.outcome !== "run") return { block: true, reason: decision.reason ?? "Picket blocked this call." };
      this.#session.sandbox.released(event.input, decision);
      this.#flow.released(event, decision.watch === true);
      return undefined;
    } catch (error) {
      const cause = isBadInput(error)
        ? `${error.message}; ${error.hint}.`
        : `${explain(error)} Do not retry it; tell the user this.`;
      const reason = `Picket could not judge this ${event.toolName} call, so it did not run: ${cause}`;
      return { block: true, reason: this.#admitter.exempt(reason) };
    }
  }

  endTurn(): void {
    this.#tools.clear();
  }

  async #decide({ toolCallId, toolName, parentToolCallId, input }: ToolCallEvent, ctx: ExtensionContext) {
    const judged = snapshot(input);
    const { subagents } = this.#session;
    if (toolName === "subagent") subagents.refresh();
    if (toolName === "subagent" && subagents.failed) {
      throw new Failure(`the subagent would be unguarded: ${subagents.state}`, "");
    }
    this.#tools.set(toolCallId, toolName);
    const held = this.#confinement;
    const call = {
      call: toolCallId,
      tool: this.#session.tool(toolName),
      parentTool: parentToolCallId && this.#tools.get(parentToolCallId),
      canAsk: ctx.hasUI,
      canWait: true,
      holds: held?.id,
    };
    const decide: Decide = async (answer) => {
      const params = withInput({ ...call, answer }, judged);
      for (;;) {
        // While the project is being saved, each answer brings the progress to the footer.
        const decision = await this.#session.request<Decision>("call", params);
        if (decision.outcome !== "wait" || ctx.signal?.aborted) return decision;
      }
    };

    const decision = await this.#session.dialogs.settle(decide, (question) => ask(question, ctx));
    if (decision.outcome !== "run") return decision;
    if (snapshot(input) !== judged) return decide({ question: "", choice: "changed" });
    if (decision.confinement) {
      decision.confinement = { ...held, ...decision.confinement };
      this.#confinement = decision.confinement;
    }
    if (decision.input) overwrite(input, decision.input);
    if (decision.freeze) deepFreeze(input);
    return decision;
  }
}

/** The JSON text of params, with arguments that are JSON text already. */
function withInput(params: object, input: string): string {
  const unclosed = JSON.stringify(params).slice(0, -1);
  return `${unclosed},"input":${input}}`;
}
