// The tool with which a model takes an offer from an [appa] block.

import type { Answer, Shown } from "../daemon/protocol.ts";
import { explain } from "../failure.ts";
import type { ExtensionContext } from "../pi.ts";
import type { Session } from "../session/session.ts";
import { ask } from "./dialog.ts";

const CONTROL_TOOL = "execute_remedy_plan";

export class ControlTool {
  readonly #session: Session;
  #offered = false;

  constructor(session: Session) {
    this.#session = session;
  }

  /** The model must have the tool exactly while the session is gated. */
  update(): void {
    const { gated, host } = this.#session;
    if (gated === this.#offered) return;
    this.#offered = gated;
    if (gated) this.#register();
    const others = host.pi.getActiveTools().filter((name) => name !== CONTROL_TOOL);
    host.pi.setActiveTools(gated ? [...others, CONTROL_TOOL] : others);
  }

  #register(): void {
    this.#session.host.pi.registerTool({
      name: CONTROL_TOOL,
      label: "Take an offer",
      description:
        "Takes one offer from an [appa] block. If the reply says Authorized, make the call again exactly as it says.",
      parameters: {
        type: "object",
        properties: { offer_id: { type: "string", description: "The id of one offer in an [appa] message." } },
        required: ["offer_id"],
      },
      executionMode: "sequential", // it may show a dialog
      execute: async (_id, input, _signal, _update, ctx) => {
        const text = await this.#takeOffer(input, ctx);
        return { content: [{ type: "text", text }], details: undefined };
      },
    });
  }

  async #takeOffer(input: unknown, ctx: ExtensionContext): Promise<string> {
    const take = (answer?: Answer) =>
      this.#session.request<Shown>("remedy", { input, canAsk: ctx.hasUI, answer }).catch((error) => {
        throw new Error(`Picket could not take this offer: ${explain(error)}`);
      });
    let shown = await take();
    while (shown.question) shown = await take(await ask(shown.question, ctx));
    if (shown.failed) throw new Error(shown.text);
    return shown.text ?? "";
  }
}
