// Admits what tools return: results, their progress, their spill files and the edit tool's preview.

import { lstat, readFile, rm, writeFile } from "node:fs/promises";
import type { CallInfo } from "../daemon/protocol.ts";
import { spillFile } from "../spill.ts";
import type { Admitter } from "./admitter.ts";
import type { Shell } from "./shell.ts";
import { overwrite } from "./walk.ts";

const MAX_SPILL_BYTES = 64 * 1024 * 1024;

export interface Result {
  content?: { type: string; text?: string }[];
  details?: unknown;
  structuredContent?: unknown;
  isError?: boolean;
}

export interface ExecutionEvent {
  type: string;
  toolCallId: string;
  toolName: string;
  args?: unknown;
  partialResult?: Result;
  result?: Result;
}

export const noticeResult = (notice: string): Result => ({ content: [{ type: "text", text: notice }], details: {} });

export class Results {
  readonly #admitter: Admitter;
  readonly #shell: Shell;
  #events: Promise<void> = Promise.resolve();

  constructor(admitter: Admitter, shell: Shell) {
    this.#admitter = admitter;
    this.#shell = shell;
  }

  async admit(call: CallInfo, result: Result): Promise<Result> {
    const streamed = this.#shell.admits(call.call);
    const spill = spillOf(result);
    const whole = spill && !streamed ? await this.#cleanSpill(spill, call) : undefined;
    const outcome = await this.#admitter.admit(result, { route: "result", fresh: true, call, whole: whole?.text });
    const withheld = this.#shell.finish(call.call) ?? whole?.withheld ?? outcome.withheld;
    if (!withheld) return outcome.value;
    if (spill) await rm(spill, { force: true });
    const notice = this.#admitter.exempt(`The ${call.tool.name} call ran. ${withheld}`);
    return { ...noticeResult(notice), isError: result.isError === true };
  }

  /** Admits a tool_execution event in place. Pi does not wait between updates, so they are kept in order here. */
  admitEvent(event: ExecutionEvent): Promise<void> {
    this.#events = this.#events.then(() => this.#admitEvent(event));
    return this.#events;
  }

  async #admitEvent(event: ExecutionEvent): Promise<void> {
    const { partialResult, ...rest } = event;
    const about = { call: event.toolCallId, tool: { name: event.toolName }, input: event.args };
    const admitted = await this.#admitter.admit(rest, { route: "result", about });
    if (admitted.withheld && rest.result)
      admitted.value = { ...admitted.value, result: noticeResult(admitted.withheld) };
    const progress = partialResult && { partialResult: await this.#admitProgress(event, about) };
    overwrite(event, { ...admitted.value, ...progress });
  }

  async #admitProgress({ toolCallId, toolName, partialResult = {} }: ExecutionEvent, about: CallInfo): Promise<Result> {
    if (this.#shell.admits(toolCallId)) return partialResult;
    const nothing = { content: [], details: undefined };
    if (this.#admitter.hold) return nothing;
    // Another extension's shell tool reports output that stops anywhere, in the middle of a finding too.
    const progress = toolName === "bash" ? await this.#finishedLines(partialResult, about) : partialResult;
    const { value, withheld } = await this.#admitter.admit(progress, { route: "result", transient: true, about });
    return withheld ? nothing : value;
  }

  async #finishedLines({ content = [] }: Result, about: CallInfo): Promise<Result> {
    const text = content.map((block) => block.text ?? "").join("");
    const [admitted] = await this.#admitter.ask([{ text, partial: true }], { route: "result", about }).catch(() => []);
    return { content: [{ type: "text", text: text.split("\n", admitted?.lines ?? 0).join("\n") }] };
  }

  /** Pi has already written the full output of a long result. Returns the text that the result was cut from. */
  async #cleanSpill(path: string, call: CallInfo): Promise<{ text?: string; withheld?: string | undefined }> {
    try {
      const file = await lstat(path).catch(() => undefined);
      if (!file?.isFile()) return {};
      if (file.size > MAX_SPILL_BYTES)
        return { withheld: "[Picket withheld this: it is larger than the limit of 64 MiB.]" };
      const text = await readFile(path, "utf8");
      const { value, withheld } = await this.#admitter.admit(text, {
        route: "result",
        fresh: true,
        transient: true,
        call,
      });
      if (value === text || withheld) return { withheld };
      await writeFile(path, value);
      return { text };
    } catch (error) {
      return { withheld: this.#admitter.noticeOf(error) };
    }
  }

  /** The edit tool shows a diff of the file before the call is judged. */
  admitPreview(preview: { diff?: string; error?: string }, call: CallInfo): object {
    const { value, withheld } = this.#admitter.admitNow(preview, { route: "preview", call });
    return withheld ? { error: withheld } : value;
  }
}

function spillOf({ details, content, isError }: Result): string | undefined {
  if (!isError) return spillFile(details);
  // A command that timed out or was aborted has no details, and names the file only in its message.
  const message = content?.at(-1)?.text ?? "";
  return spillFile(details, /Full output: ([^\n]+)\]\n\n.*$/.exec(message)?.[1]);
}
