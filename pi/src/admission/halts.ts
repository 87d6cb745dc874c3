// While the user's policy is broken and has no last good version, nothing goes to a model.

import type { InputEvent, InputEventResult } from "../pi.ts";
import type { Session } from "../session/session.ts";

export class Halts {
  readonly #session: Session;
  readonly #readmit: () => Promise<unknown>;

  constructor(session: Session, readmit: () => Promise<unknown>) {
    this.#session = session;
    this.#readmit = readmit;
  }

  /** To follow an admission, which brings the daemon's word. After a halt, the history is admitted afresh. */
  async check(): Promise<{ cause?: string; readmitted?: boolean }> {
    const cause = await this.#session.halt();
    if (cause) return { cause };
    const resumed = this.#session.takeResumption();
    if (!resumed) return {};
    await this.#readmit();
    return { readmitted: true };
  }

  /** Drops a prompt during a halt, since the session file would keep what the user's detectors would have found. */
  async admitInput(event: InputEvent, admit: () => Promise<InputEventResult>): Promise<InputEventResult> {
    const result = await admit();
    if (result.action === "handled") return result;
    const { cause, readmitted } = await this.check();
    if (readmitted) return admit();
    if (!cause) return result;
    const { ctx, subagents } = this.#session;
    // A subagent's parent hears of the cause through the failed request.
    if (subagents.parent) return result;
    this.#session.tell(`The prompt was not sent. Picket: ${cause}`, "error");
    if (!ctx.hasUI && event.source !== "extension") process.exitCode = 1;
    return { action: "handled" };
  }
}
