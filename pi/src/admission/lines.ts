// Releases a stream line by line as the daemon admits it. What could be the start of a finding is held back.

import { Failure } from "../failure.ts";
import type { Admitter, Options } from "./admitter.ts";

const NEWLINE = 0x0a;
const BATCH_BYTES = 4 * 1024 * 1024;
/** Once this much is held back, it is sent again only when it has doubled, which keeps the cost linear. */
const LONG_HOLD_BYTES = 256 * 1024;
/** A command cannot be paused, so output that outruns the scanner by this much is withheld. */
const MAX_BACKLOG_BYTES = 256 * 1024 * 1024;

export class Lines {
  /** The notice, once the rest of the stream is withheld. */
  withheld: string | undefined;
  readonly #admitter: Admitter;
  readonly #options: Options;
  readonly #release: (bytes: Buffer) => void;
  #held: Buffer[] = [];
  #heldBytes = 0;
  #newLines = false;
  #awaitedBytes = 0;
  #ended = false;
  #work: Promise<void> | undefined;

  constructor(admitter: Admitter, options: Options, release: (bytes: Buffer) => void) {
    this.#admitter = admitter;
    this.#options = options;
    this.#release = release;
  }

  push(bytes: Buffer): void {
    if (this.withheld) return;
    this.#held.push(bytes);
    this.#heldBytes += bytes.length;
    if (this.#heldBytes > MAX_BACKLOG_BYTES) {
      this.#fail(new Failure("over 256 MiB of it were waiting to be scanned", "", "limit"));
    }
    this.#newLines ||= bytes.includes(NEWLINE);
    if (this.#worthSending()) this.#work ??= this.#drain();
  }

  /** Releases the rest. Never rejects. */
  async end(): Promise<void> {
    this.#ended = true;
    await this.#work;
    if (this.#heldBytes > 0) await this.#send(this.#front(this.#heldBytes), false);
  }

  #worthSending(): boolean {
    const grown = this.#newLines && this.#heldBytes >= this.#awaitedBytes;
    const lastBatch = this.#ended && this.#heldBytes <= 2 * BATCH_BYTES;
    const streaming = !this.withheld && !this.#admitter.hold;
    return streaming && grown && !lastBatch;
  }

  async #drain(): Promise<void> {
    do {
      const window = Math.max(BATCH_BYTES, this.#awaitedBytes);
      const batch = this.#front(window);
      this.#newLines = this.#heldBytes > window;
      const released = await this.#send(batch.subarray(0, batch.lastIndexOf(NEWLINE) + 1), true);
      const heldBack = batch.length - released;
      this.#awaitedBytes = released === 0 && heldBack > LONG_HOLD_BYTES ? 2 * heldBack : 0;
    } while (this.#worthSending());
    this.#work = undefined;
  }

  /** The first bytes that are held. It joins no more than those, so that a long backlog is not copied at every step. */
  #front(size: number): Buffer {
    let count = 0;
    for (let joined = 0; joined < size && count < this.#held.length; count++) {
      joined += (this.#held[count] as Buffer).length;
    }
    if (count > 1) this.#held.unshift(Buffer.concat(this.#held.splice(0, count)));
    return (this.#held[0] as Buffer).subarray(0, size);
  }

  /** bytes is the start of the first held buffer. Resolves to how many of them were released. */
  async #send(bytes: Buffer, partial: boolean): Promise<number> {
    try {
      const [admitted] = await this.#admitter.ask([{ text: bytes.toString(), partial }], this.#options);
      if (this.withheld || !admitted) return 0;
      if (admitted.withheld) return this.#stop(admitted.withheld);
      let length = partial ? 0 : bytes.length;
      for (let line = 0; line < (admitted.lines ?? 0); line++) length = bytes.indexOf(NEWLINE, length) + 1;
      this.#held[0] = (this.#held[0] as Buffer).subarray(length);
      this.#heldBytes -= length;
      // The bytes themselves go on where nothing was found, whatever their encoding.
      if (length > 0)
        this.#release(admitted.text === undefined ? bytes.subarray(0, length) : Buffer.from(admitted.text));
      return length;
    } catch (error) {
      return this.#fail(error);
    }
  }

  #fail(error: unknown): number {
    return this.#stop(this.#admitter.noticeOf(error));
  }

  #stop(notice: string): number {
    this.withheld = notice;
    this.#held = [];
    this.#heldBytes = 0;
    return 0;
  }
}
