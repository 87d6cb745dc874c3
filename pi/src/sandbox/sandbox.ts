// Runs each command where the daemon placed it.

import { delimiter, join } from "node:path";
import type { Command } from "../admission/shell.ts";
import type { Placed } from "../daemon/protocol.ts";
import { explain } from "../failure.ts";
import type { BashOperations } from "../pi.ts";
import type { Session } from "../session/session.ts";
import { Keeper } from "./supervisor.ts";

export class Sandbox {
  readonly #session: Session;
  /** By the very arguments that were judged, since a model can give two calls one id. */
  readonly #placed = new WeakMap<object, Placed>();
  #keeper: Keeper | undefined;

  constructor(session: Session) {
    this.#session = session;
  }

  released(input: object, { confinement }: Placed): void {
    this.#placed.set(input, { confinement });
  }

  /** Throws if the command may not run at all. */
  async operations(usual: BashOperations, command: Command): Promise<BashOperations> {
    const { shell } = command;
    const { confinement, refusal } = this.#placed.get(command.call.input as object) ?? (await this.#place(command));
    if (refusal) throw new Error(`Picket: ${refusal}`);
    if (!confinement || !shell) return usual;
    return {
      exec: (text, cwd, { env = this.#environment(), ...options }) => {
        const { shell: program, args } = shell();
        if (this.#keeper?.backend !== confinement.backend || this.#keeper.ended) {
          this.#keeper?.close();
          this.#keeper = new Keeper(confinement.backend);
        }
        return this.#keeper.run({ argv: [program, ...args, text], cwd, env, profile: confinement.profile }, options);
      },
    };
  }

  close(): void {
    this.#keeper?.close();
  }

  async #place({ typed, shell }: Command): Promise<Placed> {
    const obstacle = shell ? undefined : "another extension runs the commands that are typed with !";
    try {
      const placed = await this.#session.request<Placed | undefined>("place", { typed, obstacle });
      return placed ?? {};
    } catch (error) {
      return { refusal: `the command did not run: ${explain(error)}` };
    }
  }

  /** What Pi gives a typed command. */
  #environment(): NodeJS.ProcessEnv {
    const tools = join(this.#session.host.agentDir, "bin");
    const path = process.env.PATH?.split(delimiter) ?? [];
    return { ...process.env, PATH: (path.includes(tools) ? path : [tools, ...path]).join(delimiter) };
  }
}
