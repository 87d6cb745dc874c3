// A session's line to the daemon. It starts the daemon, reconnects when it dies, and gives every request a deadline.

import { spawnSync } from "node:child_process";
import { Failure, messageOf } from "../failure.ts";
import { failureFromStderr, findBinary, requireBinary, startDaemon, stateDir } from "./binary.ts";
import { type Admission, type Content, PROTOCOL } from "./protocol.ts";
import { type Listener, RESTART_HINT, timedOut, Wire } from "./wire.ts";

const DEFAULT_TIMEOUT_MS = 5000;
/** Once the daemon has stalled, each later request waits only this long, or Pi would crawl. */
const STALLED_TIMEOUT_MS = 500;
/** A receipt may come from another machine, for which the daemon waits this long. */
const SIGNER_TIMEOUT_MS = 20_000;
/** A person waits for an undo, which takes as long as the disk does. */
const UNDO_TIMEOUT_MS = 3_600_000;
const CHARACTERS_PER_EXTRA_MS = 1000;
const ATTEMPTS = 4;

export interface Owner extends Listener {
  /** The parameters of `open`, asked for at every connection. */
  opening(): object;
  /** The deadline of a request, given the usual one. */
  timeoutMs?(usual: number): number;
}

export class Connection {
  readonly #owner: Owner;
  readonly #timeoutMs = timeoutSetting();
  #wire: Wire | undefined;
  #connecting: Promise<Wire> | undefined;
  #stalled = false;
  #closed = false;

  constructor(owner: Owner) {
    this.#owner = owner;
  }

  /** params is an object, or its JSON text. Every failure rejects with a {@link Failure}. */
  async request<Result>(op: string, params: object | string = {}): Promise<Result> {
    const text = typeof params === "string" ? params : JSON.stringify(params);
    for (let attempt = 1; ; attempt++) {
      try {
        const wire = this.#wire?.open ? this.#wire : await this.#reconnect();
        const signerMs = op === "sign" ? SIGNER_TIMEOUT_MS : 0;
        const undoMs = op === "undo" ? UNDO_TIMEOUT_MS : 0;
        const result = await wire.request(op, text, this.#deadlineFor(text) + signerMs + undoMs);
        this.#stalled = false;
        return result as Result;
      } catch (error) {
        const failure =
          error instanceof Failure ? error : new Failure(`cannot reach the daemon: ${messageOf(error)}`, "", "lost");
        this.#stalled ||= failure.code === "timeout";
        const retryable = failure.code === "lost" || failure.code === "restart";
        if (!retryable || attempt === ATTEMPTS) throw failure;
      }
    }
  }

  /** Admits content through a short-lived process, for the places where Pi cannot await the socket. */
  relay(content: Content): Admission {
    const input = JSON.stringify({ opening: this.#owner.opening(), content });
    const timeout = this.#deadlineFor(input);
    const options = { input, timeout, cwd: "/", encoding: "utf8", killSignal: "SIGKILL", maxBuffer: 2 ** 28 } as const;
    const { status, signal, stdout, stderr } = spawnSync(requireBinary(), ["relay"], options);
    this.#stalled = signal === "SIGKILL";
    if (this.#stalled) throw timedOut(timeout);
    if (status !== 0) throw failureFromStderr(stderr ?? "", "`picket relay` failed");
    return JSON.parse(stdout);
  }

  #deadlineFor(text: string): number {
    if (this.#stalled) return Math.min(this.#timeoutMs, STALLED_TIMEOUT_MS);
    const base = this.#owner.timeoutMs?.(this.#timeoutMs) ?? this.#timeoutMs;
    return base + Math.floor(text.length / CHARACTERS_PER_EXTRA_MS);
  }

  close(): void {
    this.#closed = true;
    this.#wire?.close(ended());
  }

  #reconnect(): Promise<Wire> {
    this.#connecting ??= this.#connect().finally(() => {
      this.#connecting = undefined;
    });
    return this.#connecting;
  }

  async #connect(): Promise<Wire> {
    if (this.#closed) throw ended();
    const dir = stateDir();
    const wire = await Wire.dial(dir, this.#owner).catch(async () => {
      await startDaemon();
      return Wire.dial(dir, this.#owner);
    });
    try {
      await wire.request("hello", JSON.stringify({ protocol: PROTOCOL, binary: findBinary() }), this.#deadlineFor(""));
      this.#stalled = false;
      await wire.request("open", JSON.stringify(this.#owner.opening()), this.#deadlineFor(""));
      if (this.#closed) throw ended();
    } catch (error) {
      wire.close(new Failure(messageOf(error), RESTART_HINT));
      throw error;
    }
    this.#wire = wire;
    return wire;
  }
}

function ended(): Failure {
  return new Failure("the session has ended", "start a new one", "ended");
}

function timeoutSetting(): number {
  const chosen = Number(process.env.PICKET_TIMEOUT_MS);
  return chosen > 0 ? Math.min(chosen, 3_600_000) : DEFAULT_TIMEOUT_MS;
}
