// One guarded conversation: its connection, whether it is switched on, and what the person sees of it.

import { Dialogs } from "../calls/dialogs.ts";
import { Connection } from "../daemon/connection.ts";
import type { Admission, Brief, Content, Tool } from "../daemon/protocol.ts";
import { explain, Failure } from "../failure.ts";
import { shared } from "../globals.ts";
import { Packs } from "../packs/packs.ts";
import { liveRegistry } from "../packs/registry.ts";
import type { ExtensionContext, ToolInfo } from "../pi.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import { appaMarker, appaTimeoutMs } from "./appa.ts";
import { type Host, TESTED_VERSIONS } from "./host.ts";
import { forkOf } from "./lineage.ts";
import { Subagents } from "./subagents.ts";

/** By session, what the model wrote behind its placeholders. Here it outlives a reload, and a restart of the daemon. */
export const written = shared("picket/written", () => new Map<string, Record<string, string>>());

export class Session {
  readonly id: string;
  readonly host: Host;
  readonly subagents: Subagents;
  readonly sandbox: Sandbox;
  readonly dialogs = new Dialogs();
  readonly ctx: ExtensionContext;
  readonly appa: { marker: string | undefined; off: boolean };
  readonly #packs = new Packs();
  readonly #connection: Connection;
  readonly #warned = new Set<string>();
  readonly #sessionManager: object;
  #brief: Brief = { footer: "starting" };
  #failure: string | undefined;
  #wasHalted = false;
  #packsStale = false;
  #toldObstacle: string | undefined;
  #on = true;
  #closed = false;

  constructor(host: Host, ctx: ExtensionContext) {
    this.id = ctx.sessionManager.getSessionId();
    this.host = host;
    this.ctx = ctx;
    this.#sessionManager = ctx.sessionManager;
    this.subagents = new Subagents(host, this.id);
    this.sandbox = new Sandbox(this, host.agentDir);
    this.appa = { marker: appaMarker(ctx.cwd), off: false };
    const opening = {
      agent: "pi",
      version: host.version,
      session: this.id,
      parent: this.subagents.parent,
      forkOf: forkOf(ctx),
      appa: this.appa,
      cwd: ctx.cwd,
      piAgent: host.agentDir,
    };
    this.#connection = new Connection({
      opening: () => ({
        ...opening,
        env: process.env,
        packs: this.#packs.describe(),
        written: written.get(this.id),
        shell: this.#shell(),
      }),
      timeoutMs: (usual) => (this.gated ? appaTimeoutMs(usual) : usual),
      evaluate: (packFunction) => this.#packs.evaluate(packFunction),
      brief: (brief) => this.#takeBrief(brief),
    });
    this.#cover(true);
    if (!this.tested) this.warnOnce(`${this.versionNote}. \`picket doctor\` checks that the guard fires.`);
    if (host.notCovered.length > 0) this.warnOnce(`not covered in this Pi: ${host.notCovered.join("; ")}.`);
    // Not awaited, so that Pi starts meanwhile. A failure is shown, and the first call tries again.
    this.request("ping").catch(() => {});
  }

  get on(): boolean {
    return this.#on;
  }

  /** Whether an appa.toml applies, as of the daemon's latest answer. */
  get gated(): boolean {
    return this.#brief.appa === true;
  }

  get tested(): boolean {
    return TESTED_VERSIONS.includes(this.host.version);
  }

  get versionNote(): string {
    const state = this.tested ? "tested" : `untested (Picket is tested on ${TESTED_VERSIONS.join(" and ")})`;
    return `Pi ${this.host.version} is ${state}`;
  }

  /** Asks the daemon, once it knows the packs as they stand. The person is told of a failure. */
  async request<Result>(op: string, params?: object | string): Promise<Result> {
    try {
      if (this.#packsStale || this.#packs.changed) {
        this.#packsStale = true;
        await this.#connection.request("packs", { packs: this.#packs.describe() });
        this.#packsStale = false;
      }
      const shell = this.#shell();
      if (shell.obstacle !== this.#toldObstacle) {
        await this.#connection.request("shell", shell);
        this.#toldObstacle = shell.obstacle;
      }
      const result = await this.#connection.request<Result>(op, params);
      this.#setFailure(undefined);
      return result;
    } catch (error) {
      if (!(error instanceof Failure && error.code === "limit")) this.#setFailure(explain(error));
      throw error;
    }
  }

  /** Why no model request may be sent, as of the daemon's latest answer. If there is a cause, it asks again. */
  async halt(): Promise<string | undefined> {
    if (!this.#brief.halt) return undefined;
    // Any answer brings the brief. With none, the cause stands.
    await this.request("admit", { route: "request", texts: [] }).catch(() => {});
    return this.#brief.halt && `${this.#brief.halt}, or switch Picket off with /picket off.`;
  }

  /** True once after each halt: what was admitted during it has not met the user's detectors. */
  takeResumption(): boolean {
    const resumed = this.#wasHalted && !this.#brief.halt;
    if (resumed) this.#wasHalted = false;
    return resumed;
  }

  /** Blocks Pi until the daemon has answered. */
  admitNow(content: Content): Admission {
    try {
      return this.#connection.relay(content);
    } catch (error) {
      this.#setFailure(explain(error));
      throw error;
    }
  }

  /** Takes effect at once, whether or not the daemon can record it. Resolves to whether it did. */
  async switchTo(on: boolean): Promise<boolean> {
    this.#on = on;
    this.#cover(on);
    return this.request("switch", { on }).then(
      () => true,
      () => false,
    );
  }

  /** Pi's list changes as MCP servers connect, so it is read anew for each call. */
  tool(name: string): Tool {
    const info = this.host.pi.getAllTools().find((tool) => tool.name === name);
    return info ? describeTool(info) : { name, unlisted: true };
  }

  tools(): Tool[] {
    return this.host.pi.getAllTools().map(describeTool);
  }

  tell(text: string, level: "info" | "warning" | "error" = "info"): void {
    if (this.#closed) return;
    if (this.ctx.hasUI) this.ctx.ui.notify(text, level);
    else process.stderr.write(`${text}\n`);
  }

  warnOnce(text: string): void {
    if (!this.#warned.has(text)) this.tell(`Picket: ${text}`, "warning");
    this.#warned.add(text);
  }

  close(): void {
    this.#closed = true;
    this.#cover(false);
    this.sandbox.close();
    this.#connection.close();
  }

  #takeBrief(brief: Brief): void {
    const { warnings = [], notices = [] } = brief;
    // A fault that was mended is news again if it comes back.
    for (const earlier of this.#brief.warnings ?? []) {
      if (!warnings.includes(earlier)) this.#warned.delete(earlier);
    }
    this.#brief = brief;
    if (brief.halt) this.#wasHalted = true;
    for (const warning of warnings) this.warnOnce(warning);
    for (const notice of notices) this.tell(`Picket: ${notice}`, "warning");
    this.#showFooter();
  }

  #shell() {
    return { confines: true, obstacle: this.host.shellObstacle() };
  }

  /** Packs stand down, and subagents are guarded, exactly while this session is. */
  #cover(covered: boolean): void {
    if (covered) {
      liveRegistry()?.covered.add(this.#sessionManager);
      this.subagents.register();
    } else {
      liveRegistry()?.covered.delete(this.#sessionManager);
      this.subagents.unregister();
    }
    this.#showFooter();
  }

  #setFailure(failure: string | undefined): void {
    if (failure === this.#failure) return;
    this.#failure = failure;
    if (failure && this.#on) this.tell(`Picket is blocking everything: ${failure}`, "error");
    this.#showFooter();
  }

  #showFooter(): void {
    if (this.#closed) return;
    const caveat = this.tested ? "" : " (untested Pi)";
    this.ctx.ui.setStatus("picket", `picket: ${this.#footerState()}${caveat}`);
  }

  #footerState(): string {
    if (!this.#on) return "OFF";
    return this.#failure ? "no answer, blocking" : this.#brief.footer;
  }
}

function describeTool({ name, namespace, annotations, sourceInfo }: ToolInfo): Tool {
  return {
    name,
    namespace: namespace?.name,
    readOnly: annotations?.readOnlyHint === true,
    overridden: sourceInfo.path !== `builtin:${name}`,
  };
}
