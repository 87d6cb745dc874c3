// The one seam through which Pi's shell tools and `!` commands run.

import type { Admitter } from "./admission/admitter.ts";
import { Lines } from "./admission/lines.ts";
import type { BashOperations } from "./pi.ts";
import type { CallInfo } from "./protocol.ts";

/** One command that is about to run. */
export interface Command {
  call: CallInfo;
  /** The person typed it with `!`. */
  typed: boolean;
  /** The shell that Pi's settings name, if they do. */
  shellPath: string | undefined;
}

export class Shell {
  readonly #admitter: Admitter;
  /** By call id: the commands that ran here, with the notice if their output was withheld. */
  readonly #ran = new Map<string, string | undefined>();

  constructor(admitter: Admitter) {
    this.#admitter = admitter;
  }

  /** Runs through `inner`. Output is admitted before Pi gets it, so before Pi shows, truncates or spills it. */
  operations(inner: BashOperations, { call, typed }: Command): BashOperations {
    return {
      exec: async (command, cwd, options) => {
        const lines = new Lines(this.#admitter, { route: typed ? "shell" : "result", call }, options.onData);
        this.#ran.set(call.call, undefined);
        try {
          return await inner.exec(command, cwd, { ...options, onData: (bytes) => lines.push(bytes) });
        } finally {
          await lines.end();
          this.#ran.set(call.call, lines.withheld);
          if (lines.withheld) options.onData(Buffer.from(lines.withheld));
        }
      },
    };
  }

  admits(callId: string): boolean {
    return this.#ran.has(callId);
  }

  /** Forgets a finished call, and returns the notice if its output was withheld. */
  finish(callId: string): string | undefined {
    const withheld = this.#ran.get(callId);
    this.#ran.delete(callId);
    return withheld;
  }
}
