// Runs each command where the daemon placed it.

import { delimiter, join } from "node:path";
import type { CallInfo, Placed } from "../daemon/protocol.ts";
import { explain } from "../failure.ts";
import type { BashOperations } from "../pi.ts";
import { type Judges, Questions } from "./questions.ts";
import { Supervisor } from "./supervisor.ts";

/** One command that is about to run. */
export interface Command {
  call: CallInfo;
  /** The person typed it with `!`. */
  typed: boolean;
  /** The shell that Pi's settings choose. Undefined if another extension runs the command. */
  shell: (() => { shell: string; args: string[] }) | undefined;
}

export class Sandbox {
  readonly #session: Judges;
  readonly #agentDir: string;
  /** By the very arguments that were judged, since a model can give two calls one id. */
  readonly #placed = new WeakMap<object, Placed>();
  #supervisor: Supervisor | undefined;

  constructor(session: Judges, agentDir: string) {
    this.#session = session;
    this.#agentDir = agentDir;
  }

  released(input: object, { confinement, approved }: Placed): void {
    this.#placed.set(input, { confinement, approved });
  }

  /** Throws if the command may not run at all. */
  async operations(usual: BashOperations, command: Command): Promise<BashOperations> {
    const { shell } = command;
    const placed = this.#placed.get(command.call.input as object) ?? (await this.#place(command));
    const { confinement, approved, refusal } = placed;
    if (refusal) throw new Error(`Picket: ${refusal}`);
    if (!confinement || !shell) return usual;
    return {
      exec: (text, cwd, { env = this.#environment(), ...options }) => {
        const { shell: program, args } = shell();
        if (this.#supervisor?.backend !== confinement.backend || this.#supervisor.ended) {
          this.#supervisor?.close();
          this.#supervisor = new Supervisor(confinement.backend);
        }
        return this.#supervisor.run(
          { argv: [program, ...args, text], cwd, env, profile: confinement.profile },
          new Questions(this.#session, command.call, approved),
          options,
        );
      },
    };
  }

  close(): void {
    this.#supervisor?.close();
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
    const tools = join(this.#agentDir, "bin");
    const path = process.env.PATH?.split(delimiter) ?? [];
    return { ...process.env, PATH: (path.includes(tools) ? path : [tools, ...path]).join(delimiter) };
  }
}
