// Reports results and turns to the daemon, which under an appa.toml may replace a result.

import { rmSync } from "node:fs";
import type { Shown } from "../daemon/protocol.ts";
import { explain } from "../failure.ts";
import type { ToolCallEvent, ToolResultEvent, ToolResultEventResult } from "../pi.ts";
import type { Session } from "../session/session.ts";
import { snapshot } from "../snapshot.ts";
import { spillFile } from "../spill.ts";
import { ControlTool } from "./control-tool.ts";

interface Running {
  input: string;
  /** The daemon waits for this call's result. */
  watched: boolean;
}

export class Flow {
  readonly #session: Session;
  readonly #running = new Map<string, Running>();
  readonly #controlTool: ControlTool;

  constructor(session: Session) {
    this.#session = session;
    this.#controlTool = new ControlTool(session);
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

  /** Before a prompt. The answer says whether an appa.toml applies. */
  async beginTurn(): Promise<void> {
    await this.#session.request("turn").catch(() => {}); // the first call reports the failure
    this.#controlTool.update();
  }

  /** A call that another extension blocked has no result, and would keep its place for ever. */
  async endTurn(): Promise<void> {
    const abandoned = [...this.#running.values()].some(({ watched }) => watched);
    this.#running.clear();
    if (abandoned) await this.#session.request("turn").catch(() => {}); // the next prompt tries again
    this.#controlTool.update();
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
  const spill = spillFile(details);
  if (spill) {
    try {
      rmSync(spill, { force: true });
    } catch {
      // The result is replaced all the same.
    }
  }
  return { content: [{ type: "text", text }], details: {}, isError };
}
