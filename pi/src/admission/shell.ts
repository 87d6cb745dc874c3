// The one place through which Pi's shell tools and `!` commands run.

import type { BashOperations } from "../pi.ts";
import type { Command, Sandbox } from "../sandbox/sandbox.ts";
import type { Admitter } from "./admitter.ts";
import { Lines } from "./lines.ts";

export class Shell {
  readonly #admitter: Admitter;
  readonly #sandbox: Sandbox;
  /** By call id: the commands that ran here, with the notice if their output was withheld. */
  readonly #ran = new Map<string, string | undefined>();

  constructor(admitter: Admitter, sandbox: Sandbox) {
    this.#sandbox = sandbox;
    this.#admitter = admitter;
  }

  /** Runs in the sandbox, or else through `usual`. Output is admitted before Pi shows, truncates or spills it. */
  operations(usual: BashOperations, about: Command): BashOperations {
    const { call, typed } = about;
    return {
      exec: async (command, cwd, options) => {
        const lines = new Lines(this.#admitter, { route: typed ? "shell" : "result", call }, options.onData);
        this.#ran.set(call.call, undefined);
        try {
          const inner = await this.#sandbox.operations(usual, about);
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
