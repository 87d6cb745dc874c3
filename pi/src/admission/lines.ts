// Releases a stream line by line as the daemon admits it. What could be the start of a finding is held back.

import { Failure } from "../failure.ts";
import type { Admitter, Options } from "./admitter.ts";

const NEWLINE = 0x0a;
const BATCH_BYTES = 4 * 1024 * 1024;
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
    if (this.#newLines && !this.#admitter.hold) this.#work ??= this.#drain();
  }

  /** Releases the rest. Never rejects. */
  async end(): Promise<void> {
    await this.#work;
    if (this.#heldBytes > 0) await this.#send(this.#joined(), false);
  }

  async #drain(): Promise<void> {
    let window = BATCH_BYTES;
    do {
      const held = this.#joined();
      this.#newLines = held.length > window;
      const released = await this.#send(held.subarray(0, held.lastIndexOf(NEWLINE, window) + 1), true);
      window = released > 0 ? BATCH_BYTES : window * 2;
    } while (this.#newLines && !this.withheld && !this.#admitter.hold);
    this.#work = undefined;
  }

  /** Joins no more than it must, so that a long backlog is not copied at every step. */
  #joined(): Buffer {
    if (this.#held.length !== 1) this.#held = [Buffer.concat(this.#held)];
    return this.#held[0] as Buffer;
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
    [this.withheld, this.#held, this.#heldBytes] = [notice, [], 0];
    return 0;
  }
}
