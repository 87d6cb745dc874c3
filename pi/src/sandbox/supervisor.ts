// The process that holds a session's sandbox. When its input closes, all that it started ends.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import { requireBinary } from "../daemon/binary.ts";
import { messageOf } from "../failure.ts";
import type { BashOperations } from "../pi.ts";
import { Countdown } from "./countdown.ts";
import type { Questions, Subject } from "./questions.ts";

const MAX_TIMEOUT_SECONDS = 2_147_483.647;
const MAX_STDERR = 2000;
/** How many of the latest commands can still ask from a background process, as in the supervisor. */
const MAX_REMEMBERED = 1024;

type Options = Omit<Parameters<BashOperations["exec"]>[2], "env">;

interface Run {
  argv: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  profile: object | undefined;
}

/** A command's last holds `exit` or `error`. */
interface Event {
  id: number;
  data?: string;
  exit?: number;
  note?: string;
  failure?: object;
  error?: string;
  /** Numbers a hand-off or a connection that waits for a verdict. With neither, it waits no longer. */
  question?: number;
  handoff?: object;
  connection?: object;
}

export class Supervisor {
  readonly backend: string;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #listeners = new Map<number, (event: Event) => void>();
  readonly #commands = new Map<number, { questions: Questions; countdown: Countdown }>();
  readonly #questions = new Map<number, AbortController>();
  #lastId = 0;
  #stderr = "";
  #ended = false;

  constructor(backend: string) {
    this.backend = backend;
    // Detached, so that a signal from the terminal reaches only Pi.
    const options = { cwd: "/", detached: true, env: { TMPDIR: process.env.TMPDIR } };
    this.#child = spawn(requireBinary(), ["keeper", backend], options);
    this.#child.stdin.on("error", () => {}); // its end is reported below
    this.#child.stderr.on("data", (text) => {
      this.#stderr = `${this.#stderr}${text}`.slice(0, MAX_STDERR);
    });
    createInterface(this.#child.stdout).on("line", (line) => this.#receive(line));
    this.#child.on("error", (error) => this.#end(messageOf(error)));
    this.#child.on("close", (code, signal) => this.#end(this.#stderr.trim() || `it ended (${signal ?? code})`));
  }

  get ended(): boolean {
    return this.#ended;
  }

  /** Fails as Pi's own shell does, whose messages Pi's bash tool reads. */
  async run(run: Run, questions: Questions, { onData, signal, timeout }: Options): Promise<{ exitCode: number }> {
    if (timeout !== undefined && !(timeout > 0 && timeout <= MAX_TIMEOUT_SECONDS)) {
      throw new Error(`Invalid timeout: must be more than 0 and at most ${MAX_TIMEOUT_SECONDS} seconds`);
    }
    if (signal?.aborted) throw new Error("aborted");
    const id = ++this.#lastId;
    const last = Promise.withResolvers<Event>();
    this.#listeners.set(id, (event) => {
      if (event.data) onData(Buffer.from(event.data, "base64"));
      else last.resolve(event);
    });
    this.#keepPiAlive(true);

    let timedOut = false;
    const kill = () => this.#send({ id });
    const expire = () => {
      timedOut = true;
      kill();
    };
    const countdown = new Countdown(timeout, expire);
    this.#commands.set(id, { questions, countdown });
    this.#commands.delete(id - MAX_REMEMBERED);
    signal?.addEventListener("abort", kill);
    this.#send({ id, run });
    const { exit, note, failure, error } = await last.promise;
    countdown.cancel();
    signal?.removeEventListener("abort", kill);
    this.#listeners.delete(id);
    this.#keepPiAlive(this.#listeners.size > 0);

    if (note) onData(Buffer.from(`\n${note}\n`));
    if (failure) await questions.recordFailure(failure);
    if (signal?.aborted) throw new Error("aborted");
    if (timedOut) throw new Error(`timeout:${timeout}`);
    if (exit === undefined) throw new Error(whyNotStarted(error));
    return { exitCode: exit };
  }

  close(): void {
    this.#ended = true;
    this.#child.stdin.end();
    for (const question of this.#questions.values()) question.abort();
  }

  #send(request: object): void {
    this.#child.stdin.write(`${JSON.stringify(request)}\n`);
  }

  #receive(line: string): void {
    try {
      const event: Event = JSON.parse(line);
      if (event.question === undefined) this.#listeners.get(event.id)?.(event);
      else if (event.handoff) void this.#judge(event.id, event.question, { handoff: event.handoff });
      else if (event.connection) void this.#judge(event.id, event.question, { connection: event.connection });
      else this.#questions.get(event.question)?.abort();
    } catch (error) {
      this.#end(messageOf(error));
    }
  }

  async #judge(id: number, question: number, subject: Subject): Promise<void> {
    const command = this.#commands.get(id);
    const withdrawal = new AbortController();
    this.#questions.set(question, withdrawal);
    const verdict = await command?.questions.judge({
      subject,
      withdrawn: withdrawal.signal,
      withoutTimeout: (waited) => command.countdown.pauseFor(waited),
    });
    this.#questions.delete(question);
    this.#send({ id, verdict: { question, reason: "its command is too old", ...verdict } });
  }

  #end(error: string): void {
    this.close();
    for (const [id, listener] of this.#listeners) listener({ id, error });
  }

  /** An idle supervisor must not keep Pi from exiting. */
  #keepPiAlive(hold: boolean): void {
    const { stdin, stdout, stderr } = this.#child;
    const pipes = [stdin, stdout, stderr] as Socket[];
    for (const handle of [this.#child, ...pipes]) {
      if (hold) handle.ref();
      else handle.unref();
    }
  }
}

function whyNotStarted(error = ""): string {
  if (error.includes("argument list too long")) {
    return "This command did not run: it is too long for the system to start. Write large text with the write tool.";
  }
  return `Picket's sandbox failed: ${error}. Tell the user to run \`picket doctor\`.`;
}
