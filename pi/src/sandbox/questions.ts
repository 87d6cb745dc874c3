// Has the daemon judge the hand-offs and connections of one command, and asks the person in mid-command.

import { ask } from "../calls/dialog.ts";
import type { Dialogs } from "../calls/dialogs.ts";
import type { Answer, CallInfo, Daemon, Decision, Question } from "../daemon/protocol.ts";
import { explain } from "../failure.ts";
import type { ExtensionContext } from "../pi.ts";

/** What judging takes of a session. */
export interface Judges extends Daemon {
  readonly ctx: ExtensionContext;
  readonly dialogs: Dialogs;
}

/** For the daemon, as it came from the supervisor. */
export type Subject = { handoff: object } | { connection: object };

export interface Waiting {
  subject: Subject;
  /** Aborts if the program no longer waits for the verdict. */
  withdrawn: AbortSignal;
  /** Keeps the command's timeout from running until the promise has settled. */
  withoutTimeout<Result>(waited: Promise<Result>): Promise<Result>;
}

export interface Verdict {
  allowed: boolean;
  reason?: string | undefined;
  reach?: string | undefined;
}

export class Questions {
  readonly #session: Judges;
  readonly #call: CallInfo;
  /** What the person has approved for this command. */
  readonly #approved: Set<string>;
  /** A refusal holds for the command's later questions, or a loop would ask without end. */
  #refusal: Answer | undefined;
  /** How many dialogs its connections have opened. */
  #asked = 0;

  constructor(session: Judges, call: CallInfo, approved: string[] = []) {
    this.#session = session;
    this.#call = call;
    this.#approved = new Set(approved);
  }

  /** Never throws: whatever goes wrong, the verdict is a refusal with the cause and the repair. */
  async judge(waiting: Waiting): Promise<Verdict> {
    try {
      const { outcome, reason, reach } = await this.#session.dialogs.settle(
        (answer) => this.#decide(waiting.subject, answer),
        (question) => this.#ask(waiting, question),
      );
      return { allowed: outcome === "run", reason, reach };
    } catch (error) {
      const failure = "handoff" in waiting.subject ? "hand-off, so it did not run" : "connection, so it was refused";
      return { allowed: false, reason: `Picket could not judge this ${failure}: ${explain(error)}` };
    }
  }

  /** Never throws, since the command's note says the same as the journal would. */
  async recordFailure(failure: object): Promise<void> {
    const { call, input } = this.#call;
    const { command } = input as { command?: string };
    await this.#session.request("failed", { call, command, failure }).catch(() => {});
  }

  async #decide(subject: Subject, answer: Answer | undefined): Promise<Decision> {
    const { call, input } = this.#call;
    const params = { call, ...subject, approved: [...this.#approved], canAsk: this.#session.ctx.hasUI, answer };
    const { command } = input as { command?: string };
    const decision = await ("handoff" in subject
      ? this.#session.request<Decision>("handoff", params)
      : this.#session.request<Decision>("connect", { ...params, command, asked: this.#asked }));
    for (const approval of decision.approved ?? []) this.#approved.add(approval);
    return decision;
  }

  async #ask({ subject, withdrawn, withoutTimeout }: Waiting, question: Question): Promise<Answer> {
    if (this.#refusal) return this.#refusal;
    const answer = await withoutTimeout(ask(question, this.#session.ctx, withdrawn));
    if ("connection" in subject) this.#asked++;
    if (answer.choice === "no" || answer.choice === "timeout") this.#refusal = answer;
    return answer;
  }
}
