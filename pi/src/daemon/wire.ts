// One socket to the daemon: JSON lines out, and answers matched to them by id.

import { closeSync, openSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { join } from "node:path";
import { Failure, messageOf } from "../failure.ts";
import type { Brief, PackFunction } from "./protocol.ts";

const MAX_LINE_BYTES = 64 * 1024 * 1024;
const MAX_ADDRESS_BYTES = 103;
const SOCKET = "picket.sock";
export const RESTART_HINT = "run `picket stop`, and the daemon starts again by itself";

export interface Listener {
  brief(brief: Brief): void;
  evaluate(packFunction: PackFunction): unknown;
}

export interface Reply {
  id?: number;
  result?: unknown;
  error?: { code: string; message: string; hint: string };
  brief?: Brief;
  callback?: number;
  function?: PackFunction;
}

interface Waiter {
  resolve(result: unknown): void;
  reject(error: Failure): void;
  timer: NodeJS.Timeout;
}

export class Wire {
  readonly #socket: Socket;
  readonly #listener: Listener;
  readonly #waiting = new Map<number, Waiter>();
  #lastId = 0;
  #unfinished = "";

  static dial(dir: string, listener: Listener): Promise<Wire> {
    return new Promise((resolve, reject) => {
      const path = join(dir, SOCKET);
      const tooLong = Buffer.byteLength(path) > MAX_ADDRESS_BYTES;
      const folder = tooLong ? openSync(dir, "r") : undefined;
      const socket = connect(tooLong ? `/proc/self/fd/${folder}/${SOCKET}` : path);
      socket.once("error", reject).once("connect", () => resolve(new Wire(socket, listener)));
      if (folder !== undefined) socket.once("close", () => closeSync(folder));
    });
  }

  private constructor(socket: Socket, listener: Listener) {
    this.#socket = socket;
    this.#listener = listener;
    socket.unref(); // only a waiter's timer keeps Pi from exiting
    socket.setEncoding("utf8");
    socket.on("data", (text: string) => this.#receive(text));
    socket.on("error", () => {}); // close follows
    socket.on("close", () => this.close(lost()));
  }

  get open(): boolean {
    return !this.#socket.destroyed;
  }

  /** params is JSON text. */
  request(op: string, params: string, timeoutMs: number): Promise<unknown> {
    if (!this.open) return Promise.reject(lost());
    const id = ++this.#lastId;
    const line = `{"id":${id},"op":"${op}","params":${params}}\n`;
    // No character of a string takes more than three bytes, so most lines need no count.
    if (line.length * 3 > MAX_LINE_BYTES && Buffer.byteLength(line) > MAX_LINE_BYTES) {
      return Promise.reject(new Failure("it is larger than the limit of 64 MiB for one event", "send less", "limit"));
    }
    return new Promise((resolve, reject) => {
      const expire = () => {
        if (!this.#waiting.has(id)) return;
        this.close(timedOut(timeoutMs));
      };
      // If it was Pi that was busy, the answer is waiting to be read first.
      this.#waiting.set(id, { resolve, reject, timer: setTimeout(() => setImmediate(expire), timeoutMs) });
      this.#socket.write(line);
    });
  }

  close(cause: Failure): void {
    this.#socket.destroy();
    for (const id of this.#waiting.keys()) this.#take(id)?.reject(cause);
  }

  #take(id: number): Waiter | undefined {
    const waiter = this.#waiting.get(id);
    this.#waiting.delete(id);
    clearTimeout(waiter?.timer);
    return waiter;
  }

  #receive(text: string): void {
    const lines = text.split("\n");
    lines[0] = this.#unfinished + lines[0];
    this.#unfinished = lines.pop() ?? "";
    try {
      for (const line of lines) this.#dispatch(JSON.parse(line));
    } catch (error) {
      this.close(error instanceof Failure ? error : new Failure("the daemon's answer is not readable", RESTART_HINT));
    }
  }

  #dispatch(reply: Reply): void {
    if (reply.brief) this.#listener.brief(reply.brief);
    if (reply.function) {
      this.#socket.write(`${JSON.stringify({ callback: reply.callback, ...this.#evaluate(reply.function) })}\n`);
      return;
    }
    const waiter = this.#take(reply.id ?? 0);
    if (!reply.error) {
      waiter?.resolve(reply.result);
      return;
    }
    const failure = new Failure(reply.error.message, reply.error.hint, reply.error.code);
    if (!waiter) throw failure;
    waiter.reject(failure);
  }

  #evaluate(packFunction: PackFunction): { value: unknown } | { thrown: string } {
    try {
      return { value: this.#listener.evaluate(packFunction) };
    } catch (error) {
      return { thrown: messageOf(error) || "it threw" };
    }
  }
}

export function timedOut(afterMs: number): Failure {
  return new Failure(`the daemon did not answer within ${afterMs / 1000} s`, RESTART_HINT, "timeout");
}

function lost(): Failure {
  return new Failure("the connection to the daemon was lost", RESTART_HINT, "lost");
}
