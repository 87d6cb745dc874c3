// A session's admission, gathered. The wrappers in ../private bring Pi's content to it.

import { existsSync } from "node:fs";
import type { Session } from "../session/session.ts";
import { Admitter } from "./admitter.ts";
import { Halts } from "./halts.ts";
import { History } from "./history.ts";
import { Model } from "./model.ts";
import { Results } from "./results.ts";
import { Shell } from "./shell.ts";

export class Admission {
  readonly session: Session;
  readonly admitter: Admitter;
  readonly history: History;
  readonly halts: Halts;
  readonly model: Model;
  readonly results: Results;
  readonly shell: Shell;
  /** Set by the wrappers: makes Pi rebuild its live history from the entries. */
  refresh = () => {};
  /** Set by the wrappers: entries were saved while Picket was off. */
  missedEntries = false;

  constructor(session: Session) {
    this.session = session;
    this.admitter = new Admitter(session);
    this.history = new History(session, this.admitter);
    this.halts = new Halts(session, () => this.readmit());
    this.model = new Model(this.admitter, this.halts);
    this.shell = new Shell(this.admitter, session.sandbox);
    this.results = new Results(this.admitter, this.shell);
  }

  /** Cleans what a resumed or forked session brought with it. */
  async cleanHistory(): Promise<void> {
    const mended = this.history.mend();
    if (mended) this.refresh();
    const changed = await this.#admitAll();
    const file = this.session.ctx.sessionManager.getSessionFile();
    if (changed === 0 || !file || !existsSync(file)) return;
    this.session.warnOnce(
      `this session's file holds findings, in ${changed} of its entries. ` +
        `They are hidden from the model, but stay in ${file}. \`picket audit\` lists them.`,
    );
  }

  /** Cleans what entered the history while Picket was off. */
  async catchUp(): Promise<void> {
    if (!this.missedEntries) return;
    this.missedEntries = false;
    await this.#admitAll();
  }

  /** Admits the whole history afresh, as when a value has become known since. Resolves to whether it changed. */
  async readmit(): Promise<boolean> {
    this.admitter.forget();
    return (await this.#admitAll()) > 0;
  }

  async #admitAll(): Promise<number> {
    const changed = await this.history.admitAll();
    if (changed > 0) this.refresh();
    return changed;
  }
}
