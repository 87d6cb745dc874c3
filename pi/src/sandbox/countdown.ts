// A command's timeout, which stands still while the person is asked.

export class Countdown {
  readonly #expire: () => void;
  #leftMs: number | undefined;
  #startedAt = 0;
  #timer: NodeJS.Timeout | undefined;

  /** Without seconds, it never expires. */
  constructor(seconds: number | undefined, expire: () => void) {
    this.#expire = expire;
    this.#leftMs = seconds === undefined ? undefined : seconds * 1000;
    this.#resume();
  }

  /** Dialogs come one at a time, so pauses do not overlap. */
  async pauseFor<Result>(waited: Promise<Result>): Promise<Result> {
    clearTimeout(this.#timer);
    if (this.#leftMs !== undefined) this.#leftMs -= performance.now() - this.#startedAt;
    try {
      return await waited;
    } finally {
      this.#resume();
    }
  }

  cancel(): void {
    clearTimeout(this.#timer);
    this.#leftMs = undefined;
  }

  #resume(): void {
    if (this.#leftMs === undefined) return;
    this.#startedAt = performance.now();
    this.#timer = setTimeout(this.#expire, Math.max(0, this.#leftMs));
  }
}
