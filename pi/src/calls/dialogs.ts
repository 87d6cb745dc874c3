// A session's one queue of dialogs.

import type { Answer, Decision, Question } from "../daemon/protocol.ts";

export type Decide = (answer?: Answer) => Promise<Decision>;
export type Ask = (question: Question) => Promise<Answer>;

export class Dialogs {
  #last: Promise<unknown> = Promise.resolve();
  #waiting = 0;

  /** Gets a decision, and shows its questions one dialog at a time. */
  async settle(decide: Decide, ask: Ask): Promise<Decision> {
    const first = await decide();
    if (!first.question) return first;
    const queued = this.#waiting > 0;
    this.#waiting++;
    const settled = this.#last.then(async () => {
      // The dialog before this one may have granted an approval that covers it.
      let decision = queued ? await decide() : first;
      while (decision.question) decision = await decide(await ask(decision.question));
      return decision;
    });
    const leave = () => this.#waiting--;
    this.#last = settled.then(leave, leave);
    return settled;
  }
}
