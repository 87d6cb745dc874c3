// Shows the daemon's question, and reports what came of it.

import type { Answer, Question } from "../daemon/protocol.ts";
import type { ExtensionContext } from "../pi.ts";
import { paginate } from "./pages.ts";

/** How long after its timeout a dialog is given up on, in case the UI ignores the timeout. */
const GRACE_MS = 2000;
const TIMER_SLACK_MS = 50;

/** The TUI puts its countdown after the last line, where it would read as part of the text. */
export function withEnding(text: string, ctx: ExtensionContext): string {
  return ctx.mode === "tui" ? `${text}\nNo answer is a no.` : text;
}

/** The dialog is taken down when the turn is aborted, or the question withdrawn. */
export async function ask(question: Question, ctx: ExtensionContext, withdrawn?: AbortSignal): Promise<Answer> {
  const dismiss = new AbortController();
  const answer = (choice: string, note?: string): Answer => ({ question: question.id, choice, note });
  const givenUp = Promise.withResolvers<Answer>();
  const abort = () => givenUp.resolve(answer("abort"));
  const needless = AbortSignal.any([ctx.signal, withdrawn].filter((signal) => signal !== undefined));
  if (needless.aborted) return answer("abort");
  needless.addEventListener("abort", abort);
  const timer = setTimeout(() => givenUp.resolve(answer("timeout")), question.timeoutMs + GRACE_MS);

  const deadline = performance.now() + question.timeoutMs;
  const left = () => ({ timeout: Math.max(1, Math.round(deadline - performance.now())), signal: dismiss.signal });
  const converse = async (): Promise<Answer> => {
    const labels = question.options.map((option) => option.label);
    const pages =
      ctx.mode === "tui" ? paginate(question.text, question.title, labels, process.stdout) : [question.text];
    const select = (page: string | undefined, options: string[]) =>
      ctx.ui.select(withEnding(`${question.title}\n\n${page}`, ctx), options, left());
    // Pi answers alike for Escape and for a timeout.
    const refusal = () => answer(left().timeout <= TIMER_SLACK_MS ? "timeout" : "no");
    // Nothing can be allowed before all of it has been on the screen.
    for (const [i, page] of pages.slice(0, -1).entries()) {
      const readOn = `Read on (page ${i + 1} of ${pages.length})`;
      const picked = await select(page, [readOn, "No"]);
      if (picked !== readOn) return refusal();
    }
    while (!dismiss.signal.aborted && left().timeout > 1) {
      const picked = await select(pages.at(-1), labels);
      const option = question.options.find(({ label }) => label === picked);
      if (!option) return refusal();
      if (option.withNote) return answer(option.choice, await ctx.ui.input("A word to the model", "", left()));
      if (!option.confirm) return answer(option.choice);
      const confirmed = await ctx.ui.confirm(option.label, withEnding(option.confirm, ctx), left());
      if (confirmed === true) return answer(option.choice);
    }
    return answer("timeout");
  };
  try {
    return await Promise.race([givenUp.promise, converse().catch(() => answer("error"))]);
  } finally {
    clearTimeout(timer);
    needless.removeEventListener("abort", abort);
    dismiss.abort();
  }
}
