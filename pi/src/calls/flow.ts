// The gate for what a session reads: results under an appa.toml, the control tool, and /appa.

import { rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname } from "node:path";
import type { Answer, Shown } from "../daemon/protocol.ts";
import { explain } from "../failure.ts";
import type { ExtensionContext, ToolCallEvent, ToolResultEvent, ToolResultEventResult } from "../pi.ts";
import type { Session } from "../session/session.ts";
import { snapshot } from "../snapshot.ts";
import { ask } from "./dialog.ts";

const CONTROL_TOOL = "execute_remedy_plan";

interface Running {
  input: string;
  /** The daemon waits for this call's result. */
  watched: boolean;
}

export class Flow {
  readonly #session: Session;
  readonly #running = new Map<string, Running>();
  #offered = false;

  constructor(session: Session) {
    this.#session = session;
  }

  /** Call this last, when the arguments are exactly those that should run. */
  released({ toolCallId, input }: ToolCallEvent, watched: boolean): void {
    this.#running.set(toolCallId, { input: snapshot(input), watched });
  }

  /** Never throws: a result that cannot be decided is withheld. */
  async returned(event: ToolResultEvent): Promise<ToolResultEventResult | undefined> {
    const running = this.#running.get(event.toolCallId);
    if (!running) return undefined;
    try {
      const changed = differs(event.input, running.input);
      const result = { call: event.toolCallId, tool: event.toolName, failed: event.isError };
      if (!changed && !running.watched) {
        // Nothing depends on the answer, and the daemon takes this before the session's next operation.
        this.#session.request("done", result).catch(() => {});
        return undefined;
      }
      const text = event.content.map((part) => (part.type === "text" ? part.text : "[an image]")).join("\n");
      const shown = await this.#session.request<Shown | undefined>("returned", { ...result, text, changed });
      return shown?.text === undefined ? undefined : replace(event, shown.text, shown.failed === true);
    } catch (error) {
      return replace(event, `The tool ran, but Picket withheld its result: ${explain(error)}`, true);
    } finally {
      this.#running.delete(event.toolCallId);
    }
  }

  /** Before a prompt: the model must have the control tool exactly while the session is gated. */
  async beginTurn(): Promise<void> {
    await this.#session.request("turn").catch(() => {}); // the first call reports the failure
    this.#offerControlTool();
  }

  /** A call that another extension blocked has no result, and would keep its place for ever. */
  async endTurn(): Promise<void> {
    const abandoned = [...this.#running.values()].some(({ watched }) => watched);
    this.#running.clear();
    if (abandoned) await this.#session.request("turn").catch(() => {}); // the next prompt tries again
    this.#offerControlTool();
  }

  #offerControlTool(): void {
    const { gated, host } = this.#session;
    if (gated === this.#offered) return;
    this.#offered = gated;
    if (gated) this.#registerControlTool();
    const others = host.pi.getActiveTools().filter((name) => name !== CONTROL_TOOL);
    host.pi.setActiveTools(gated ? [...others, CONTROL_TOOL] : others);
  }

  #registerControlTool(): void {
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

function differs(input: unknown, released: string): boolean {
  try {
    return snapshot(input) !== released;
  } catch {
    return true;
  }
}

/** Pi keeps a copy of the output in `details`, and the whole of a long one in a file that the model could read. */
function replace({ details }: ToolResultEvent, text: string, isError: boolean): ToolResultEventResult {
  const spill = (details as { fullOutputPath?: unknown } | undefined)?.fullOutputPath;
  if (typeof spill === "string" && dirname(spill) === tmpdir() && basename(spill).startsWith("pi-")) {
    try {
      rmSync(spill, { force: true });
    } catch {
      // The result is replaced all the same.
    }
  }
  return { content: [{ type: "text", text }], details: {}, isError };
}
