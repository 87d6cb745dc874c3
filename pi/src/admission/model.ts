// Stands around every model call: the request is admitted before it is sent, and the reply before Pi sees it.

import type { AssistantMessage, AssistantMessageEvent, ModelName } from "../pi.ts";
import type { Admitter } from "./admitter.ts";
import type { Halts } from "./halts.ts";
import { Reply } from "./reply.ts";
import { mapStrings, stringsOf } from "./walk.ts";

export interface ReplyStream extends AsyncIterable<AssistantMessageEvent> {
  result(): Promise<AssistantMessage>;
}

/** In the refusal of a request whose history the signer has had admitted again. It is worth one more attempt. */
export const READMITTED = "The history was scanned again";

export class Model {
  readonly #admitter: Admitter;
  readonly #halts: Halts;
  /** For arguments as history holds them, what the model wrote. The rules judge that, and the tool receives it. */
  readonly #written = new WeakMap<object, object>();

  constructor(admitter: Admitter, halts: Halts) {
    this.#admitter = admitter;
    this.#halts = halts;
  }

  asWritten(args: unknown): unknown {
    if (typeof args !== "object" || args === null) return args;
    return this.#written.get(args) ?? args;
  }

  /** Rejects if the request must not be sent. */
  async admitRequest<Context>(context: Context): Promise<Context> {
    const { value, withheld, failed } = await this.#admitter.admit(context, { route: "request" });
    if (failed) throw new Error(`The request was not sent. ${withheld}`);
    const { cause, readmitted } = await this.#halts.check();
    if (cause) throw new Error(`The request was not sent. Picket: ${cause}`);
    if (readmitted) return this.admitRequest(context);
    // A denied finding in the history, as in a resumed session, goes as a placeholder: a refusal would never end.
    return value;
  }

  /** Admits what other extensions put into a finished request. The rest is in the provider's format, and admitted. */
  async admitPayload<Payload>(payload: Payload, edit: () => Promise<Payload>): Promise<Payload> {
    const before = new Set(stringsOf(payload));
    const edited = await edit();
    const added = [...new Set(stringsOf(edited))].filter((text) => !before.has(text));
    const admitted = await this.admitRequest(added);
    const replacements = new Map(added.map((text, i) => [text, admitted[i] as string]));
    return mapStrings(edited, (text) => replacements.get(text) ?? text);
  }

  /** Emits the admitted reply, always ending in done or error. Never rejects. */
  async call<Context>(
    request: { model: ModelName; context: Context; isTurn: boolean },
    send: (context: Context) => ReplyStream,
    emit: (event: AssistantMessageEvent) => void,
  ): Promise<void> {
    const reply = new Reply(this.#admitter, request.isTurn, emit);
    let raw: AssistantMessage;
    try {
      const attempt = async (context: Context) => {
        const stream = send(context);
        for await (const event of stream) await reply.take(event);
        return stream.result();
      };
      const first = await this.admitRequest(request.context);
      raw = await attempt(first);
      if (raw.errorMessage?.includes(READMITTED)) {
        const second = await this.admitRequest(first);
        raw = await attempt(second);
      }
    } catch (error) {
      raw = failedReply(request.model, error);
    }
    const message = await reply.finish(raw);
    for (const [i, block] of message.content.entries()) {
      const original = raw.content[i];
      if (block.type === "toolCall" && original?.type === "toolCall")
        this.#written.set(block.arguments, original.arguments);
    }
    const reason = message.stopReason;
    if (reason === "error" || reason === "aborted") emit({ type: "error", reason, error: message });
    else emit({ type: "done", reason: reason === "pending" ? "stop" : reason, message });
  }
}

function failedReply({ api, provider, id }: ModelName, error: unknown): AssistantMessage {
  const none = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  return {
    role: "assistant",
    content: [],
    api,
    provider,
    model: id,
    usage: { ...none, totalTokens: 0, cost: { ...none, total: 0 } },
    stopReason: "error",
    errorMessage: error instanceof Error ? error.message : String(error),
    timestamp: Date.now(),
  };
}
