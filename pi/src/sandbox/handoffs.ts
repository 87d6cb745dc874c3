// Has the daemon judge the hand-offs of one command, and asks the person in mid-command.

import { ask } from "../calls/dialog.ts";
import type { Dialogs } from "../calls/dialogs.ts";
import type { Answer, Daemon, Decision, Question } from "../daemon/protocol.ts";
import { explain } from "../failure.ts";
import type { ExtensionContext } from "../pi.ts";

/** What judging takes of a session. */
export interface Judges extends Daemon {
  readonly ctx: ExtensionContext;
  readonly dialogs: Dialogs;
}

export interface HandOff {
  /** For the daemon, as it came. */
  request: object;
  /** Aborts if the program no longer waits for the verdict. */
  withdrawn: AbortSignal;
  /** Keeps the command's timeout from running until the promise has settled. */
  withoutTimeout<Result>(waited: Promise<Result>): Promise<Result>;
}

export interface Verdict {
  allowed: boolean;
  reason?: string | undefined;
}

export class HandOffs {
  readonly #session: Judges;
  readonly #call: string;
  /** What the person has approved for this command. */
  readonly #approved: Set<string>;
  /** A refusal holds for the command's later questions, or a loop would ask without end. */
  #refusal: Answer | undefined;

  constructor(session: Judges, call: string, approved: string[] = []) {
    this.#session = session;
    this.#call = call;
    this.#approved = new Set(approved);
  }

  /** Never throws: whatever goes wrong, the hand-off is refused with the cause and the repair. */
  async judge(handOff: HandOff): Promise<Verdict> {
    try {
      const { outcome, reason } = await this.#session.dialogs.settle(
        (answer) => this.#decide(handOff, answer),
        (question) => this.#ask(handOff, question),
      );
      return { allowed: outcome === "run", reason };
    } catch (error) {
      return { allowed: false, reason: `Picket could not judge this hand-off, so it did not run: ${explain(error)}` };
    }
  }

  async #decide({ request }: HandOff, answer: Answer | undefined): Promise<Decision> {
    const decision = await this.#session.request<Decision>("handoff", {
      call: this.#call,
      handoff: request,
      approved: [...this.#approved],
      canAsk: this.#session.ctx.hasUI,
      answer,
    });
    for (const approval of decision.approved ?? []) this.#approved.add(approval);
    return decision;
  }

  async #ask({ withdrawn, withoutTimeout }: HandOff, question: Question): Promise<Answer> {
    if (this.#refusal) return this.#refusal;
    const answer = await withoutTimeout(ask(question, this.#session.ctx, withdrawn));
    if (answer.choice === "no" || answer.choice === "timeout") this.#refusal = answer;
    return answer;
  }
}
