// Asks the daemon for receipts. A request mostly repeats the one before, so only what differs crosses the socket.

import type { Daemon, ModelRequest, Signed } from "../daemon/protocol.ts";
import { RESTART_HINT } from "../daemon/wire.ts";
import { Failure } from "../failure.ts";

const PART_BYTES = 8 * 1024 * 1024;
const COMPARED_BYTES = 4096;
const ATTEMPTS = 3;

export class Signer {
  readonly #daemon: Daemon;
  /** What the daemon holds, unless it has been restarted since. */
  #last: Buffer = Buffer.alloc(0);
  #queue: Promise<unknown> = Promise.resolve();

  constructor(daemon: Daemon) {
    this.#daemon = daemon;
  }

  /** One at a time, since each builds on the last. */
  sign(request: ModelRequest, body: Buffer): Promise<Signed> {
    const signed = this.#queue.then(() => this.#sign(request, body));
    this.#queue = signed.catch(() => {});
    return signed;
  }

  async #sign(request: ModelRequest, body: Buffer): Promise<Signed> {
    let keep = sharedStart(this.#last, body);
    this.#last = Buffer.alloc(0);
    for (let attempt = 1; attempt <= ATTEMPTS; ) {
      const end = Math.min(body.length, keep + PART_BYTES);
      const more = end < body.length;
      const add = body.toString("base64", keep, end);
      const signed = (await this.#daemon.request<Signed | undefined>("sign", { ...request, keep, add, more })) ?? {};
      if (signed.resend) {
        keep = 0;
        attempt++;
        continue;
      }
      if (!more) this.#last = body;
      if (!more || signed.reason) return signed;
      keep = end;
    }
    throw new Failure("the daemon keeps losing the request", RESTART_HINT);
  }
}

/** How many bytes, in whole blocks, the two have in common at the start. */
function sharedStart(a: Buffer, b: Buffer): number {
  const limit = Math.min(a.length, b.length);
  let at = 0;
  while (at + COMPARED_BYTES <= limit) {
    const end = at + COMPARED_BYTES;
    if (a.compare(b, at, end, at, end) !== 0) break;
    at = end;
  }
  return at;
}
