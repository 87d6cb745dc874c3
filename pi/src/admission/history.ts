// Admits what enters a session's history: prompts, messages, entries, and all that a resumed session brings.

import type { InputEvent, InputEventResult } from "../pi.ts";
import type { Session } from "../session/session.ts";
import type { Admitter, Outcome } from "./admitter.ts";
import { isPartlySigned, mend } from "./mend.ts";
import { isBound, isReply, unsigned } from "./reasoning.ts";
import { noticeResult } from "./results.ts";
import { IMAGE_REFUSED, overwrite } from "./walk.ts";

const SECRET_REPLACED = "your prompt held a secret. The model gets a placeholder in its place.";

export interface Message {
  role: string;
  content?: unknown;
  sections?: Record<string, string | null>;
}

export interface Entry {
  type: string;
  message?: Message;
}

export class History {
  readonly #session: Session;
  readonly #admitter: Admitter;
  /** Whether the model is sent a history other than the one in the session's file. */
  differsFromFile = false;

  constructor(session: Session, admitter: Admitter) {
    this.#session = session;
    this.#admitter = admitter;
  }

  /** What a person or an extension submits. Resolves to undefined, having said why, if it must be dropped. */
  async admitPrompt<T>(prompt: T, what = "prompt"): Promise<T | undefined> {
    const { value, withheld } = await this.#admitter.admit(prompt, { route: what, fresh: true });
    if (!withheld) return value;
    this.#session.tell(`The ${what} was dropped. ${withheld}`, "error");
    return undefined;
  }

  async admitInput({ text, images, source }: InputEvent): Promise<InputEventResult> {
    const prompt = { text, images };
    const admitted = await this.admitPrompt(prompt);
    if (!admitted) {
      // Pi would end as if it had answered, and a script would go on with nothing.
      const { ctx, subagents } = this.#session;
      if (!ctx.hasUI && !subagents.parent && source !== "extension") process.exitCode = 1;
      return { action: "handled" };
    }
    if (source !== "extension") await this.#noteTyped(admitted.text);
    if (admitted === prompt) return { action: "continue" };
    const isTyped = source !== "extension" && this.#session.ctx.hasUI;
    if (isTyped && admitted.text !== text) this.#session.warnOnce(SECRET_REPLACED);
    // A refused image has become a notice, which belongs in the text.
    const kept = admitted.images?.filter((image) => image.type === "image");
    const notice = kept?.length === images?.length ? "" : `\n\n${IMAGE_REFUSED}`;
    return { action: "transform", text: admitted.text + notice, images: kept };
  }

  /** A URL that the person typed may be fetched. If this fails, its host is asked about. */
  async #noteTyped(prompt: string): Promise<void> {
    if (prompt.includes("://")) await this.#session.request("typed", { prompt }).catch(() => {});
  }

  /** In place, since Pi keeps the object. */
  async admitMessage(message: Message): Promise<void> {
    const outcome = await this.#admitter.admit(message, { route: routeOf(message) });
    overwrite(message, storedForm(outcome));
    if (!outcome.withheld || message.role !== "user") return;
    // Past the input event, as with an expanded template, a prompt can no longer be dropped.
    this.#session.tell(`The prompt was dropped. ${outcome.withheld}`, "error");
    this.#session.ctx.abort();
  }

  admitMessageNow<T extends object>(message: T): T {
    return storedForm(this.#admitter.admitNow(message, { route: "message" }));
  }

  admitText(text: string): string {
    const { value, withheld } = this.#admitter.admitNow(text, { route: "entry" });
    return withheld ?? value;
  }

  /** The last net, just before Pi saves an entry. Nearly all of it has been admitted on the way here. */
  admitEntry(entry: Entry): void {
    const outcome = this.#admitter.admitNow(entry, { route: "entry" });
    // A notice in place of a summary would cost the conversation; a failed compaction costs nothing.
    if (outcome.withheld && /^(compaction|branch_summary)$/.test(entry.type)) throw new Error(outcome.withheld);
    replace(entry, outcome);
  }

  /** Signatures made after a cleaned history stay in memory: whoever opens the file would send them after another. */
  save(entry: Entry, append: (entry: Entry) => void): void {
    const { message } = entry;
    if (!this.differsFromFile || !isReply(message)) {
      append(entry);
      return;
    }
    const { content } = message;
    dropSignatures(message);
    try {
      append(entry);
    } finally {
      message.content = content;
    }
  }

  async admitSummary<T>(summary: T): Promise<T> {
    const { value, withheld } = await this.#admitter.admit(summary, { route: "summary", fresh: true });
    if (withheld) throw new Error(withheld);
    return value;
  }

  /** Cleans the entries in memory, and resolves to how many changed. A failure changes none. */
  async admitAll(): Promise<number> {
    const entries: Entry[] = this.#session.ctx.sessionManager.getEntries();
    const { value, failed } = await this.#admitter.admit(entries, { route: "history" });
    if (failed || value === entries) return 0;
    let changed = 0;
    for (const [i, entry] of entries.entries()) {
      if (value[i] !== entry) {
        changed++;
        replace(entry, await this.#admitter.admit(entry, { route: "history" }));
      }
      if (changed > 0 && entry.message) dropSignatures(entry.message);
    }
    this.differsFromFile = true;
    return changed;
  }

  /** Mends in memory the replies that their provider would refuse, and returns whether there were any. */
  mend(): boolean {
    const entries: Entry[] = this.#session.ctx.sessionManager.getEntries();
    const messages = entries.flatMap((entry) => entry.message ?? []);
    const broken = messages.findIndex((message) => isReply(message) && isPartlySigned(message) && isBound(message));
    if (broken >= 0) {
      messages.slice(broken).forEach(dropSignatures);
      this.differsFromFile = true;
    }
    return mend(messages) || broken >= 0;
  }

  /**
   * Pi compares the system prompt and the tools as they are with what history holds, and would append them again at
   * every turn if history held placeholders. This takes out the sections that differ only by those.
   */
  withoutRepeats(update: Message | undefined, history: Message[]): Message | undefined {
    if (!update?.sections) return update;
    const held = Object.assign({}, ...history.map((message) => (message.role === "system" ? message.sections : {})));
    const admitted = this.#admitter.recall(update.sections, true);
    const sections = Object.entries(update.sections).filter(([name]) => admitted[name] !== held[name]);
    return sections.length > 0 ? { ...update, sections: Object.fromEntries(sections) } : undefined;
  }

  asDeclared<Tool extends { description: string; parameters: unknown }>(tool: Tool): Tool {
    const declared = { description: tool.description, parameters: tool.parameters };
    const admitted = this.#admitter.recall(declared);
    return admitted === declared ? tool : { ...tool, ...admitted };
  }
}

function routeOf({ role }: Message): string {
  switch (role) {
    case "user":
      return "prompt";
    case "assistant":
      return "reply";
    case "toolResult":
      return "result";
    case "system":
      return "system";
    default:
      return "message";
  }
}

/** What stands in history for a message. In those that must keep their parts, a denied finding is a placeholder. */
function storedForm<T extends object>({ value, withheld }: Outcome<T>): T {
  const { role } = value as Partial<Message>;
  if (!withheld || role === "system" || role === "assistant") return value;
  if (role === "bashExecution") return { ...value, output: withheld };
  if (!("content" in value)) return value;
  const { nestedCalls: _, ...rest } = value as T & { nestedCalls?: unknown };
  return { ...rest, ...noticeResult(withheld) } as T;
}

function replace(entry: Entry, outcome: Outcome<Entry>): void {
  if (entry.message && outcome.value.message)
    overwrite(entry.message, storedForm({ ...outcome, value: outcome.value.message }));
  else overwrite(entry, storedForm(outcome));
}

/** For a message at or after an edit of the history: takes out the signatures that vouch for what was there. */
function dropSignatures(message: Message): void {
  if (isReply(message) && isBound(message)) message.content = message.content.map(unsigned);
}
