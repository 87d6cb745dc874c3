// Makes pi-subagents load Picket in every child, and tells each child whose it is.

import { mkdirSync, realpathSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stateDir } from "../daemon/binary.ts";
import { messageOf } from "../failure.ts";
import { shared } from "../globals.ts";
import type { Host } from "./host.ts";

const PARENT_CHANNEL = "picket:parent";
const ID = "picket";

interface Required {
  id: string;
  path: string;
  requireForAllRunners?: true;
}

const registry = () =>
  shared("pi-subagents.required-child-extensions.v1", () => ({
    version: 1,
    bySession: new Map<string, readonly Required[]>(),
  }));

export class Subagents {
  /** The session that started this one, if this is a child. */
  readonly parent: string | undefined;
  readonly #host: Host;
  readonly #session: string;
  #state = "not yet known";
  #registered = false;
  #wanted = false;

  constructor(host: Host, session: string) {
    this.#host = host;
    this.#session = session;
    const question: { parent?: string } = {};
    host.pi.events.emit(PARENT_CHANNEL, question);
    this.parent = question.parent;
  }

  get state(): string {
    this.refresh();
    return this.#state;
  }

  get failed(): boolean {
    return this.#state.startsWith("registration failed");
  }

  register(): void {
    this.#wanted = true;
    this.refresh();
  }

  /** Tries again if need be, since pi-subagents may register its tool late. */
  refresh(): void {
    if (!this.#wanted || this.#registered) return;
    const { pi } = this.#host;
    const found = [...pi.getAllTools(), ...pi.getCommands()].some(({ name }) => /^subagents?$/.test(name));
    try {
      if (found) this.#require([{ id: ID, path: this.#writeEntry(), requireForAllRunners: true }]);
      this.#registered = found;
      this.#state = found ? "registered" : "pi-subagents not found";
    } catch (error) {
      this.#state = `registration failed (${messageOf(error)})`;
    }
  }

  unregister(): void {
    if (this.#registered) this.#require([]);
    this.#wanted = false;
    this.#registered = false;
    this.#state = "not yet known";
  }

  /** Keeps what another guard requires for the same session. */
  #require(own: Required[]): void {
    const { version, bySession } = registry();
    if (version !== 1) throw new Error(`its registry has version ${version}`);
    const all = [...own, ...(bySession.get(this.#session) ?? []).filter(({ id }) => id !== ID)];
    if (all.length > 0) bySession.set(this.#session, Object.freeze(all));
    else bySession.delete(this.#session);
  }

  /** A path is all that reaches a background child, so the file at that path names the parent. */
  #writeEntry(): string {
    const dir = join(stateDir(), "subagents");
    const path = join(dir, `${Buffer.from(this.#session).toString("base64url").slice(0, 200)}.ts`);
    const source = `import picket from ${JSON.stringify(this.#host.entry)};
export default function (pi) {
  pi.events.on("${PARENT_CHANNEL}", (question) => { question.parent = ${JSON.stringify(this.#session)}; });
  return picket(pi);
}
`;
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    writeFileSync(`${path}.${process.pid}`, source, { mode: 0o600 });
    renameSync(`${path}.${process.pid}`, path);
    return realpathSync(path);
  }
}
