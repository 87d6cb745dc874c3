// Admits a model's reply as it streams. Pi sees only the events made here, never the provider's own.

import type { AssistantMessage, AssistantMessageEvent, ToolCall } from "../pi.ts";
import type { Admitter } from "./admitter.ts";
import { Lines } from "./lines.ts";
import { mapStrings, stringsOf } from "./walk.ts";

const ROUTE = { route: "reply" };
/** Unfinished arguments are scanned from their start, so they are shown only this often. */
const ARGUMENTS_INTERVAL_MS = 150;

type Block = AssistantMessage["content"][number];

export class Reply {
  readonly #admitter: Admitter;
  readonly #emit: (event: AssistantMessageEvent) => void;
  /** Pi's own turn can carry on after a notice. A summary cannot: the notice would replace the history. */
  readonly #isTurn: boolean;
  readonly #lines = new Map<number, Lines>();
  readonly #blocks: Block[] = [];
  #latest: AssistantMessage | undefined;
  #stopped = false;
  #argumentsShownAt = 0;

  constructor(admitter: Admitter, isTurn: boolean, emit: (event: AssistantMessageEvent) => void) {
    this.#admitter = admitter;
    this.#isTurn = isTurn;
    this.#emit = emit;
  }

  /** Takes any event but the last. */
  async take(event: AssistantMessageEvent): Promise<void> {
    if (event.type === "done" || event.type === "error") return;
    this.#latest = event.partial;
    if (event.type === "start") return this.#emit({ type: "start", partial: this.#shown() });
    if (this.#stopped || this.#admitter.hold) return;
    const { contentIndex } = event;
    switch (event.type) {
      case "text_start":
        return this.#open(contentIndex, "text");
      case "thinking_start":
        return this.#open(contentIndex, "thinking");
      case "text_delta":
      case "thinking_delta":
        return this.#lines.get(contentIndex)?.push(Buffer.from(event.delta));
      case "text_end":
      case "thinking_end":
        return this.#close(contentIndex, event.type);
      case "toolcall_start":
      case "toolcall_delta":
        return this.#showArguments(contentIndex, event.partial.content[contentIndex] as ToolCall);
      case "toolcall_end":
        return this.#closeCall(contentIndex, event.toolCall);
    }
  }

  /** Admits the finished reply. */
  async finish(raw: AssistantMessage): Promise<AssistantMessage> {
    this.#stopped = true;
    const { value, withheld, failed } = await this.#admitter.admit(raw, { ...ROUTE, fresh: true });
    if (!withheld) return value;
    // A denied argument stops its own call, where the model learns why; it need not cost the whole reply.
    const prose = { ...raw, content: raw.content.filter((block) => block.type !== "toolCall") };
    if (!failed) {
      const proseAlone = await this.#admitter.admit(prose, ROUTE);
      if (!proseAlone.withheld) return value;
    }
    if (failed || !this.#isTurn || raw.stopReason === "error") {
      return { ...value, content: [], stopReason: "error", errorMessage: withheld };
    }
    return { ...value, content: [{ type: "text", text: withheld }], stopReason: "stop" };
  }

  #shown(): AssistantMessage {
    const { role, api, provider, model, usage, stopReason, timestamp } = this.#latest as AssistantMessage;
    const content = Array.from(this.#blocks, (block): Block => block ?? { type: "text", text: "" });
    return { role, api, provider, model, usage, stopReason, timestamp, content };
  }

  #open(contentIndex: number, kind: "text" | "thinking"): void {
    let text = "";
    const show = () => {
      this.#blocks[contentIndex] = kind === "text" ? { type: kind, text } : { type: kind, thinking: text };
      return this.#shown();
    };
    const release = (bytes: Buffer) => {
      if (this.#stopped) return;
      text += bytes;
      this.#emit({ type: `${kind}_delta`, contentIndex, delta: bytes.toString(), partial: show() });
    };
    this.#lines.set(contentIndex, new Lines(this.#admitter, ROUTE, release));
    this.#emit({ type: `${kind}_start`, contentIndex, partial: show() });
  }

  async #close(contentIndex: number, type: "text_end" | "thinking_end"): Promise<void> {
    const lines = this.#lines.get(contentIndex);
    await lines?.end();
    this.#stopped ||= lines?.withheld !== undefined;
    const block = this.#blocks[contentIndex];
    if (this.#stopped || !block || block.type === "toolCall") return;
    const content = block.type === "text" ? block.text : block.thinking;
    this.#emit({ type, contentIndex, content, partial: this.#shown() });
  }

  /** Shows the finished strings, and the finished lines of the one that is being written. */
  async #showArguments(contentIndex: number, call: ToolCall): Promise<void> {
    const started = this.#blocks[contentIndex] !== undefined;
    if (started && performance.now() - this.#argumentsShownAt < ARGUMENTS_INTERVAL_MS) return;
    const { id, name } = call;
    const soFar = started ? structuredClone(call.arguments ?? {}) : {};
    const last = stringsOf(soFar).at(-1) ?? "";
    const [partial] = last ? await this.#admitter.ask([{ text: last, partial: true }], ROUTE).catch(() => []) : [{}];
    const released = last.split("\n", partial?.lines ?? 0).map((line) => `${line}\n`);
    const args = mapStrings(soFar, (text) => (text === last ? released.join("") : text));
    const block: ToolCall = { type: "toolCall", id, name, arguments: args };
    const { value, withheld } = await this.#admitter.admit(block, { ...ROUTE, transient: true });
    this.#argumentsShownAt = performance.now();
    if (withheld || partial?.withheld) return;
    this.#blocks[contentIndex] = value;
    if (started) this.#emit({ type: "toolcall_delta", contentIndex, delta: "", partial: this.#shown() });
    else this.#emit({ type: "toolcall_start", contentIndex, partial: this.#shown() });
  }

  async #closeCall(contentIndex: number, raw: ToolCall): Promise<void> {
    const { type, id, name } = raw;
    const { value: toolCall, withheld } = await this.#admitter.admit(
      { type, id, name, arguments: raw.arguments },
      ROUTE,
    );
    this.#stopped ||= withheld !== undefined || !this.#blocks[contentIndex];
    if (this.#stopped) return;
    this.#blocks[contentIndex] = toolCall;
    const partial = this.#shown();
    this.#emit({ type: "toolcall_delta", contentIndex, delta: JSON.stringify(toolCall.arguments), partial });
    this.#emit({ type: "toolcall_end", contentIndex, toolCall, partial });
  }
}
