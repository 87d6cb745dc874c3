// Code generated from pi/src by `make bundle`. DO NOT EDIT.

// src/index.ts
import { fileURLToPath } from "node:url";
import { getAgentDir, VERSION } from "@earendil-works/pi-coding-agent";

// src/admission/index.ts
import { existsSync as existsSync2 } from "node:fs";

// src/failure.ts
var Failure = class extends Error {
  hint;
  code;
  constructor(message, hint, code = "failed") {
    super(message);
    this.hint = hint;
    this.code = code;
  }
};
function isBadInput(error) {
  return error instanceof Failure && (error.code === "input" || error.code === "limit");
}
function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
function explain(error) {
  const hint = error instanceof Failure && error.hint || "run `picket doctor`";
  const wayOut = "/picket off, or start Pi without Picket (`picket uninstall`)";
  return `${messageOf(error)}. To repair it: ${hint}. To work unguarded: ${wayOut}.`;
}

// src/calls/dialogs.ts
var Dialogs = class {
  #last = Promise.resolve();
  #waiting = 0;
  /** Gets a decision, and shows its questions one dialog at a time. */
  async settle(decide, ask2) {
    const first = await decide();
    if (!first.question) return first;
    const queued = this.#waiting > 0;
    this.#waiting++;
    const settled = this.#last.then(async () => {
      let decision = queued ? await decide() : first;
      while (decision.question) decision = await decide(await ask2(decision.question));
      return decision;
    });
    const leave = () => this.#waiting--;
    this.#last = settled.then(leave, leave);
    return settled;
  }
};

// src/daemon/connection.ts
import { spawnSync } from "node:child_process";

// src/daemon/binary.ts
import { execFile } from "node:child_process";
import { accessSync, constants, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
var START_TIMEOUT_MS = 15e3;
function stateDir() {
  const { PICKET_HOME, XDG_STATE_HOME } = process.env;
  if (PICKET_HOME && !isAbsolute(PICKET_HOME)) {
    throw new Failure(`PICKET_HOME is "${PICKET_HOME}", not an absolute path`, "give the full path and start Pi again");
  }
  const base = XDG_STATE_HOME && isAbsolute(XDG_STATE_HOME) ? XDG_STATE_HOME : join(homedir(), ".local", "state");
  return PICKET_HOME || join(base, "picket");
}
function findBinary() {
  const candidates = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  return [unpackedBy(), ...candidates.map((dir) => join(dir, "picket"))].find(isExecutable);
}
function requireBinary() {
  const binary = findBinary();
  if (binary) return binary;
  throw new Failure("the picket binary is not on PATH", "run `make install` in a clone of Picket");
}
function unpackedBy() {
  try {
    return readFileSync(new URL("../binary", import.meta.url), "utf8");
  } catch {
    return "";
  }
}
function isExecutable(path) {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
function startDaemon() {
  return new Promise((resolve, reject) => {
    const options = { cwd: "/", timeout: START_TIMEOUT_MS, killSignal: "SIGKILL" };
    execFile(requireBinary(), ["serve", "--detach"], options, (error, _stdout, stderr) => {
      if (error) reject(failureFromStderr(stderr, `the daemon did not start (${error.signal ?? error.code})`));
      else resolve();
    });
  });
}
function failureFromStderr(stderr, otherwise) {
  const [cause = "", hint = ""] = stderr.trim().split("\npicket: hint: ");
  return new Failure(cause.replace(/^picket: /, "") || otherwise, hint);
}

// src/daemon/protocol.ts
var PROTOCOL = 1;

// src/daemon/wire.ts
import { closeSync, openSync } from "node:fs";
import { connect } from "node:net";
import { join as join2 } from "node:path";
var MAX_LINE_BYTES = 64 * 1024 * 1024;
var MAX_ADDRESS_BYTES = 103;
var SOCKET = "picket.sock";
var RESTART_HINT = "run `picket stop`, and the daemon starts again by itself";
var Wire = class _Wire {
  #socket;
  #listener;
  #waiting = /* @__PURE__ */ new Map();
  #lastId = 0;
  #unfinished = "";
  static dial(dir, listener) {
    return new Promise((resolve, reject) => {
      const path = join2(dir, SOCKET);
      const tooLong = Buffer.byteLength(path) > MAX_ADDRESS_BYTES;
      const folder = tooLong ? openSync(dir, "r") : void 0;
      const socket = connect(tooLong ? `/proc/self/fd/${folder}/${SOCKET}` : path);
      socket.once("error", reject).once("connect", () => resolve(new _Wire(socket, listener)));
      if (folder !== void 0) socket.once("close", () => closeSync(folder));
    });
  }
  constructor(socket, listener) {
    this.#socket = socket;
    this.#listener = listener;
    socket.unref();
    socket.setEncoding("utf8");
    socket.on("data", (text) => this.#receive(text));
    socket.on("error", () => {
    });
    socket.on("close", () => this.close(lost()));
  }
  get open() {
    return !this.#socket.destroyed;
  }
  /** params is JSON text. */
  request(op, params, timeoutMs) {
    if (!this.open) return Promise.reject(lost());
    const id = ++this.#lastId;
    const line = `{"id":${id},"op":"${op}","params":${params}}
`;
    if (line.length * 3 > MAX_LINE_BYTES && Buffer.byteLength(line) > MAX_LINE_BYTES) {
      return Promise.reject(new Failure("it is larger than the limit of 64 MiB for one event", "send less", "limit"));
    }
    return new Promise((resolve, reject) => {
      const expire = () => {
        if (!this.#waiting.has(id)) return;
        this.close(timedOut(timeoutMs));
      };
      this.#waiting.set(id, { resolve, reject, timer: setTimeout(() => setImmediate(expire), timeoutMs) });
      this.#socket.write(line);
    });
  }
  close(cause) {
    this.#socket.destroy();
    for (const id of this.#waiting.keys()) this.#take(id)?.reject(cause);
  }
  #take(id) {
    const waiter = this.#waiting.get(id);
    this.#waiting.delete(id);
    clearTimeout(waiter?.timer);
    return waiter;
  }
  #receive(text) {
    const lines = text.split("\n");
    lines[0] = this.#unfinished + lines[0];
    this.#unfinished = lines.pop() ?? "";
    try {
      for (const line of lines) this.#dispatch(JSON.parse(line));
    } catch (error) {
      this.close(error instanceof Failure ? error : new Failure("the daemon's answer is not readable", RESTART_HINT));
    }
  }
  #dispatch(reply) {
    if (reply.brief) this.#listener.brief(reply.brief);
    if (reply.function) {
      this.#socket.write(`${JSON.stringify({ callback: reply.callback, ...this.#evaluate(reply.function) })}
`);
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
  #evaluate(packFunction) {
    try {
      return { value: this.#listener.evaluate(packFunction) };
    } catch (error) {
      return { thrown: messageOf(error) || "it threw" };
    }
  }
};
function timedOut(afterMs) {
  return new Failure(`the daemon did not answer within ${afterMs / 1e3} s`, RESTART_HINT, "timeout");
}
function lost() {
  return new Failure("the connection to the daemon was lost", RESTART_HINT, "lost");
}

// src/daemon/connection.ts
var DEFAULT_TIMEOUT_MS = 5e3;
var STALLED_TIMEOUT_MS = 500;
var SIGNER_TIMEOUT_MS = 2e4;
var UNDO_TIMEOUT_MS = 36e5;
var CHARACTERS_PER_EXTRA_MS = 1e3;
var ATTEMPTS = 4;
var Connection = class {
  #owner;
  #timeoutMs = timeoutSetting();
  #wire;
  #connecting;
  #stalled = false;
  #closed = false;
  constructor(owner) {
    this.#owner = owner;
  }
  /** params is an object, or its JSON text. Every failure rejects with a {@link Failure}. */
  async request(op, params = {}) {
    const text = typeof params === "string" ? params : JSON.stringify(params);
    for (let attempt = 1; ; attempt++) {
      try {
        const wire = this.#wire?.open ? this.#wire : await this.#reconnect();
        const signerMs = op === "sign" ? SIGNER_TIMEOUT_MS : 0;
        const undoMs = op === "undo" ? UNDO_TIMEOUT_MS : 0;
        const result = await wire.request(op, text, this.#deadlineFor(text) + signerMs + undoMs);
        this.#stalled = false;
        return result;
      } catch (error) {
        const failure = error instanceof Failure ? error : new Failure(`cannot reach the daemon: ${messageOf(error)}`, "", "lost");
        this.#stalled ||= failure.code === "timeout";
        const retryable = failure.code === "lost" || failure.code === "restart";
        if (!retryable || attempt === ATTEMPTS) throw failure;
      }
    }
  }
  /** Admits content through a short-lived process, for the places where Pi cannot await the socket. */
  relay(content) {
    const input = JSON.stringify({ opening: this.#owner.opening(), content });
    const timeout = this.#deadlineFor(input);
    const options = { input, timeout, cwd: "/", encoding: "utf8", killSignal: "SIGKILL", maxBuffer: 2 ** 28 };
    const { status, signal, stdout, stderr } = spawnSync(requireBinary(), ["relay"], options);
    this.#stalled = signal === "SIGKILL";
    if (this.#stalled) throw timedOut(timeout);
    if (status !== 0) throw failureFromStderr(stderr ?? "", "`picket relay` failed");
    return JSON.parse(stdout);
  }
  #deadlineFor(text) {
    if (this.#stalled) return Math.min(this.#timeoutMs, STALLED_TIMEOUT_MS);
    const base = this.#owner.timeoutMs?.(this.#timeoutMs) ?? this.#timeoutMs;
    return base + Math.floor(text.length / CHARACTERS_PER_EXTRA_MS);
  }
  close() {
    this.#closed = true;
    this.#wire?.close(ended());
  }
  #reconnect() {
    this.#connecting ??= this.#connect().finally(() => {
      this.#connecting = void 0;
    });
    return this.#connecting;
  }
  async #connect() {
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
};
function ended() {
  return new Failure("the session has ended", "start a new one", "ended");
}
function timeoutSetting() {
  const chosen = Number(process.env.PICKET_TIMEOUT_MS);
  return chosen > 0 ? Math.min(chosen, 36e5) : DEFAULT_TIMEOUT_MS;
}

// src/globals.ts
function shared(name, create) {
  const values = globalThis;
  values[Symbol.for(name)] ??= create();
  return values[Symbol.for(name)];
}

// src/snapshot.ts
import { types } from "node:util";
var MAX_DEPTH = 200;
function snapshot(value) {
  containers(value);
  return JSON.stringify(value) ?? "null";
}
function deepFreeze(value) {
  for (const container of containers(value)) Object.freeze(container);
  return value;
}
function isPlainObject(value) {
  if (typeof value !== "object" || value === null || types.isProxy(value)) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}
function containers(root) {
  const found = /* @__PURE__ */ new Set();
  let level = [root];
  for (let depth = 0; level.length > 0; depth++) {
    const next = [];
    for (const value of level) {
      if (isScalar(value) || found.has(value)) continue;
      if (depth >= MAX_DEPTH) throw refusal(`data nested deeper than the limit of ${MAX_DEPTH}`);
      if (types.isProxy(value)) throw refusal("a Proxy");
      const isArray = Array.isArray(value) && Object.getPrototypeOf(value) === Array.prototype;
      if (!isArray && !isPlainObject(value)) throw refusal(kindOf(value));
      found.add(value);
      for (const key of Object.getOwnPropertyNames(value)) {
        const property = Object.getOwnPropertyDescriptor(value, key);
        if (!property || !("value" in property)) throw refusal("an accessor");
        const isLength = isArray && key === "length";
        if (!property.enumerable && !isLength) throw refusal("a hidden property");
        next.push(property.value);
      }
    }
    level = next;
  }
  return found;
}
function isScalar(value) {
  if (value === null || value === void 0) return true;
  return typeof value === "string" || typeof value === "boolean" || Number.isFinite(value);
}
function kindOf(value) {
  if (typeof value !== "object") return typeof value === "number" ? `${value}` : `a ${typeof value}`;
  if (types.isMap(value)) return "a Map";
  if (types.isSet(value)) return "a Set";
  if (types.isDate(value)) return "a Date";
  return types.isAnyArrayBuffer(value) || ArrayBuffer.isView(value) ? "a binary value" : "a class instance";
}
function refusal(what) {
  return new Failure(`its arguments hold ${what}, which cannot be judged or frozen`, "pass plain JSON data", "input");
}

// src/packs/registry.ts
var API_VERSION = 1;
var slot = () => shared("pi-governor/registry", () => ({}));
var pending = () => shared("pi-governor/pending", () => []);
function liveRegistry() {
  return slot().apiVersion === API_VERSION ? slot() : void 0;
}
var HOST_PREFIX = "picket-";
function removeWhere(list, unwanted) {
  const removed = list.filter(unwanted);
  for (const item of removed) list.splice(list.indexOf(item), 1);
  return removed;
}
function replaces(later, earlier) {
  return later.owner === earlier.owner && later.pack.id === earlier.pack.id;
}
function host() {
  if (slot().apiVersion === void 0) Object.assign(slot(), emptyRegistry());
  const registry2 = liveRegistry();
  if (!registry2) {
    throw new Error(`a rule registry of version ${slot().apiVersion} is loaded, and Picket speaks ${API_VERSION}`);
  }
  const id = `${HOST_PREFIX}${Math.random().toString(36).slice(2)}`;
  registry2.hosts.add(id);
  for (const waiting of removeWhere(pending(), (r) => r.apiVersion === API_VERSION)) {
    ignoringErrors(() => registry2.register(waiting));
  }
  return () => {
    const wasHost = registry2.hosts?.delete(id);
    if (!wasHost || registry2.hosts.size > 0) return;
    const { entries } = registry2;
    for (const field of Object.keys(emptyRegistry())) Reflect.deleteProperty(registry2, field);
    for (const { registration } of entries) ignoringErrors(() => registration.revoked());
  };
}
function emptyRegistry() {
  const entries = [];
  const register = (registration) => {
    if (registration.apiVersion !== API_VERSION) throw new Error(`unknown API version ${registration.apiVersion}`);
    const entry = { registration };
    removeWhere(entries, (earlier) => replaces(registration, earlier.registration));
    entries.push(entry);
    registration.accepted(() => removeWhere(entries, (other) => other === entry));
  };
  return { apiVersion: API_VERSION, register, covered: /* @__PURE__ */ new WeakSet(), hosts: /* @__PURE__ */ new Set(), entries };
}
function ignoringErrors(tellPack) {
  try {
    tellPack();
  } catch {
  }
}

// src/packs/rules.ts
function callSynchronously(packFunction, args) {
  const result = packFunction(args);
  if (result instanceof Promise) result.catch(() => {
  });
  return result;
}

// src/packs/packs.ts
var Packs = class {
  #keys = /* @__PURE__ */ new Map();
  get changed() {
    const now = registered();
    const told = [...this.#keys.keys()];
    return now.length !== told.length || now.some((pack, i) => pack !== told[i]);
  }
  /** Takes stock, and returns the wire form. */
  describe() {
    const keyOf = (pack) => this.#keys.get(pack) ?? Math.random().toString(36).slice(2);
    this.#keys = new Map(registered().map((pack) => [pack, keyOf(pack)]));
    return [...this.#keys].map(([{ id, rules, profile }, key]) => ({
      id,
      profile,
      key,
      rules: rules.map((rule) => ({ ...rule, when: rule.when !== void 0, preview: rule.preview !== void 0 }))
    }));
  }
  evaluate({ pack, rule, name, args }) {
    const [owner] = [...this.#keys].find(([, key]) => key === pack) ?? [];
    const packFunction = owner?.rules[rule]?.[name];
    if (!packFunction) throw new Error("the pack is no longer registered");
    const result = callSynchronously(packFunction, deepFreeze(args));
    if (typeof result === "string" || typeof result === "boolean") return result;
    throw new Error(`${name} returned ${result instanceof Promise ? "a promise" : typeof result}`);
  }
};
function registered() {
  return [...new Set(liveRegistry()?.entries.map((entry) => entry.registration.pack))];
}

// src/sandbox/sandbox.ts
import { delimiter as delimiter2, join as join3 } from "node:path";

// src/calls/pages.ts
var FRAME_ROWS = 9;
var FRAME_COLUMNS = 4;
var MIN_ROWS = 3;
var MIN_COLUMNS = 20;
var MARGIN = "  \u2502 ";
function paginate(text, title, options, { rows, columns }) {
  const width = Math.max(MIN_COLUMNS, columns - FRAME_COLUMNS);
  const rowsOf = (lines) => lines.flatMap((line) => wrap(line, width));
  const room = (others) => Math.max(MIN_ROWS, rows - FRAME_ROWS - rowsOf([title]).length - others);
  const lastRoom = room(rowsOf(options).length);
  const left = rowsOf(text.split("\n"));
  if (left.length <= lastRoom) return [text];
  if (left.filter((row) => row !== "").length <= lastRoom) return [text.replaceAll("\n\n", "\n")];
  const pages = [];
  while (left.length > lastRoom) {
    const height = Math.min(room(2), left.length - 1);
    const page = left.splice(0, height);
    pages.push(page.join("\n"));
  }
  return [...pages, left.join("\n")];
}
function lastWord(row) {
  return /(?<=\S )[!-~]{1,12}$/.exec(row)?.[0] ?? "";
}
function wrap(line, width) {
  const rows = [];
  let row = "";
  let used = 0;
  for (const character of line) {
    const cells = character < "\u1100" ? 1 : 2;
    if (used + cells > width) {
      const carried = lastWord(row);
      rows.push(row.slice(0, row.length - carried.length));
      row = MARGIN + carried;
      used = row.length;
    }
    row += character;
    used += cells;
  }
  return [...rows, row];
}

// src/calls/dialog.ts
var GRACE_MS = 2e3;
var TIMER_SLACK_MS = 50;
function withEnding(text, ctx) {
  return ctx.mode === "tui" ? `${text}
No answer is a no.` : text;
}
async function ask(question, ctx, withdrawn) {
  const dismiss = new AbortController();
  const answer = (choice, note) => ({ question: question.id, choice, note });
  const givenUp = Promise.withResolvers();
  const abort = () => givenUp.resolve(answer("abort"));
  const needless = AbortSignal.any([ctx.signal, withdrawn].filter((signal) => signal !== void 0));
  if (needless.aborted) return answer("abort");
  needless.addEventListener("abort", abort);
  const timer = setTimeout(() => givenUp.resolve(answer("timeout")), question.timeoutMs + GRACE_MS);
  const deadline = performance.now() + question.timeoutMs;
  const left = () => ({ timeout: Math.max(1, Math.round(deadline - performance.now())), signal: dismiss.signal });
  const converse = async () => {
    const labels = question.options.map((option) => option.label);
    const pages = ctx.mode === "tui" ? paginate(question.text, question.title, labels, process.stdout) : [question.text];
    const select = (page, options) => ctx.ui.select(withEnding(`${question.title}

${page}`, ctx), options, left());
    const refusal3 = () => answer(left().timeout <= TIMER_SLACK_MS ? "timeout" : "no");
    for (const [i, page] of pages.slice(0, -1).entries()) {
      const readOn = `Read on (page ${i + 1} of ${pages.length})`;
      const picked = await select(page, [readOn, "No"]);
      if (picked !== readOn) return refusal3();
    }
    while (!dismiss.signal.aborted && left().timeout > 1) {
      const picked = await select(pages.at(-1), labels);
      const option = question.options.find(({ label }) => label === picked);
      if (!option) return refusal3();
      if (option.withNote) return answer(option.choice, await ctx.ui.input("A word to the model", "", left()));
      if (!option.confirm) return answer(option.choice);
      const confirmed = await ctx.ui.confirm(option.label, withEnding(option.confirm, ctx), left());
      if (confirmed === true) return answer(option.choice);
    }
    return answer("timeout");
  };
  try {
    return await Promise.race([givenUp.promise, converse().catch(() => answer("error"))]);
  } finally {
    clearTimeout(timer);
    needless.removeEventListener("abort", abort);
    dismiss.abort();
  }
}

// src/sandbox/questions.ts
var Questions = class {
  #session;
  #call;
  /** What the person has approved for this command. */
  #approved;
  /** A refusal holds for the command's later questions, or a loop would ask without end. */
  #refusal;
  /** How many dialogs its connections have opened. */
  #asked = 0;
  constructor(session, call, approved = []) {
    this.#session = session;
    this.#call = call;
    this.#approved = new Set(approved);
  }
  /** Never throws: whatever goes wrong, the verdict is a refusal with the cause and the repair. */
  async judge(waiting) {
    try {
      const { outcome, reason, reach } = await this.#session.dialogs.settle(
        (answer) => this.#decide(waiting.subject, answer),
        (question) => this.#ask(waiting, question)
      );
      return { allowed: outcome === "run", reason, reach };
    } catch (error) {
      const failure = "handoff" in waiting.subject ? "hand-off, so it did not run" : "connection, so it was refused";
      return { allowed: false, reason: `Picket could not judge this ${failure}: ${explain(error)}` };
    }
  }
  /** Never throws, since the command's note says the same as the journal would. */
  async recordFailure(failure) {
    const { call, input } = this.#call;
    const { command } = input;
    await this.#session.request("failed", { call, command, failure }).catch(() => {
    });
  }
  async #decide(subject, answer) {
    const { call, input } = this.#call;
    const params = { call, ...subject, approved: [...this.#approved], canAsk: this.#session.ctx.hasUI, answer };
    const { command } = input;
    const decision = await ("handoff" in subject ? this.#session.request("handoff", params) : this.#session.request("connect", { ...params, command, asked: this.#asked }));
    for (const approval of decision.approved ?? []) this.#approved.add(approval);
    return decision;
  }
  async #ask({ subject, withdrawn, withoutTimeout }, question) {
    if (this.#refusal) return this.#refusal;
    const answer = await withoutTimeout(ask(question, this.#session.ctx, withdrawn));
    if ("connection" in subject) this.#asked++;
    if (answer.choice === "no" || answer.choice === "timeout") this.#refusal = answer;
    return answer;
  }
};

// src/sandbox/supervisor.ts
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

// src/sandbox/countdown.ts
var Countdown = class {
  #expire;
  #leftMs;
  #startedAt = 0;
  #timer;
  /** Without seconds, it never expires. */
  constructor(seconds, expire) {
    this.#expire = expire;
    this.#leftMs = seconds === void 0 ? void 0 : seconds * 1e3;
    this.#resume();
  }
  /** Dialogs come one at a time, so pauses do not overlap. */
  async pauseFor(waited) {
    clearTimeout(this.#timer);
    if (this.#leftMs !== void 0) this.#leftMs -= performance.now() - this.#startedAt;
    try {
      return await waited;
    } finally {
      this.#resume();
    }
  }
  cancel() {
    clearTimeout(this.#timer);
    this.#leftMs = void 0;
  }
  #resume() {
    if (this.#leftMs === void 0) return;
    this.#startedAt = performance.now();
    this.#timer = setTimeout(this.#expire, Math.max(0, this.#leftMs));
  }
};

// src/sandbox/supervisor.ts
var MAX_TIMEOUT_SECONDS = 2147483647e-3;
var MAX_STDERR = 2e3;
var MAX_REMEMBERED = 1024;
var Supervisor = class {
  backend;
  #child;
  #listeners = /* @__PURE__ */ new Map();
  #commands = /* @__PURE__ */ new Map();
  #questions = /* @__PURE__ */ new Map();
  #lastId = 0;
  #stderr = "";
  #ended = false;
  constructor(backend) {
    this.backend = backend;
    const options = { cwd: "/", detached: true, env: { TMPDIR: process.env.TMPDIR } };
    this.#child = spawn(requireBinary(), ["keeper", backend], options);
    this.#child.stdin.on("error", () => {
    });
    this.#child.stderr.on("data", (text) => {
      this.#stderr = `${this.#stderr}${text}`.slice(0, MAX_STDERR);
    });
    createInterface(this.#child.stdout).on("line", (line) => this.#receive(line));
    this.#child.on("error", (error) => this.#end(messageOf(error)));
    this.#child.on("close", (code, signal) => this.#end(this.#stderr.trim() || `it ended (${signal ?? code})`));
  }
  get ended() {
    return this.#ended;
  }
  /** Fails as Pi's own shell does, whose messages Pi's bash tool reads. */
  async run(run, questions, { onData, signal, timeout }) {
    if (timeout !== void 0 && !(timeout > 0 && timeout <= MAX_TIMEOUT_SECONDS)) {
      throw new Error(`Invalid timeout: must be more than 0 and at most ${MAX_TIMEOUT_SECONDS} seconds`);
    }
    if (signal?.aborted) throw new Error("aborted");
    const id = ++this.#lastId;
    const last = Promise.withResolvers();
    this.#listeners.set(id, (event) => {
      if (event.data) onData(Buffer.from(event.data, "base64"));
      else last.resolve(event);
    });
    this.#keepPiAlive(true);
    let timedOut2 = false;
    const kill = () => this.#send({ id });
    const expire = () => {
      timedOut2 = true;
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
    if (note) onData(Buffer.from(`
${note}
`));
    if (failure) await questions.recordFailure(failure);
    if (signal?.aborted) throw new Error("aborted");
    if (timedOut2) throw new Error(`timeout:${timeout}`);
    if (exit === void 0) throw new Error(whyNotStarted(error));
    return { exitCode: exit };
  }
  close() {
    this.#ended = true;
    this.#child.stdin.end();
    for (const question of this.#questions.values()) question.abort();
  }
  #send(request) {
    this.#child.stdin.write(`${JSON.stringify(request)}
`);
  }
  #receive(line) {
    try {
      const event = JSON.parse(line);
      if (event.question === void 0) this.#listeners.get(event.id)?.(event);
      else if (event.handoff) void this.#judge(event.id, event.question, { handoff: event.handoff });
      else if (event.connection) void this.#judge(event.id, event.question, { connection: event.connection });
      else this.#questions.get(event.question)?.abort();
    } catch (error) {
      this.#end(messageOf(error));
    }
  }
  async #judge(id, question, subject) {
    const command = this.#commands.get(id);
    const withdrawal = new AbortController();
    this.#questions.set(question, withdrawal);
    const verdict = await command?.questions.judge({
      subject,
      withdrawn: withdrawal.signal,
      withoutTimeout: (waited) => command.countdown.pauseFor(waited)
    });
    this.#questions.delete(question);
    this.#send({ id, verdict: { question, reason: "its command is too old", ...verdict } });
  }
  #end(error) {
    this.close();
    for (const [id, listener] of this.#listeners) listener({ id, error });
  }
  /** An idle supervisor must not keep Pi from exiting. */
  #keepPiAlive(hold) {
    const { stdin, stdout, stderr } = this.#child;
    const pipes = [stdin, stdout, stderr];
    for (const handle of [this.#child, ...pipes]) {
      if (hold) handle.ref();
      else handle.unref();
    }
  }
};
function whyNotStarted(error = "") {
  if (error.includes("argument list too long")) {
    return "This command did not run: it is too long for the system to start. Write large text with the write tool.";
  }
  return `Picket's sandbox failed: ${error}. Tell the user to run \`picket doctor\`.`;
}

// src/sandbox/sandbox.ts
var Sandbox = class {
  #session;
  #agentDir;
  /** By the very arguments that were judged, since a model can give two calls one id. */
  #placed = /* @__PURE__ */ new WeakMap();
  #supervisor;
  constructor(session, agentDir) {
    this.#session = session;
    this.#agentDir = agentDir;
  }
  released(input, { confinement, approved }) {
    this.#placed.set(input, { confinement, approved });
  }
  /** Throws if the command may not run at all. */
  async operations(usual, command) {
    const { shell } = command;
    const placed = this.#placed.get(command.call.input) ?? await this.#place(command);
    const { confinement, approved, refusal: refusal3 } = placed;
    if (refusal3) throw new Error(`Picket: ${refusal3}`);
    if (!confinement || !shell) return usual;
    return {
      exec: (text, cwd, { env = this.#environment(), ...options }) => {
        const { shell: program, args } = shell();
        if (this.#supervisor?.backend !== confinement.backend || this.#supervisor.ended) {
          this.#supervisor?.close();
          this.#supervisor = new Supervisor(confinement.backend);
        }
        return this.#supervisor.run(
          { argv: [program, ...args, text], cwd, env, profile: confinement.profile },
          new Questions(this.#session, command.call, approved),
          options
        );
      }
    };
  }
  close() {
    this.#supervisor?.close();
  }
  async #place({ typed, shell }) {
    const obstacle = shell ? void 0 : "another extension runs the commands that are typed with !";
    try {
      const placed = await this.#session.request("place", { typed, obstacle });
      return placed ?? {};
    } catch (error) {
      return { refusal: `the command did not run: ${explain(error)}` };
    }
  }
  /** What Pi gives a typed command. */
  #environment() {
    const tools = join3(this.#agentDir, "bin");
    const path = process.env.PATH?.split(delimiter2) ?? [];
    return { ...process.env, PATH: (path.includes(tools) ? path : [tools, ...path]).join(delimiter2) };
  }
};

// src/session/appa.ts
import { existsSync } from "node:fs";
import { join as join4 } from "node:path";

// src/session/head.ts
import { closeSync as closeSync2, openSync as openSync2, readSync, statSync } from "node:fs";
var HEAD_BYTES = 64 << 10;
function head(path) {
  if (!statSync(path).isFile()) throw new Error(`${path} is not a file`);
  const descriptor = openSync2(path, "r");
  try {
    const buffer = Buffer.alloc(HEAD_BYTES);
    return buffer.toString("utf8", 0, readSync(descriptor, buffer));
  } finally {
    closeSync2(descriptor);
  }
}

// src/session/appa.ts
var DEFAULT_APPA_TIMEOUT_MS = 15e3;
function appaMarker(cwd) {
  const path = join4(cwd, ".pi", "openappa");
  try {
    return existsSync(path) ? head(path) : void 0;
  } catch {
    return "";
  }
}
function appaTimeoutMs(usual) {
  const chosen = Number(process.env.APPA_HOOK_TIMEOUT_MS);
  if (chosen > 0) return Math.min(chosen, 36e5);
  return process.env.PICKET_TIMEOUT_MS ? usual : DEFAULT_APPA_TIMEOUT_MS;
}

// src/session/host.ts
var TESTED_VERSIONS = ["1.4.0", "1.11.0"];

// src/session/lineage.ts
import { basename } from "node:path";
var forking = () => shared("picket/forking", () => ({}));
function watchForks(pi7) {
  pi7.on("session_before_fork", (_event, ctx) => {
    forking().from = ctx.sessionManager.getSessionId();
  });
  pi7.on("session_before_switch", () => {
    forking().from = void 0;
  });
}
function forkOf(ctx) {
  const inMemory = forking().from;
  forking().from = void 0;
  const file = ctx.sessionManager.getHeader()?.parentSession;
  if (!file) return inMemory;
  try {
    return String(JSON.parse(head(file).split("\n", 1)[0] ?? "").id);
  } catch {
    return inMemory ?? basename(file, ".jsonl").split("_").at(-1);
  }
}

// src/session/subagents.ts
import { mkdirSync, realpathSync, renameSync, writeFileSync } from "node:fs";
import { join as join5 } from "node:path";
var PARENT_CHANNEL = "picket:parent";
var ID = "picket";
var registry = () => shared("pi-subagents.required-child-extensions.v1", () => ({
  version: 1,
  bySession: /* @__PURE__ */ new Map()
}));
var Subagents = class {
  /** The session that started this one, if this is a child. */
  parent;
  #host;
  #session;
  #state = "not yet known";
  #registered = false;
  #wanted = false;
  constructor(host2, session) {
    this.#host = host2;
    this.#session = session;
    const question = {};
    host2.pi.events.emit(PARENT_CHANNEL, question);
    this.parent = question.parent;
  }
  get state() {
    this.refresh();
    return this.#state;
  }
  get failed() {
    return this.#state.startsWith("registration failed");
  }
  register() {
    this.#wanted = true;
    this.refresh();
  }
  /** Tries again if need be, since pi-subagents may register its tool late. */
  refresh() {
    if (!this.#wanted || this.#registered) return;
    const { pi: pi7 } = this.#host;
    const found = [...pi7.getAllTools(), ...pi7.getCommands()].some(({ name }) => /^subagents?$/.test(name));
    try {
      if (found) this.#require([{ id: ID, path: this.#writeEntry(), requireForAllRunners: true }]);
      this.#registered = found;
      this.#state = found ? "registered" : "pi-subagents not found";
    } catch (error) {
      this.#state = `registration failed (${messageOf(error)})`;
    }
  }
  unregister() {
    if (this.#registered) this.#require([]);
    this.#wanted = false;
    this.#registered = false;
    this.#state = "not yet known";
  }
  /** Keeps what another guard requires for the same session. */
  #require(own) {
    const { version, bySession } = registry();
    if (version !== 1) throw new Error(`its registry has version ${version}`);
    const all = [...own, ...(bySession.get(this.#session) ?? []).filter(({ id }) => id !== ID)];
    if (all.length > 0) bySession.set(this.#session, Object.freeze(all));
    else bySession.delete(this.#session);
  }
  /** A path is all that reaches a background child, so the file at that path names the parent. */
  #writeEntry() {
    const dir = join5(stateDir(), "subagents");
    const path = join5(dir, `${Buffer.from(this.#session).toString("base64url").slice(0, 200)}.ts`);
    const source = `import picket from ${JSON.stringify(this.#host.entry)};
export default function (pi) {
  pi.events.on("${PARENT_CHANNEL}", (question) => { question.parent = ${JSON.stringify(this.#session)}; });
  return picket(pi);
}
`;
    mkdirSync(dir, { recursive: true, mode: 448 });
    writeFileSync(`${path}.${process.pid}`, source, { mode: 384 });
    renameSync(`${path}.${process.pid}`, path);
    return realpathSync(path);
  }
};

// src/session/session.ts
var written = shared("picket/written", () => /* @__PURE__ */ new Map());
var Session = class {
  id;
  host;
  subagents;
  sandbox;
  dialogs = new Dialogs();
  ctx;
  appa;
  #packs = new Packs();
  #connection;
  #warned = /* @__PURE__ */ new Set();
  #sessionManager;
  #brief = { footer: "starting" };
  #failure;
  #wasHalted = false;
  #packsStale = false;
  #toldObstacle;
  #on = true;
  #closed = false;
  constructor(host2, ctx) {
    this.id = ctx.sessionManager.getSessionId();
    this.host = host2;
    this.ctx = ctx;
    this.#sessionManager = ctx.sessionManager;
    this.subagents = new Subagents(host2, this.id);
    this.sandbox = new Sandbox(this, host2.agentDir);
    this.appa = { marker: appaMarker(ctx.cwd), off: false };
    const opening = {
      agent: "pi",
      version: host2.version,
      session: this.id,
      parent: this.subagents.parent,
      forkOf: forkOf(ctx),
      appa: this.appa,
      cwd: ctx.cwd,
      piAgent: host2.agentDir
    };
    this.#connection = new Connection({
      opening: () => ({
        ...opening,
        env: process.env,
        packs: this.#packs.describe(),
        written: written.get(this.id),
        shell: this.#shell()
      }),
      timeoutMs: (usual) => this.gated ? appaTimeoutMs(usual) : usual,
      evaluate: (packFunction) => this.#packs.evaluate(packFunction),
      brief: (brief) => this.#takeBrief(brief)
    });
    this.#cover(true);
    if (!this.tested) this.warnOnce(`${this.versionNote}. \`picket doctor\` checks that the guard fires.`);
    if (host2.notCovered.length > 0) this.warnOnce(`not covered in this Pi: ${host2.notCovered.join("; ")}.`);
    this.request("ping").catch(() => {
    });
  }
  get on() {
    return this.#on;
  }
  /** Whether an appa.toml applies, as of the daemon's latest answer. */
  get gated() {
    return this.#brief.appa === true;
  }
  get tested() {
    return TESTED_VERSIONS.includes(this.host.version);
  }
  get versionNote() {
    const state4 = this.tested ? "tested" : `untested (Picket is tested on ${TESTED_VERSIONS.join(" and ")})`;
    return `Pi ${this.host.version} is ${state4}`;
  }
  /** Asks the daemon, once it knows the packs as they stand. The person is told of a failure. */
  async request(op, params) {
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
      const result = await this.#connection.request(op, params);
      this.#setFailure(void 0);
      return result;
    } catch (error) {
      if (!(error instanceof Failure && error.code === "limit")) this.#setFailure(explain(error));
      throw error;
    }
  }
  /** Why no model request may be sent, as of the daemon's latest answer. If there is a cause, it asks again. */
  async halt() {
    if (!this.#brief.halt) return void 0;
    await this.request("admit", { route: "request", texts: [] }).catch(() => {
    });
    return this.#brief.halt && `${this.#brief.halt}, or switch Picket off with /picket off.`;
  }
  /** True once after each halt: what was admitted during it has not met the user's detectors. */
  takeResumption() {
    const resumed = this.#wasHalted && !this.#brief.halt;
    if (resumed) this.#wasHalted = false;
    return resumed;
  }
  /** Blocks Pi until the daemon has answered. */
  admitNow(content) {
    try {
      return this.#connection.relay(content);
    } catch (error) {
      this.#setFailure(explain(error));
      throw error;
    }
  }
  /** Takes effect at once, whether or not the daemon can record it. Resolves to whether it did. */
  async switchTo(on2) {
    this.#on = on2;
    this.#cover(on2);
    return this.request("switch", { on: on2 }).then(
      () => true,
      () => false
    );
  }
  /** Pi's list changes as MCP servers connect, so it is read anew for each call. */
  tool(name) {
    const info = this.host.pi.getAllTools().find((tool) => tool.name === name);
    return info ? describeTool(info) : { name, unlisted: true };
  }
  tools() {
    return this.host.pi.getAllTools().map(describeTool);
  }
  tell(text, level = "info") {
    if (this.#closed) return;
    if (this.ctx.hasUI) this.ctx.ui.notify(text, level);
    else process.stderr.write(`${text}
`);
  }
  warnOnce(text) {
    if (!this.#warned.has(text)) this.tell(`Picket: ${text}`, "warning");
    this.#warned.add(text);
  }
  close() {
    this.#closed = true;
    this.#cover(false);
    this.sandbox.close();
    this.#connection.close();
  }
  #takeBrief(brief) {
    const { warnings = [], notices = [] } = brief;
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
  #cover(covered) {
    if (covered) {
      liveRegistry()?.covered.add(this.#sessionManager);
      this.subagents.register();
    } else {
      liveRegistry()?.covered.delete(this.#sessionManager);
      this.subagents.unregister();
    }
    this.#showFooter();
  }
  #setFailure(failure) {
    if (failure === this.#failure) return;
    this.#failure = failure;
    if (failure && this.#on) this.tell(`Picket is blocking everything: ${failure}`, "error");
    this.#showFooter();
  }
  #showFooter() {
    if (this.#closed) return;
    const caveat = this.tested ? "" : " (untested Pi)";
    this.ctx.ui.setStatus("picket", `picket: ${this.#footerState()}${caveat}`);
  }
  #footerState() {
    if (!this.#on) return "OFF";
    return this.#failure ? "no answer, blocking" : this.#brief.footer;
  }
};
function describeTool({ name, namespace, annotations, sourceInfo }) {
  return {
    name,
    namespace: namespace?.name,
    readOnly: annotations?.readOnlyHint === true,
    overridden: sourceInfo.path !== `builtin:${name}`
  };
}

// src/admission/reasoning.ts
var FIELD_NAME = /^reasoning(_content|_text)?$/;
var WANTS_REASONING = /kimi|moonshot|deepseek/i;
var NOT_PROSE = /^(type|id|format|status|field|data|signature|encrypted_content|reasoning_opaque)$/;
var isThinking = (block) => block?.type === "thinking";
var namesOf = ({ provider, model }) => `${provider} ${model}`;
var isJSON = (signature) => signature.startsWith("{") || signature.startsWith("[");
function isReply(message) {
  return message?.role === "assistant" && Array.isArray(message.content);
}
function admitReasoning(before, after, admit) {
  const last = before.content.findLastIndex(isThinking);
  if (last < 0) return after;
  const content = after.content.map(
    (block, i) => isThinking(block) ? admitBlock(before, block, block !== before.content[i], admit) : block
  );
  if (content.every((block, i) => i > last || block === before.content[i])) return after;
  return { ...after, content: isBound(before) ? content.map(unsigned) : content };
}
function afterEdits(before, after) {
  const first = after.findIndex((message, i) => message !== before[i]);
  return after.map((message, i) => {
    const spoilt = i > first && isReply(message) && isBound(message);
    return spoilt ? { ...message, content: message.content.map(unsigned) } : message;
  });
}
function isBound(reply) {
  if (/claude/i.test(reply.model ?? "")) return true;
  if (reply.api?.startsWith("google-") || WANTS_REASONING.test(namesOf(reply))) return false;
  return reply.content.some(({ thinkingSignature: signature }) => {
    if (!signature || FIELD_NAME.test(signature)) return false;
    return !isJSON(signature) || signature.includes('"anthropic-claude-');
  });
}
function unsigned(block) {
  const { thinkingSignature, redacted, ...rest } = block;
  if (thinkingSignature === void 0 || FIELD_NAME.test(thinkingSignature)) return block;
  return redacted ? { ...rest, thinking: "" } : rest;
}
function admitBlock(reply, block, edited, admit) {
  const signature = block.thinkingSignature;
  if (typeof signature !== "string") return block;
  if (!isJSON(signature)) {
    const stillValid = reply.api === "google-interactions" || WANTS_REASONING.test(namesOf(reply));
    return edited && !stillValid ? unsigned(block) : block;
  }
  let stored;
  let clean = true;
  try {
    stored = JSON.parse(signature, (key, value) => {
      if (typeof value !== "string" || value === "" || NOT_PROSE.test(key)) return value;
      const admitted = admit(value);
      clean &&= admitted === value;
      return admitted;
    });
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    const untouched = admit(signature) === signature && !edited;
    return untouched ? block : unsigned(block);
  }
  if (clean && !edited) return block;
  const whole = edited ? block.thinking : void 0;
  const kept = Array.isArray(stored) ? editedDetails(stored, whole) : editedItem(stored, whole);
  return kept ? { ...block, thinkingSignature: JSON.stringify(kept) } : unsigned(block);
}
function editedItem(item, text) {
  if (item.signature) return void 0;
  if (text === void 0) return item;
  const holdsText = (parts) => Array.isArray(parts) && parts.length > 0;
  const edited = { ...item };
  if (holdsText(item.summary)) edited.summary = [{ type: "summary_text", text }];
  if (holdsText(item.content)) edited.content = [{ type: "reasoning_text", text }];
  return edited;
}
function editedDetails(details, text) {
  const withoutSigned = details.filter((detail) => !detail?.signature);
  const isEncrypted = (detail) => detail?.type === "reasoning.encrypted";
  const firstReadable = withoutSigned.find((detail) => !isEncrypted(detail));
  const kept = withoutSigned.flatMap((detail) => {
    if (text === void 0 || isEncrypted(detail)) return [detail];
    if (detail !== firstReadable) return [];
    return [{ ...detail, [detail?.type === "reasoning.summary" ? "summary" : "text"]: text }];
  });
  return kept.length > 0 ? kept : void 0;
}

// src/admission/walk.ts
var MAX_DEPTH2 = 200;
var STRUCTURE = new Set(
  `type role id parentId targetId fromId firstKeptEntryId toolCallId parentToolCallId timestamp api provider model
   modelId responseId responseModel stopReason rawStopReason status mimeType thinkingLevel providerThinkingLevel
   textSignature thinkingSignature thoughtSignature`.split(/\s+/)
);
var DATA = /* @__PURE__ */ new Set(["arguments", "args", "details", "data", "structuredContent", "parameters", "sections"]);
var PLAIN_NAME = /^[A-Za-z_$]{0,24}$/;
var IMAGE_REFUSED = "[Picket withheld an image: the policy refuses images, which it cannot scan.]";
function rebuild(value, visitor, inData = false) {
  return walk(value, "", inData, 0, visitor);
}
function mapStrings(value, text) {
  return rebuild(value, { text, image: () => true }, true);
}
function stringsOf(value) {
  const found = [];
  mapStrings(value, (text) => {
    found.push(text);
    return text;
  });
  return found;
}
function walk(value, key, inData, depth, visitor) {
  if (typeof value === "string") return value && visitor.text(value, inData ? key : "");
  if (typeof value !== "object" || value === null) return value;
  if (depth > MAX_DEPTH2) throw new Failure(`it is nested deeper than the limit of ${MAX_DEPTH2}`, "flatten it", "limit");
  if (Array.isArray(value)) {
    let list = value;
    for (let i = 0; i < value.length; i++) {
      const element = walk(value[i], key, inData, depth + 1, visitor);
      if (Object.is(element, value[i])) continue;
      if (list === value) list = [...value];
      list[i] = element;
    }
    return list;
  }
  const record = value;
  if (typeof record.toJSON === "function") {
    const json = record.toJSON();
    const rebuilt2 = walk(json, key, inData, depth + 1, visitor);
    return rebuilt2 === json ? value : rebuilt2;
  }
  if (isImage(record)) return visitor.image() ? value : { type: "text", text: IMAGE_REFUSED };
  let changed;
  const names = Object.keys(record);
  for (let i = 0; i < names.length; i++) {
    const name = names[i];
    const child = record[name];
    if (!inData && typeof child === "string" && STRUCTURE.has(name)) continue;
    const opensData = !inData && DATA.has(name);
    const given = opensData && visitor.data ? visitor.data(child) : child;
    const nameIsText = inData && !PLAIN_NAME.test(name);
    const newName = nameIsText ? visitor.text(name, "") : name;
    const newChild = walk(given, opensData ? "" : name, inData || opensData, depth + 1, visitor);
    if (newName === name && Object.is(newChild, child)) continue;
    changed ??= names.map((each) => [each, record[each]]);
    changed[i] = [newName, newChild];
  }
  const rebuilt = changed ? Object.fromEntries(changed) : record;
  if (inData) return rebuilt;
  if (Array.isArray(record.messages) && rebuilt.messages !== record.messages) {
    return { ...rebuilt, messages: afterEdits(record.messages, rebuilt.messages) };
  }
  if (!hasBlocks(record) || !hasBlocks(rebuilt)) return rebuilt;
  return admitReasoning(record, rebuilt, (text) => visitor.text(text, ""));
}
function hasBlocks(record) {
  return Array.isArray(record.content);
}
function isImage({ type, data }) {
  return type === "image" && typeof data === "string" && /^[A-Za-z0-9+/]{44}/.test(data);
}
function overwrite(target, source) {
  if (target === source) return;
  for (const key of Object.keys(target)) if (!(key in source)) Reflect.deleteProperty(target, key);
  Object.assign(target, source);
}

// src/admission/admitter.ts
var BATCH_CHARACTERS = 4e6;
var MAX_REMEMBERED_CHARACTERS = 2e8;
var idOf = (text, key) => key ? `${key}\0${text}` : text;
var Admitter = class {
  hold = false;
  #session;
  #remembered = /* @__PURE__ */ new Map();
  #size = 0;
  #refuseImages;
  constructor(session) {
    this.#session = session;
  }
  /** Never rejects. */
  async admit(value, options) {
    const answers = /* @__PURE__ */ new Map();
    try {
      const batches = this.#batchesToScan(value, options);
      if (!batches) return { value };
      for (const texts of batches) {
        const admitted = await this.ask(texts, options);
        this.#take(texts, admitted, answers);
      }
      return this.#apply(value, options, answers);
    } catch (error) {
      return this.#withhold(value, options, error);
    }
  }
  /** For where Pi cannot wait. It costs a process unless every string is remembered. Never throws. */
  admitNow(value, options) {
    const answers = /* @__PURE__ */ new Map();
    try {
      const batches = this.#batchesToScan(value, options);
      if (!batches) return { value };
      for (const texts of batches) {
        const admission = this.#session.admitNow(contentOf(texts, options));
        this.#take(texts, this.#note(admission, texts), answers);
      }
      return this.#apply(value, options, answers);
    } catch (error) {
      return this.#withhold(value, options, error);
    }
  }
  /** Applies only what is remembered. The result is not admitted. */
  recall(value, data = false) {
    const text = (text2, key) => this.#remembered.get(idOf(text2, key))?.text ?? text2;
    return rebuild(value, { text, image: () => true }, data);
  }
  forget() {
    this.#remembered.clear();
    this.#size = 0;
  }
  async ask(texts, options) {
    const admission = await this.#session.request("admit", contentOf(texts, options));
    return this.#note(admission, texts);
  }
  #note(admission, asked) {
    if (admission.texts.length !== asked.length) throw new Failure("the daemon's answer is incomplete", "");
    this.hold = admission.hold === true;
    this.#refuseImages = admission.refuseImages === true;
    if (admission.written) written.set(this.#session.id, admission.written);
    return admission.texts;
  }
  /** What must be asked, in batches. Undefined if all of it is known to pass, as a history mostly is. */
  #batchesToScan(value, { fresh, data }) {
    if (this.#size > MAX_REMEMBERED_CHARACTERS) this.forget();
    const batches = [];
    const seen = /* @__PURE__ */ new Set();
    let room = 0;
    let passes = true;
    const text = (text2, key) => {
      const id = idOf(text2, key);
      const known = fresh ? void 0 : this.#remembered.get(id);
      const knownClean = known !== void 0 && known.text === void 0 && !known.withheld;
      if (!knownClean) passes = false;
      if (known || seen.has(id)) return text2;
      seen.add(id);
      if (room < text2.length) {
        batches.push([]);
        room = BATCH_CHARACTERS;
      }
      room -= text2.length;
      batches.at(-1)?.push({ key, text: text2 });
      return text2;
    };
    const image = () => {
      passes = false;
      const mustAsk = fresh || this.#refuseImages === void 0;
      if (mustAsk && batches.length === 0) batches.push([]);
      return true;
    };
    rebuild(value, { text, image }, data);
    return passes ? void 0 : batches;
  }
  #take(texts, admitted, answers) {
    for (const [i, { text, key = "" }] of texts.entries()) answers.set(idOf(text, key), admitted[i]);
  }
  #apply(value, { data, transient }, answers) {
    let withheld;
    const text = (text2, key) => {
      const id = idOf(text2, key);
      const admitted = answers.get(id) ?? this.#remembered.get(id);
      if (!admitted) throw new Failure("it changed while it was being scanned", "try again", "input");
      if (!transient && answers.has(id)) this.#remember(id, admitted);
      if (!transient && admitted.text !== void 0) this.#remember(idOf(admitted.text, key), {});
      withheld ??= admitted.withheld;
      return admitted.text ?? text2;
    };
    const rebuilt = rebuild(value, { text, image: () => this.#refuseImages === false }, data);
    if (withheld) this.exempt(withheld);
    return { value: rebuilt, withheld };
  }
  #remember(id, admitted) {
    if (!this.#remembered.has(id)) this.#size += id.length;
    this.#remembered.set(id, admitted);
  }
  /** Keeps the shape, and of the content only what is known to pass. */
  #withhold(value, { data }, error) {
    const withheld = this.noticeOf(error);
    const text = (text2, key) => {
      const admitted = this.#remembered.get(idOf(text2, key));
      return admitted && !admitted.withheld ? admitted.text ?? text2 : withheld;
    };
    const emptied = (part) => typeof part === "object" && part !== null ? {} : part;
    const visitor = { text, image: () => false, data: emptied };
    try {
      return { value: rebuild(data ? emptied(value) : value, visitor, data), withheld, failed: true };
    } catch {
      return { value: emptied(value), withheld, failed: true };
    }
  }
  noticeOf(error) {
    const cause = isBadInput(error) ? `${error.message}.` : explain(error);
    return this.exempt(`[Picket withheld this, since it could not be checked: ${cause}]`);
  }
  /** Lets Picket's own words through, since they are most needed when the daemon cannot be asked. */
  exempt(text) {
    this.#remember(text, {});
    return text;
  }
};
function contentOf(texts, { route, call, whole, about }) {
  return { route, texts, call, whole, about };
}

// src/admission/halts.ts
var Halts = class {
  #session;
  #readmit;
  constructor(session, readmit) {
    this.#session = session;
    this.#readmit = readmit;
  }
  /** To follow an admission, which brings the daemon's word. After a halt, the history is admitted afresh. */
  async check() {
    const cause = await this.#session.halt();
    if (cause) return { cause };
    const resumed = this.#session.takeResumption();
    if (!resumed) return {};
    await this.#readmit();
    return { readmitted: true };
  }
  /** Drops a prompt during a halt, since the session file would keep what the user's detectors would have found. */
  async admitInput(event, admit) {
    const result = await admit();
    if (result.action === "handled") return result;
    const { cause, readmitted } = await this.check();
    if (readmitted) return admit();
    if (!cause) return result;
    const { ctx, subagents } = this.#session;
    if (subagents.parent) return result;
    this.#session.tell(`The prompt was not sent. Picket: ${cause}`, "error");
    if (!ctx.hasUI && event.source !== "extension") process.exitCode = 1;
    return { action: "handled" };
  }
};

// src/admission/mend.ts
var isBare = (block) => isThinking(block) && block.thinkingSignature === void 0;
function isPartlySigned({ content }) {
  return content.some(isBare) && content.some((block) => block.thinkingSignature);
}
function mend(messages) {
  const replies = messages.filter(isReply);
  const newIds = /* @__PURE__ */ new Map();
  let changed = false;
  for (const reply of replies.filter(({ content }) => content.some(isBare))) {
    const before = reply.content;
    if (reply.api?.endsWith("-responses")) reply.content = before.map((block) => unpaired(block, newIds));
    if (reply.api === "openai-completions") reply.content = withFieldName(reply, replies);
    changed ||= reply.content.some((block, i) => block !== before[i]);
  }
  for (const message of messages) {
    const id = newIds.get(message.toolCallId ?? "");
    if (id) message.toolCallId = id;
  }
  return changed;
}
function unpaired(block, newIds) {
  if (block.type === "toolCall" && block.id?.includes("|")) {
    const id = block.id.slice(0, block.id.indexOf("|"));
    newIds.set(block.id, id);
    return { ...block, id };
  }
  const { textSignature, ...rest } = block;
  return textSignature === void 0 ? unsigned(block) : rest;
}
function withFieldName(reply, replies) {
  const sameModel = replies.filter((other) => namesOf(other) === namesOf(reply));
  const signatures = sameModel.flatMap(({ content }) => content.map((block) => block.thinkingSignature ?? ""));
  const usual = WANTS_REASONING.test(namesOf(reply)) ? "reasoning_content" : void 0;
  const thinkingSignature = signatures.find((signature) => FIELD_NAME.test(signature)) ?? usual;
  if (!thinkingSignature) return reply.content;
  return reply.content.map((block) => isBare(block) ? { ...block, thinkingSignature } : block);
}

// src/admission/results.ts
import { lstat, readFile, rm, writeFile } from "node:fs/promises";

// src/spill.ts
import { tmpdir } from "node:os";
import { basename as basename2, dirname } from "node:path";
function spillFile(details, otherwise) {
  const path = details?.fullOutputPath ?? otherwise;
  if (typeof path !== "string") return void 0;
  const writtenByPi = dirname(path) === tmpdir() && basename2(path).startsWith("pi-");
  return writtenByPi ? path : void 0;
}

// src/admission/results.ts
var MAX_SPILL_BYTES = 64 * 1024 * 1024;
var noticeResult = (notice) => ({ content: [{ type: "text", text: notice }], details: {} });
var Results = class {
  #admitter;
  #shell;
  #events = Promise.resolve();
  constructor(admitter, shell) {
    this.#admitter = admitter;
    this.#shell = shell;
  }
  async admit(call, result) {
    const streamed = this.#shell.admits(call.call);
    const spill = spillOf(result);
    const whole = spill && !streamed ? await this.#cleanSpill(spill, call) : void 0;
    const outcome = await this.#admitter.admit(result, { route: "result", fresh: true, call, whole: whole?.text });
    const withheld = this.#shell.finish(call.call) ?? whole?.withheld ?? outcome.withheld;
    if (!withheld) return outcome.value;
    if (spill) await rm(spill, { force: true });
    const notice = this.#admitter.exempt(`The ${call.tool.name} call ran. ${withheld}`);
    return { ...noticeResult(notice), isError: result.isError === true };
  }
  /** Admits a tool_execution event in place. Pi does not wait between updates, so they are kept in order here. */
  admitEvent(event) {
    this.#events = this.#events.then(() => this.#admitEvent(event));
    return this.#events;
  }
  async #admitEvent(event) {
    const { partialResult, ...rest } = event;
    const about = { call: event.toolCallId, tool: { name: event.toolName }, input: event.args };
    const admitted = await this.#admitter.admit(rest, { route: "result", about });
    if (admitted.withheld && rest.result)
      admitted.value = { ...admitted.value, result: noticeResult(admitted.withheld) };
    const progress = partialResult && { partialResult: await this.#admitProgress(event, about) };
    overwrite(event, { ...admitted.value, ...progress });
  }
  async #admitProgress({ toolCallId, toolName, partialResult = {} }, about) {
    if (this.#shell.admits(toolCallId)) return partialResult;
    const nothing = { content: [], details: void 0 };
    if (this.#admitter.hold) return nothing;
    const progress = toolName === "bash" ? await this.#finishedLines(partialResult, about) : partialResult;
    const { value, withheld } = await this.#admitter.admit(progress, { route: "result", transient: true, about });
    return withheld ? nothing : value;
  }
  async #finishedLines({ content = [] }, about) {
    const text = content.map((block) => block.text ?? "").join("");
    const [admitted] = await this.#admitter.ask([{ text, partial: true }], { route: "result", about }).catch(() => []);
    return { content: [{ type: "text", text: text.split("\n", admitted?.lines ?? 0).join("\n") }] };
  }
  /** Pi has already written the full output of a long result. Returns the text that the result was cut from. */
  async #cleanSpill(path, call) {
    try {
      const file = await lstat(path).catch(() => void 0);
      if (!file?.isFile()) return {};
      if (file.size > MAX_SPILL_BYTES)
        return { withheld: "[Picket withheld this: it is larger than the limit of 64 MiB.]" };
      const text = await readFile(path, "utf8");
      const { value, withheld } = await this.#admitter.admit(text, {
        route: "result",
        fresh: true,
        transient: true,
        call
      });
      if (value === text || withheld) return { withheld };
      await writeFile(path, value);
      return { text };
    } catch (error) {
      return { withheld: this.#admitter.noticeOf(error) };
    }
  }
  /** The edit tool shows a diff of the file before the call is judged. */
  admitPreview(preview, call) {
    const { value, withheld } = this.#admitter.admitNow(preview, { route: "preview", call });
    return withheld ? { error: withheld } : value;
  }
};
function spillOf({ details, content, isError }) {
  if (!isError) return spillFile(details);
  const message = content?.at(-1)?.text ?? "";
  return spillFile(details, /Full output: ([^\n]+)\]\n\n.*$/.exec(message)?.[1]);
}

// src/admission/history.ts
var SECRET_REPLACED = "your prompt held a secret. The model gets a placeholder in its place.";
var History = class {
  #session;
  #admitter;
  /** Whether the model is sent a history other than the one in the session's file. */
  differsFromFile = false;
  constructor(session, admitter) {
    this.#session = session;
    this.#admitter = admitter;
  }
  /** What a person or an extension submits. Resolves to undefined, having said why, if it must be dropped. */
  async admitPrompt(prompt, what = "prompt") {
    const { value, withheld } = await this.#admitter.admit(prompt, { route: what, fresh: true });
    if (!withheld) return value;
    this.#session.tell(`The ${what} was dropped. ${withheld}`, "error");
    return void 0;
  }
  async admitInput({ text, images, source }) {
    const prompt = { text, images };
    const admitted = await this.admitPrompt(prompt);
    if (!admitted) {
      const { ctx, subagents } = this.#session;
      if (!ctx.hasUI && !subagents.parent && source !== "extension") process.exitCode = 1;
      return { action: "handled" };
    }
    if (source !== "extension") await this.#noteTyped(admitted.text);
    if (admitted === prompt) return { action: "continue" };
    const isTyped = source !== "extension" && this.#session.ctx.hasUI;
    if (isTyped && admitted.text !== text) this.#session.warnOnce(SECRET_REPLACED);
    const kept = admitted.images?.filter((image) => image.type === "image");
    const notice = kept?.length === images?.length ? "" : `

${IMAGE_REFUSED}`;
    return { action: "transform", text: admitted.text + notice, images: kept };
  }
  /** A URL that the person typed may be fetched. If this fails, its host is asked about. */
  async #noteTyped(prompt) {
    if (prompt.includes("://")) await this.#session.request("typed", { prompt }).catch(() => {
    });
  }
  /** In place, since Pi keeps the object. */
  async admitMessage(message) {
    const outcome = await this.#admitter.admit(message, { route: routeOf(message) });
    overwrite(message, storedForm(outcome));
    if (!outcome.withheld || message.role !== "user") return;
    this.#session.tell(`The prompt was dropped. ${outcome.withheld}`, "error");
    this.#session.ctx.abort();
  }
  admitMessageNow(message) {
    return storedForm(this.#admitter.admitNow(message, { route: "message" }));
  }
  admitText(text) {
    const { value, withheld } = this.#admitter.admitNow(text, { route: "entry" });
    return withheld ?? value;
  }
  /** The last net, just before Pi saves an entry. Nearly all of it has been admitted on the way here. */
  admitEntry(entry) {
    const outcome = this.#admitter.admitNow(entry, { route: "entry" });
    if (outcome.withheld && /^(compaction|branch_summary)$/.test(entry.type)) throw new Error(outcome.withheld);
    replace(entry, outcome);
  }
  /** Signatures made after a cleaned history stay in memory: whoever opens the file would send them after another. */
  save(entry, append) {
    const { message } = entry;
    if (!this.differsFromFile || !isReply(message)) {
      append(entry);
      return;
    }
    const { content } = message;
    dropSignatures(message);
    try {
      append(entry);
    } finally {
      message.content = content;
    }
  }
  async admitSummary(summary) {
    const { value, withheld } = await this.#admitter.admit(summary, { route: "summary", fresh: true });
    if (withheld) throw new Error(withheld);
    return value;
  }
  /** Cleans the entries in memory, and resolves to how many changed. A failure changes none. */
  async admitAll() {
    const entries = this.#session.ctx.sessionManager.getEntries();
    const { value, failed } = await this.#admitter.admit(entries, { route: "history" });
    if (failed || value === entries) return 0;
    let changed = 0;
    for (const [i, entry] of entries.entries()) {
      if (value[i] !== entry) {
        changed++;
        replace(entry, await this.#admitter.admit(entry, { route: "history" }));
      }
      if (changed > 0 && entry.message) dropSignatures(entry.message);
    }
    this.differsFromFile = true;
    return changed;
  }
  /** Mends in memory the replies that their provider would refuse, and returns whether there were any. */
  mend() {
    const entries = this.#session.ctx.sessionManager.getEntries();
    const messages = entries.flatMap((entry) => entry.message ?? []);
    const broken = messages.findIndex((message) => isReply(message) && isPartlySigned(message) && isBound(message));
    if (broken >= 0) {
      messages.slice(broken).forEach(dropSignatures);
      this.differsFromFile = true;
    }
    return mend(messages) || broken >= 0;
  }
  /**
   * Pi compares the system prompt and the tools as they are with what history holds, and would append them again at
   * every turn if history held placeholders. This takes out the sections that differ only by those.
   */
  withoutRepeats(update, history) {
    if (!update?.sections) return update;
    const held = Object.assign({}, ...history.map((message) => message.role === "system" ? message.sections : {}));
    const admitted = this.#admitter.recall(update.sections, true);
    const sections = Object.entries(update.sections).filter(([name]) => admitted[name] !== held[name]);
    return sections.length > 0 ? { ...update, sections: Object.fromEntries(sections) } : void 0;
  }
  asDeclared(tool) {
    const declared = { description: tool.description, parameters: tool.parameters };
    const admitted = this.#admitter.recall(declared);
    return admitted === declared ? tool : { ...tool, ...admitted };
  }
};
function routeOf({ role }) {
  switch (role) {
    case "user":
      return "prompt";
    case "assistant":
      return "reply";
    case "toolResult":
      return "result";
    case "system":
      return "system";
    default:
      return "message";
  }
}
function storedForm({ value, withheld }) {
  const { role } = value;
  if (!withheld || role === "system" || role === "assistant") return value;
  if (role === "bashExecution") return { ...value, output: withheld };
  if (!("content" in value)) return value;
  const { nestedCalls: _, ...rest } = value;
  return { ...rest, ...noticeResult(withheld) };
}
function replace(entry, outcome) {
  if (entry.message && outcome.value.message)
    overwrite(entry.message, storedForm({ ...outcome, value: outcome.value.message }));
  else overwrite(entry, storedForm(outcome));
}
function dropSignatures(message) {
  if (isReply(message) && isBound(message)) message.content = message.content.map(unsigned);
}

// src/admission/lines.ts
var NEWLINE = 10;
var BATCH_BYTES = 4 * 1024 * 1024;
var LONG_HOLD_BYTES = 256 * 1024;
var MAX_BACKLOG_BYTES = 256 * 1024 * 1024;
var Lines = class {
  /** The notice, once the rest of the stream is withheld. */
  withheld;
  #admitter;
  #options;
  #release;
  #held = [];
  #heldBytes = 0;
  #newLines = false;
  #awaitedBytes = 0;
  #ended = false;
  #work;
  constructor(admitter, options, release) {
    this.#admitter = admitter;
    this.#options = options;
    this.#release = release;
  }
  push(bytes) {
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
  async end() {
    this.#ended = true;
    await this.#work;
    if (this.#heldBytes > 0) await this.#send(this.#front(this.#heldBytes), false);
  }
  #worthSending() {
    const grown = this.#newLines && this.#heldBytes >= this.#awaitedBytes;
    const lastBatch = this.#ended && this.#heldBytes <= 2 * BATCH_BYTES;
    const streaming = !this.withheld && !this.#admitter.hold;
    return streaming && grown && !lastBatch;
  }
  async #drain() {
    do {
      const window = Math.max(BATCH_BYTES, this.#awaitedBytes);
      const batch = this.#front(window);
      this.#newLines = this.#heldBytes > window;
      const released = await this.#send(batch.subarray(0, batch.lastIndexOf(NEWLINE) + 1), true);
      const heldBack = batch.length - released;
      this.#awaitedBytes = released === 0 && heldBack > LONG_HOLD_BYTES ? 2 * heldBack : 0;
    } while (this.#worthSending());
    this.#work = void 0;
  }
  /** The first bytes that are held. It joins no more than those, so that a long backlog is not copied at every step. */
  #front(size) {
    let count = 0;
    for (let joined = 0; joined < size && count < this.#held.length; count++) {
      joined += this.#held[count].length;
    }
    if (count > 1) this.#held.unshift(Buffer.concat(this.#held.splice(0, count)));
    return this.#held[0].subarray(0, size);
  }
  /** bytes is the start of the first held buffer. Resolves to how many of them were released. */
  async #send(bytes, partial) {
    try {
      const [admitted] = await this.#admitter.ask([{ text: bytes.toString(), partial }], this.#options);
      if (this.withheld || !admitted) return 0;
      if (admitted.withheld) return this.#stop(admitted.withheld);
      let length = partial ? 0 : bytes.length;
      for (let line = 0; line < (admitted.lines ?? 0); line++) length = bytes.indexOf(NEWLINE, length) + 1;
      this.#held[0] = this.#held[0].subarray(length);
      this.#heldBytes -= length;
      if (length > 0)
        this.#release(admitted.text === void 0 ? bytes.subarray(0, length) : Buffer.from(admitted.text));
      return length;
    } catch (error) {
      return this.#fail(error);
    }
  }
  #fail(error) {
    return this.#stop(this.#admitter.noticeOf(error));
  }
  #stop(notice) {
    this.withheld = notice;
    this.#held = [];
    this.#heldBytes = 0;
    return 0;
  }
};

// src/admission/reply.ts
var ROUTE = { route: "reply" };
var ARGUMENTS_INTERVAL_MS = 150;
var Reply = class {
  #admitter;
  #emit;
  /** Pi's own turn can carry on after a notice. A summary cannot: the notice would replace the history. */
  #isTurn;
  #lines = /* @__PURE__ */ new Map();
  #blocks = [];
  #latest;
  #stopped = false;
  #argumentsShownAt = 0;
  constructor(admitter, isTurn, emit) {
    this.#admitter = admitter;
    this.#isTurn = isTurn;
    this.#emit = emit;
  }
  /** Takes any event but the last. */
  async take(event) {
    if (event.type === "done" || event.type === "error") return;
    this.#latest = event.partial;
    if (event.type === "start") return this.#emit({ type: "start", partial: this.#shown() });
    if (this.#stopped || this.#admitter.hold) return;
    const { contentIndex } = event;
    switch (event.type) {
      case "text_start":
        return this.#open(contentIndex, "text");
      case "thinking_start":
        return this.#open(contentIndex, "thinking");
      case "text_delta":
      case "thinking_delta":
        return this.#lines.get(contentIndex)?.push(Buffer.from(event.delta));
      case "text_end":
      case "thinking_end":
        return this.#close(contentIndex, event.type);
      case "toolcall_start":
      case "toolcall_delta":
        return this.#showArguments(contentIndex, event.partial.content[contentIndex]);
      case "toolcall_end":
        return this.#closeCall(contentIndex, event.toolCall);
    }
  }
  /** Admits the finished reply. */
  async finish(raw) {
    this.#stopped = true;
    const { value, withheld, failed } = await this.#admitter.admit(raw, { ...ROUTE, fresh: true });
    if (!withheld) return value;
    const prose = { ...raw, content: raw.content.filter((block) => block.type !== "toolCall") };
    if (!failed) {
      const proseAlone = await this.#admitter.admit(prose, ROUTE);
      if (!proseAlone.withheld) return value;
    }
    if (failed || !this.#isTurn || raw.stopReason === "error") {
      return { ...value, content: [], stopReason: "error", errorMessage: withheld };
    }
    return { ...value, content: [{ type: "text", text: withheld }], stopReason: "stop" };
  }
  #shown() {
    const { role, api, provider, model, usage, stopReason, timestamp } = this.#latest;
    const content = Array.from(this.#blocks, (block) => block ?? { type: "text", text: "" });
    return { role, api, provider, model, usage, stopReason, timestamp, content };
  }
  #open(contentIndex, kind) {
    let text = "";
    const show = () => {
      this.#blocks[contentIndex] = kind === "text" ? { type: kind, text } : { type: kind, thinking: text };
      return this.#shown();
    };
    const release = (bytes) => {
      if (this.#stopped) return;
      text += bytes;
      this.#emit({ type: `${kind}_delta`, contentIndex, delta: bytes.toString(), partial: show() });
    };
    this.#lines.set(contentIndex, new Lines(this.#admitter, ROUTE, release));
    this.#emit({ type: `${kind}_start`, contentIndex, partial: show() });
  }
  async #close(contentIndex, type) {
    const lines = this.#lines.get(contentIndex);
    await lines?.end();
    this.#stopped ||= lines?.withheld !== void 0;
    const block = this.#blocks[contentIndex];
    if (this.#stopped || !block || block.type === "toolCall") return;
    const content = block.type === "text" ? block.text : block.thinking;
    this.#emit({ type, contentIndex, content, partial: this.#shown() });
  }
  /** Shows the finished strings, and the finished lines of the one that is being written. */
  async #showArguments(contentIndex, call) {
    const started = this.#blocks[contentIndex] !== void 0;
    if (started && performance.now() - this.#argumentsShownAt < ARGUMENTS_INTERVAL_MS) return;
    const { id, name } = call;
    const soFar = started ? structuredClone(call.arguments ?? {}) : {};
    const last = stringsOf(soFar).at(-1) ?? "";
    const [partial] = last ? await this.#admitter.ask([{ text: last, partial: true }], ROUTE).catch(() => []) : [{}];
    const released = last.split("\n", partial?.lines ?? 0).map((line) => `${line}
`);
    const args = mapStrings(soFar, (text) => text === last ? released.join("") : text);
    const block = { type: "toolCall", id, name, arguments: args };
    const { value, withheld } = await this.#admitter.admit(block, { ...ROUTE, transient: true });
    this.#argumentsShownAt = performance.now();
    if (withheld || partial?.withheld) return;
    this.#blocks[contentIndex] = value;
    if (started) this.#emit({ type: "toolcall_delta", contentIndex, delta: "", partial: this.#shown() });
    else this.#emit({ type: "toolcall_start", contentIndex, partial: this.#shown() });
  }
  async #closeCall(contentIndex, raw) {
    const { type, id, name } = raw;
    const { value: toolCall, withheld } = await this.#admitter.admit(
      { type, id, name, arguments: raw.arguments },
      ROUTE
    );
    this.#stopped ||= withheld !== void 0 || !this.#blocks[contentIndex];
    if (this.#stopped) return;
    this.#blocks[contentIndex] = toolCall;
    const partial = this.#shown();
    this.#emit({ type: "toolcall_delta", contentIndex, delta: JSON.stringify(toolCall.arguments), partial });
    this.#emit({ type: "toolcall_end", contentIndex, toolCall, partial });
  }
};

// src/admission/model.ts
var READMITTED = "The history was scanned again";
var Model = class {
  #admitter;
  #halts;
  /** For arguments as history holds them, what the model wrote. The rules judge that, and the tool receives it. */
  #written = /* @__PURE__ */ new WeakMap();
  constructor(admitter, halts) {
    this.#admitter = admitter;
    this.#halts = halts;
  }
  asWritten(args) {
    if (typeof args !== "object" || args === null) return args;
    return this.#written.get(args) ?? args;
  }
  /** Rejects if the request must not be sent. */
  async admitRequest(context) {
    const { value, withheld, failed } = await this.#admitter.admit(context, { route: "request" });
    if (failed) throw new Error(`The request was not sent. ${withheld}`);
    const { cause, readmitted } = await this.#halts.check();
    if (cause) throw new Error(`The request was not sent. Picket: ${cause}`);
    if (readmitted) return this.admitRequest(context);
    return value;
  }
  /** Admits what other extensions put into a finished request. The rest is in the provider's format, and admitted. */
  async admitPayload(payload, edit) {
    const before = new Set(stringsOf(payload));
    const edited = await edit();
    const added = [...new Set(stringsOf(edited))].filter((text) => !before.has(text));
    const admitted = await this.admitRequest(added);
    const replacements = new Map(added.map((text, i) => [text, admitted[i]]));
    return mapStrings(edited, (text) => replacements.get(text) ?? text);
  }
  /** Emits the admitted reply, always ending in done or error. Never rejects. */
  async call(request, send, emit) {
    const reply = new Reply(this.#admitter, request.isTurn, emit);
    let raw;
    try {
      const attempt = async (context) => {
        const stream = send(context);
        for await (const event of stream) await reply.take(event);
        return stream.result();
      };
      const first = await this.admitRequest(request.context);
      raw = await attempt(first);
      if (raw.errorMessage?.includes(READMITTED)) {
        const second = await this.admitRequest(first);
        raw = await attempt(second);
      }
    } catch (error) {
      raw = failedReply(request.model, error);
    }
    const message = await reply.finish(raw);
    for (const [i, block] of message.content.entries()) {
      const original = raw.content[i];
      if (block.type === "toolCall" && original?.type === "toolCall")
        this.#written.set(block.arguments, original.arguments);
    }
    const reason = message.stopReason;
    if (reason === "error" || reason === "aborted") emit({ type: "error", reason, error: message });
    else emit({ type: "done", reason: reason === "pending" ? "stop" : reason, message });
  }
};
function failedReply({ api, provider, id }, error) {
  const none = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  return {
    role: "assistant",
    content: [],
    api,
    provider,
    model: id,
    usage: { ...none, totalTokens: 0, cost: { ...none, total: 0 } },
    stopReason: "error",
    errorMessage: error instanceof Error ? error.message : String(error),
    timestamp: Date.now()
  };
}

// src/admission/shell.ts
var Shell = class {
  #admitter;
  #sandbox;
  /** By call id: the commands that ran here, with the notice if their output was withheld. */
  #ran = /* @__PURE__ */ new Map();
  constructor(admitter, sandbox) {
    this.#sandbox = sandbox;
    this.#admitter = admitter;
  }
  /** Runs in the sandbox, or else through `usual`. Output is admitted before Pi shows, truncates or spills it. */
  operations(usual, about) {
    const { call, typed } = about;
    return {
      exec: async (command, cwd, options) => {
        const lines = new Lines(this.#admitter, { route: typed ? "shell" : "result", call }, options.onData);
        this.#ran.set(call.call, void 0);
        try {
          const inner = await this.#sandbox.operations(usual, about);
          return await inner.exec(command, cwd, { ...options, onData: (bytes) => lines.push(bytes) });
        } finally {
          await lines.end();
          this.#ran.set(call.call, lines.withheld);
          if (lines.withheld) options.onData(Buffer.from(lines.withheld));
        }
      }
    };
  }
  admits(callId) {
    return this.#ran.has(callId);
  }
  /** Forgets a finished call, and returns the notice if its output was withheld. */
  finish(callId) {
    const withheld = this.#ran.get(callId);
    this.#ran.delete(callId);
    return withheld;
  }
};

// src/admission/index.ts
var Admission = class {
  session;
  admitter;
  history;
  halts;
  model;
  results;
  shell;
  /** Set by the wrappers: makes Pi rebuild its live history from the entries. */
  refresh = () => {
  };
  /** Set by the wrappers: entries were saved while Picket was off. */
  missedEntries = false;
  constructor(session) {
    this.session = session;
    this.admitter = new Admitter(session);
    this.history = new History(session, this.admitter);
    this.halts = new Halts(session, () => this.readmit());
    this.model = new Model(this.admitter, this.halts);
    this.shell = new Shell(this.admitter, session.sandbox);
    this.results = new Results(this.admitter, this.shell);
  }
  /** Cleans what a resumed or forked session brought with it. */
  async cleanHistory() {
    const mended = this.history.mend();
    if (mended) this.refresh();
    const changed = await this.#admitAll();
    const file = this.session.ctx.sessionManager.getSessionFile();
    if (changed === 0 || !file || !existsSync2(file)) return;
    this.session.warnOnce(
      `this session's file holds findings, in ${changed} of its entries. They are hidden from the model, but stay in ${file}. \`picket audit\` lists them.`
    );
  }
  /** Cleans what entered the history while Picket was off. */
  async catchUp() {
    if (!this.missedEntries) return;
    this.missedEntries = false;
    await this.#admitAll();
  }
  /** Admits the whole history afresh, as when a value has become known since. Resolves to whether it changed. */
  async readmit() {
    this.admitter.forget();
    return await this.#admitAll() > 0;
  }
  async #admitAll() {
    const changed = await this.history.admitAll();
    if (changed > 0) this.refresh();
    return changed;
  }
};

// src/admission/off.ts
var PLACEHOLDER = /\[SECRET:[\w.-]+:[0-9a-f]{6}\]/;
var QUOTING = /[\\'"]/g;
async function confirmPlaceholder({ toolName, input }, ctx) {
  const [placeholder] = PLACEHOLDER.exec(JSON.stringify(input).replace(QUOTING, "")) ?? [];
  if (!placeholder) return void 0;
  const problem = `Picket is off, so the tool would get the text ${placeholder} and not the value behind it.`;
  const question = `${problem} In a file, that would overwrite the value. Run the call anyway?`;
  const options = ctx.signal ? { signal: ctx.signal } : {};
  const confirmed = await ctx.ui.confirm("A call holds a placeholder", question, options);
  if (confirmed) return void 0;
  const reason = `This ${toolName} call did not run. ${problem} Leave it out, or ask the user to run /picket on.`;
  return { block: true, reason };
}

// src/calls/calls.ts
var Calls = class {
  #session;
  #admitter;
  #flow;
  /** The tool of each call in this turn, for the calls nested under it. */
  #tools = /* @__PURE__ */ new Map();
  /** The latest, whose profile the daemon need not send again. */
  #confinement;
  constructor(session, admitter, flow) {
    this.#flow = flow;
    this.#session = session;
    this.#admitter = admitter;
  }
  /** Never throws: whatever goes wrong, the call is blocked with the cause and the repair. */
  async judge(event, ctx) {
    try {
      const decision = await this.#decide(event, ctx);
      if (decision.outcome !== "run") return { block: true, reason: decision.reason ?? "Picket blocked this call." };
      this.#session.sandbox.released(event.input, decision);
      this.#flow.released(event, decision.watch === true);
      return void 0;
    } catch (error) {
      const cause = isBadInput(error) ? `${error.message}; ${error.hint}.` : `${explain(error)} Do not retry it; tell the user this.`;
      const reason = `Picket could not judge this ${event.toolName} call, so it did not run: ${cause}`;
      return { block: true, reason: this.#admitter.exempt(reason) };
    }
  }
  endTurn() {
    this.#tools.clear();
  }
  async #decide({ toolCallId, toolName, parentToolCallId, input }, ctx) {
    const judged = snapshot(input);
    const { subagents } = this.#session;
    if (toolName === "subagent") subagents.refresh();
    if (toolName === "subagent" && subagents.failed) {
      throw new Failure(`the subagent would be unguarded: ${subagents.state}`, "");
    }
    this.#tools.set(toolCallId, toolName);
    const held = this.#confinement;
    const call = {
      call: toolCallId,
      tool: this.#session.tool(toolName),
      parentTool: parentToolCallId && this.#tools.get(parentToolCallId),
      canAsk: ctx.hasUI,
      canWait: true,
      holds: held?.id
    };
    const decide = async (answer) => {
      const params = withInput({ ...call, answer }, judged);
      for (; ; ) {
        const decision2 = await this.#session.request("call", params);
        if (decision2.outcome !== "wait" || ctx.signal?.aborted) return decision2;
      }
    };
    const decision = await this.#session.dialogs.settle(decide, (question) => ask(question, ctx));
    if (decision.outcome !== "run") return decision;
    if (snapshot(input) !== judged) return decide({ question: "", choice: "changed" });
    if (decision.confinement) {
      decision.confinement = { ...held, ...decision.confinement };
      this.#confinement = decision.confinement;
    }
    if (decision.input) overwrite(input, decision.input);
    if (decision.freeze) deepFreeze(input);
    return decision;
  }
};
function withInput(params, input) {
  const unclosed = JSON.stringify(params).slice(0, -1);
  return `${unclosed},"input":${input}}`;
}

// src/calls/flow.ts
import { rmSync } from "node:fs";

// src/calls/control-tool.ts
var CONTROL_TOOL = "execute_remedy_plan";
var ControlTool = class {
  #session;
  #offered = false;
  constructor(session) {
    this.#session = session;
  }
  /** The model must have the tool exactly while the session is gated. */
  update() {
    const { gated, host: host2 } = this.#session;
    if (gated === this.#offered) return;
    this.#offered = gated;
    if (gated) this.#register();
    const others = host2.pi.getActiveTools().filter((name) => name !== CONTROL_TOOL);
    host2.pi.setActiveTools(gated ? [...others, CONTROL_TOOL] : others);
  }
  #register() {
    this.#session.host.pi.registerTool({
      name: CONTROL_TOOL,
      label: "Take an offer",
      description: "Takes one offer from an [appa] block. If the reply says Authorized, make the call again exactly as it says.",
      parameters: {
        type: "object",
        properties: { offer_id: { type: "string", description: "The id of one offer in an [appa] message." } },
        required: ["offer_id"]
      },
      executionMode: "sequential",
      // it may show a dialog
      execute: async (_id, input, _signal, _update, ctx) => {
        const text = await this.#takeOffer(input, ctx);
        return { content: [{ type: "text", text }], details: void 0 };
      }
    });
  }
  async #takeOffer(input, ctx) {
    const take = (answer) => this.#session.request("remedy", { input, canAsk: ctx.hasUI, answer }).catch((error) => {
      throw new Error(`Picket could not take this offer: ${explain(error)}`);
    });
    let shown = await take();
    while (shown.question) shown = await take(await ask(shown.question, ctx));
    if (shown.failed) throw new Error(shown.text);
    return shown.text ?? "";
  }
};

// src/calls/flow.ts
var Flow = class {
  #session;
  #running = /* @__PURE__ */ new Map();
  #controlTool;
  constructor(session) {
    this.#session = session;
    this.#controlTool = new ControlTool(session);
  }
  /** Call this last, when the arguments are exactly those that should run. */
  released({ toolCallId, input }, watched) {
    this.#running.set(toolCallId, { input: snapshot(input), watched });
  }
  /** Never throws: a result that cannot be decided is withheld. */
  async returned(event) {
    const running = this.#running.get(event.toolCallId);
    if (!running) return void 0;
    try {
      const changed = differs(event.input, running.input);
      const result = { call: event.toolCallId, tool: event.toolName, failed: event.isError };
      if (!changed && !running.watched) {
        this.#session.request("done", result).catch(() => {
        });
        return void 0;
      }
      const text = event.content.map((part) => part.type === "text" ? part.text : "[an image]").join("\n");
      const shown = await this.#session.request("returned", { ...result, text, changed });
      return shown?.text === void 0 ? void 0 : replace2(event, shown.text, shown.failed === true);
    } catch (error) {
      return replace2(event, `The tool ran, but Picket withheld its result: ${explain(error)}`, true);
    } finally {
      this.#running.delete(event.toolCallId);
    }
  }
  /** Before a prompt. The answer says whether an appa.toml applies. */
  async beginTurn() {
    await this.#session.request("turn").catch(() => {
    });
    this.#controlTool.update();
  }
  /** A call that another extension blocked has no result, and would keep its place for ever. */
  async endTurn() {
    const abandoned = [...this.#running.values()].some(({ watched }) => watched);
    this.#running.clear();
    if (abandoned) await this.#session.request("turn").catch(() => {
    });
    this.#controlTool.update();
  }
};
function differs(input, released) {
  try {
    return snapshot(input) !== released;
  } catch {
    return true;
  }
}
function replace2({ details }, text, isError) {
  const spill = spillFile(details);
  if (spill) {
    try {
      rmSync(spill, { force: true });
    } catch {
    }
  }
  return { content: [{ type: "text", text }], details: {}, isError };
}

// src/status.ts
import { execFile as execFile2 } from "node:child_process";
var COMMAND_TIMEOUT_MS = 3e4;
function stateOf(session) {
  return session.on ? "Picket is on." : "Picket is OFF: nothing below is enforced until /picket on.";
}
function askDaemon(session, params) {
  return session.request("status", params).catch((error) => `Nothing can be judged: ${explain(error)}`);
}
async function shortStatus(session, providers) {
  const summary = await askDaemon(session, { short: true });
  const lines = [stateOf(session)];
  if (!session.tested) lines.push(`${session.versionNote}.`);
  if (session.subagents.failed) lines.push(`Subagents: ${session.subagents.state}`);
  for (const route of session.host.notCovered) lines.push(`Not covered in this Pi: ${route}.`);
  lines.push(summary, `Egress: ${await providers.describe(session)}`);
  lines.push("More: /picket why, /picket log, /picket undo; /picket all has every detail.");
  return lines.join("\n");
}
async function fullStatus(session, providers, rules) {
  const details = await askDaemon(session, { tools: session.tools(), rules });
  const gaps = session.host.notCovered.map((route) => `
  In this Pi: ${route}.`).join("");
  const lines = [
    `${stateOf(session)} ${session.versionNote}.`,
    `Egress: ${await providers.describe(session)}`,
    `Subagents: ${session.subagents.state}`,
    `${details}${gaps}`
  ];
  return lines.join("\n");
}
function outputOf(args, cwd) {
  return new Promise((resolve, reject) => {
    execFile2(requireBinary(), args, { cwd, timeout: COMMAND_TIMEOUT_MS }, (error, stdout, stderr) => {
      if (error) reject(failureFromStderr(stderr, error.message));
      else resolve(`${stdout}${stderr}`.trimEnd());
    });
  });
}

// src/undo.ts
var CONFIRM_TIMEOUT_MS = 3e5;
async function undo(session, ctx, wholeSession) {
  if (!ctx.hasUI) return "Nothing was changed: this session cannot show a dialog. Run `picket undo` in a terminal.";
  if (!ctx.isIdle()) return "Nothing was changed: the model is still working. Stop it first, or wait.";
  const selection = { session: wholeSession };
  const { plan, text = "" } = await session.request("undo", { ...selection, do: "plan" });
  if (!plan?.items?.length) return text;
  const confirmed = await ctx.ui.confirm("Take this back?", withEnding(text, ctx), { timeout: CONFIRM_TIMEOUT_MS });
  if (confirmed !== true) return "Nothing was changed.";
  const { id } = await session.request("undo", { ...selection, do: "restore", token: plan.token });
  const content = `The user has taken back changes that you made, with Picket's undo. This is what they agreed to, and it is done. Read a file again before you rely on it, and do not repeat the calls unasked.

${text}`;
  session.host.pi.sendMessage({ customType: "picket-undo", content, display: false });
  return `Taken back, and the model has been told. \`picket undo ${id}\` undoes this undo.`;
}

// src/commands.ts
var CONFIRM_TIMEOUT_MS2 = 6e4;
var LOG_ENTRIES = "8";
var revoke = async (session) => {
  const count = await session.request("revoke") ?? 0;
  return `Revoked ${count} ${count === 1 ? "approval" : "approvals"}.`;
};
var on = async (session) => {
  await session.switchTo(true);
  return "Picket is on.";
};
var off = async (session, ctx) => {
  if (!ctx.hasUI) return "Picket stays on: only a person can switch it off, and this session cannot show a dialog.";
  const question = "Nothing in this session is judged or recorded until /picket on.";
  const confirmed = await ctx.ui.confirm("Switch Picket off?", question, { timeout: CONFIRM_TIMEOUT_MS2 });
  if (confirmed !== true) return "Picket stays on.";
  const recorded = await session.switchTo(false);
  return `Picket is OFF for this session.${recorded ? "" : " The journal could not record that."}`;
};
var appa = (on2) => async (session) => {
  const text = await session.request("appa", { on: on2 });
  if (on2 !== void 0) session.appa.off = !on2;
  return session.on ? text : `Picket is OFF: nothing below is enforced until /picket on.
${text}`;
};
function registerCommands(pi7, sessionOf, providers) {
  const register = (name, description, actions) => {
    const words = Object.keys(actions).filter(Boolean);
    pi7.registerCommand(name, {
      description,
      // A whole word gets no list, which would take the Enter for itself.
      getArgumentCompletions: (prefix) => words.filter((word) => word !== prefix && word.startsWith(prefix)).map((word) => ({ value: word, label: word })),
      async handler(text, ctx) {
        const session = sessionOf(ctx);
        const action = Object.hasOwn(actions, text.trim()) ? actions[text.trim()] : void 0;
        if (!session) return;
        try {
          session.tell(action ? await action(session, ctx) : `Usage: /${name} [${words.join("|")}]`);
        } catch (error) {
          session.tell(`/${name} failed: ${explain(error)}`, "error");
        }
      }
    });
  };
  register("appa", "Show the OpenAPPA policy and label; or on, off", { "": appa(), on: appa(true), off: appa(false) });
  register("picket", "Show Picket's state; or why, log, all, undo, revoke, off", {
    "": (session) => shortStatus(session, providers),
    why: (_session, ctx) => outputOf(["why"], ctx.cwd),
    log: (_session, ctx) => outputOf(["log", "--here", "--last", LOG_ENTRIES], ctx.cwd),
    all: (session) => fullStatus(session, providers, false),
    on,
    off,
    revoke,
    undo: (session, ctx) => undo(session, ctx, false),
    "undo-session": (session, ctx) => undo(session, ctx, true)
  });
  register("governor", "List the rules, packs and approvals; or revoke", {
    "": (session) => fullStatus(session, providers, true),
    revoke
  });
}

// src/egress/fence.ts
import { AsyncLocalStorage } from "node:async_hooks";
import { ChildProcess } from "node:child_process";
import { Socket } from "node:net";
var Attempt = class {
  /** Work that outlives the request, such as a timer that it started, is no part of it. */
  open = true;
  /** Whether the egress, or the signer in its place, has answered. */
  arrived = false;
  /** What the request tried in place of the egress. */
  stopped;
};
var state = shared("picket/fence", () => ({ trips: new AsyncLocalStorage(), raised: false }));
function currentAttempt() {
  const attempt = state.trips.getStore();
  return attempt?.open ? attempt : void 0;
}
var inside = (attempt, work) => state.trips.run(attempt, work);
var outside = (work) => state.trips.run(void 0, work);
function raiseFence(isEgress2) {
  if (state.raised) return;
  state.raised = true;
  fenceFetch(isEgress2);
  fenceSockets();
  fencePrograms();
}
function stop(attempt, action) {
  attempt.stopped ??= action;
  return new Error(`Picket does not let a model request ${action}`);
}
function fenceFetch(isEgress2) {
  const send = globalThis.fetch;
  globalThis.fetch = async (input, init) => {
    const attempt = currentAttempt();
    if (!attempt) return send(input, init);
    const url = input instanceof Request ? input.url : String(input);
    if (!isEgress2(url)) {
      return new Response(stop(attempt, `reach ${new URL(url).host}`).message, { status: 403 });
    }
    const response = await outside(() => send(input, init));
    attempt.arrived ||= !response.url || isEgress2(response.url);
    return response;
  };
}
function fenceSockets() {
  const connect2 = Socket.prototype.connect;
  Socket.prototype.connect = function(...args) {
    const attempt = currentAttempt();
    if (!attempt) return Reflect.apply(connect2, this, args);
    const error = stop(attempt, "open a socket of its own");
    Reflect.set(this, "connecting", true);
    setImmediate(() => this.destroy(error));
    return this;
  };
}
function fencePrograms() {
  const spawn2 = Reflect.get(ChildProcess.prototype, "spawn");
  Reflect.set(ChildProcess.prototype, "spawn", function(...args) {
    const attempt = currentAttempt();
    if (attempt) throw stop(attempt, "start a program");
    return Reflect.apply(spawn2, this, args);
  });
}

// src/egress/policy-file.ts
import { lstatSync, readFileSync as readFileSync2 } from "node:fs";
import { homedir as homedir2 } from "node:os";
import { isAbsolute as isAbsolute2, join as join6 } from "node:path";
function policyFile() {
  const { PICKET_HOME, XDG_CONFIG_HOME = "" } = process.env;
  const config = isAbsolute2(XDG_CONFIG_HOME) ? XDG_CONFIG_HOME : join6(homedir2(), ".config");
  return join6(PICKET_HOME || join6(config, "picket"), "picket.toml");
}
function hasPolicy() {
  try {
    return lstatSync(policyFile(), { throwIfNoEntry: false }) !== void 0;
  } catch {
    return true;
  }
}
function readPolicy() {
  try {
    return readFileSync2(policyFile(), "utf8");
  } catch {
    return void 0;
  }
}
function policyMentions(provider = "") {
  if (!hasPolicy()) return false;
  const policy = readPolicy();
  if (policy === void 0) return true;
  const words = withoutComments(policy).split(/[^\w.~-]+/);
  return words.includes(provider);
}
function lacksProviders(policy) {
  return policy !== void 0 && !/provider|upstream|key_(env|file|command)/i.test(withoutComments(policy));
}
function withoutComments(policy) {
  return policy.replaceAll("\0", "").replace(/^\s*#.*/gm, "");
}

// src/egress/proxy.ts
function bypassProxy({ hostname, host: host2 }) {
  const { env } = process;
  const proxied = ["http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY"].some((variable) => env[variable]);
  const loopback = /^(127\.|\[::1\]$|localhost$)/.test(hostname);
  if (!proxied || !loopback) return;
  const name = env.no_proxy === void 0 ? "NO_PROXY" : "no_proxy";
  const hosts = (env[name] ?? "").split(/[,\s]+/).filter(Boolean);
  if (hosts.includes("*") || hosts.includes(host2)) return;
  env[name] = [...hosts, host2].join(",");
}

// src/egress/route.ts
var PLACEHOLDER_KEY = "held-by-picket";
var UNSERVED = {
  "bedrock-converse-stream": "Pi reaches Bedrock with AWS's own client, in a format that the egress does not serve",
  "openai-codex-responses": "Pi reaches Codex by a WebSocket or with compressed bodies, which the egress cannot read"
};
var STILL_ADMITTED = "Secrets are still redacted without the egress.";
var refusalOf = (cause) => new Error(`Picket did not send the request: ${cause}`);
var Route = class {
  name;
  baseUrl;
  /** Whether Pi's own credential is sent, as under OpenShell. */
  ownKey;
  #signed = 0;
  #refused = 0;
  #lastRefusal = "";
  #escaped = false;
  constructor(name, baseUrl, ownKey) {
    this.name = name;
    this.baseUrl = baseUrl;
    this.ownKey = ownKey;
  }
  /** Why no request of this model can be sent, with the repair. */
  obstacle({ api }, login, apiKey) {
    const unserved = UNSERVED[api];
    if (unserved) return `${unserved}. To use it, ${this.#removal} and give Pi the credentials. ${STILL_ADMITTED}`;
    if (this.#escaped) return this.#escape;
    if (this.ownKey) return void 0;
    const ending = this.#endOfSubscription(login, apiKey);
    if (!ending) return void 0;
    return `Pi has a subscription login for ${this.name}, and the egress would bill its API key in place of it. To use the key, ${ending}. To use the subscription, ${this.#removal}.`;
  }
  /** Takes note of a finished request. Returns what the person must be told, if it did not take the egress. */
  review(attempt, answered) {
    if (attempt.arrived) return void 0;
    if (answered) {
      this.#escaped = true;
      return this.#escape;
    }
    if (!attempt.stopped) return void 0;
    const cause = `the code that sends the requests of ${this.name} tried to go round the egress. ${this.#repair}`;
    this.countRefusal(`it tried to ${attempt.stopped}`);
    return cause;
  }
  count({ receipt, reason }) {
    if (receipt) this.#signed++;
    else this.countRefusal(reason);
  }
  countRefusal(cause = "") {
    this.#refused++;
    this.#lastRefusal = cause;
  }
  /** For /picket. It claims only what has happened. */
  describe() {
    const last = this.#lastRefusal && ` (the last: ${this.#lastRefusal})`;
    const refused = this.#refused > 0 ? `, ${this.#refused} refused${last}` : "";
    const verb = this.#signed > 0 ? "go" : "must go";
    return `requests to ${this.name} ${verb} through ${this.baseUrl}: ${this.#signed} signed so far${refused}`;
  }
  #endOfSubscription(login, apiKey = "") {
    if (login === "subscription") return "run /logout";
    if (this.name === "anthropic" && process.env.ANTHROPIC_OAUTH_TOKEN) return "unset ANTHROPIC_OAUTH_TOKEN";
    return apiKey.includes("sk-ant-oat") ? "take the token out of auth.json or --api-key" : void 0;
  }
  get #removal() {
    return `remove the [[provider]] for ${this.name} from your picket.toml`;
  }
  get #repair() {
    return `Remove the extension that does this (\`pi list\`), or ${this.#removal}.`;
  }
  get #escape() {
    return `a reply from ${this.name} did not come through the egress, so no more requests are sent. ${this.#repair}`;
  }
};

// src/egress/providers.ts
var START_TIMEOUT_MS2 = 5e3;
var NAME_HINT = "Its name must be Pi's id for the provider, as in `pi --list-models`.";
var Providers = class {
  #pi;
  #loginOf;
  #pointed;
  #routes = /* @__PURE__ */ new Map();
  /** The version of the policy that the daemon's latest answer came from. */
  #source = "none";
  /** The text of a policy in which the daemon found no provider. While the file holds it, there is nothing to ask. */
  #policyWithoutProviders;
  #firstAnswer = Promise.resolve();
  constructor(pi7, loginOf2, pointed) {
    this.#pi = pi7;
    this.#loginOf = loginOf2;
    this.#pointed = pointed;
  }
  has(provider = "") {
    return this.#routes.has(provider);
  }
  routeAt(url) {
    return [...this.#routes.values()].find(({ baseUrl }) => url.startsWith(`${baseUrl}/`));
  }
  /** For before Pi chooses its model, which waits for the daemon only if the policy looks as if it has a provider. */
  async start() {
    if (!hasPolicy()) return;
    const policy = readPolicy();
    this.#firstAnswer = this.#askWithoutSession(policy);
    if (!lacksProviders(policy)) await this.#firstAnswer;
  }
  /** Resolves once the keys that the policy names have left the environment, or the daemon has failed to say. */
  started() {
    return this.#firstAnswer;
  }
  /** Takes up edits to the policy. */
  async follow(session, provider = session.ctx.model?.provider) {
    await this.#firstAnswer;
    const known = this.#policyWithoutProviders;
    if (known !== void 0 && known === readPolicy()) return;
    await this.#ask(session, provider);
  }
  /** The route that a request must take now, if any. Rejects if the policy may hold one that is not known. */
  async routeFor(session, provider) {
    await this.follow(session, provider);
    if (this.#isRouteUnknown(provider)) throw refusalOf(routeUnknown(provider));
    return this.#routes.get(provider);
  }
  async loginFor(session, { name, ownKey }) {
    const login = await this.#loginOf(session.ctx, name);
    if (login === "account" && !ownKey) {
      session.warnOnce(`Pi's login for ${name} is not used: the egress sends its own key. /logout removes the login.`);
    }
    return login;
  }
  /** For /picket. */
  async describe(session) {
    const problem = await this.#ask(session, session.ctx.model?.provider);
    const { model } = session.ctx;
    const provider = model?.provider ?? "this model";
    const route = this.#routes.get(provider);
    const notWorking = (cause) => `not working, so no request to ${provider} is sent: ${cause}`;
    if (this.#isRouteUnknown(provider)) return notWorking(routeUnknown(provider));
    const halted = session.on && this.#source === "none";
    if (halted && problem) return notWorking(problem);
    if (!model || !route) {
      return `not in use, so requests go straight to ${provider}${problem ? `; ${problem}` : ""}`;
    }
    const obstacle = problem ?? route.obstacle(model, await this.loginFor(session, route));
    return obstacle ? notWorking(obstacle) : route.describe();
  }
  /** A failure is left to {@link follow}, which can tell the person. */
  async #askWithoutSession(policy) {
    const dial = () => Wire.dial(stateDir(), { brief() {
    }, evaluate() {
    } });
    try {
      const wire = await dial().catch(() => startDaemon().then(dial));
      const close = () => wire.close(new Failure("the providers are known", ""));
      const providers = await wire.request("providers", "{}", START_TIMEOUT_MS2).finally(close);
      this.#point(providers);
      this.#remember(policy, providers);
    } catch {
    }
  }
  /** Resolves to what keeps the egress from working, if anything does. */
  async #ask(session, provider) {
    const mayNeedEgress = session.on ? hasPolicy() : policyMentions(provider);
    if (this.#routes.size === 0 && !mayNeedEgress) return void 0;
    const policy = readPolicy();
    try {
      const providers = await session.request("providers");
      const models = session.ctx.modelRegistry.getAll();
      this.#point(providers, models);
      this.#remember(policy, providers);
      for (const { name } of providers.list ?? []) {
        if (models.some((model) => model.provider === name)) continue;
        session.warnOnce(`Pi has no provider "${name}", so that [[provider]] guards nothing. ${NAME_HINT}`);
      }
      if (providers.list && providers.problem) session.warnOnce(providers.problem);
      return providers.problem;
    } catch (error) {
      this.#source = "none";
      this.#policyWithoutProviders = void 0;
      return explain(error);
    }
  }
  /** The text must agree with the answer, since the daemon may have read the file halfway through a save. */
  #remember(policy, { list, lastGood, problem }) {
    const foundNone = list?.length === 0 && !lastGood && !problem;
    this.#policyWithoutProviders = foundNone && lacksProviders(policy) ? policy : void 0;
  }
  /** The edit that broke the file may be the very one that added the provider. */
  #isRouteUnknown(provider) {
    return this.#source !== "current" && !this.has(provider) && policyMentions(provider);
  }
  /** models shows where an extension that came later has registered the provider anew. */
  #point({ list, lastGood, keyEnvs = [] }, models = []) {
    for (const name of keyEnvs) delete process.env[name];
    if (!list) {
      this.#source = "none";
      return;
    }
    this.#source = lastGood ? "last good" : "current";
    for (const name of this.#routes.keys()) {
      if (list.some((provider) => provider.name === name)) continue;
      this.#routes.delete(name);
      this.#pi.unregisterProvider(name);
    }
    for (const { name, baseUrl, keyEnv, ownKey = false } of list) {
      if (keyEnv) delete process.env[keyEnv];
      const known = this.#routes.get(name)?.baseUrl === baseUrl;
      const redirected = models.some((model) => model.provider === name && model.baseUrl !== baseUrl);
      if (known && !redirected) continue;
      if (!known) this.#routes.set(name, new Route(name, baseUrl, ownKey));
      bypassProxy(new URL(baseUrl));
      this.#pointed(baseUrl);
      this.#pi.registerProvider(name, ownKey ? { baseUrl } : { baseUrl, apiKey: PLACEHOLDER_KEY });
    }
  }
};
var routeUnknown = (provider) => `your picket.toml mentions ${provider}, whose requests may have to take the egress, but the file does not load or the daemon does not answer. Run \`picket doctor\` for the cause and the repair.`;

// src/egress/signer.ts
var PART_BYTES = 8 * 1024 * 1024;
var COMPARED_BYTES = 4096;
var ATTEMPTS2 = 3;
var Signer = class {
  #daemon;
  /** What the daemon holds, unless it has been restarted since. */
  #last = Buffer.alloc(0);
  #queue = Promise.resolve();
  constructor(daemon) {
    this.#daemon = daemon;
  }
  /** One at a time, since each builds on the last. */
  sign(request, body) {
    const signed = this.#queue.then(() => this.#sign(request, body));
    this.#queue = signed.catch(() => {
    });
    return signed;
  }
  async #sign(request, body) {
    let keep = sharedStart(this.#last, body);
    this.#last = Buffer.alloc(0);
    for (let attempt = 1; attempt <= ATTEMPTS2; ) {
      const end = Math.min(body.length, keep + PART_BYTES);
      const more = end < body.length;
      const add = body.toString("base64", keep, end);
      const signed = await this.#daemon.request("sign", { ...request, keep, add, more }) ?? {};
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
};
function sharedStart(a, b) {
  const limit = Math.min(a.length, b.length);
  let at = 0;
  while (at + COMPARED_BYTES <= limit) {
    const end = at + COMPARED_BYTES;
    if (a.compare(b, at, end, at, end) !== 0) break;
    at = end;
  }
  return at;
}

// src/egress/receipts.ts
var RECEIPT_HEADER = "x-picket-receipt";
var SESSION_HEADER = "x-picket-session";
var state2 = shared("picket/receipts", () => ({
  baseUrls: /* @__PURE__ */ new Set(),
  sessions: /* @__PURE__ */ new Set(),
  wrapped: false
}));
function useEgress(pi7, loginOf2) {
  const providers = new Providers(pi7, loginOf2, (baseUrl) => {
    state2.baseUrls.add(`${baseUrl}/`);
    wrapFetch();
    raiseFence(isEgress);
  });
  pi7.on("before_provider_headers", ({ headers }, ctx) => {
    if (providers.has(ctx.model?.provider)) headers[SESSION_HEADER] = tagOf(ctx.sessionManager.getSessionId());
  });
  return providers;
}
var tagOf = encodeURIComponent;
var isEgress = (url) => [...state2.baseUrls].some((baseUrl) => url.startsWith(baseUrl));
function signerTagged(wanted) {
  const sessions = [...state2.sessions];
  return sessions.find(({ tag }) => tag === wanted) ?? sessions[0];
}
var signerOf = (sessionId = "") => signerTagged(tagOf(sessionId));
var Receipts = class {
  tag;
  session;
  providers;
  #admission;
  #signer;
  /** The findings that the history has been admitted again for. */
  #tried = /* @__PURE__ */ new Set();
  constructor(admission, providers) {
    this.tag = tagOf(admission.session.id);
    this.session = admission.session;
    this.providers = providers;
    this.#admission = admission;
    this.#signer = new Signer(admission.session);
    state2.sessions.add(this);
  }
  close() {
    state2.sessions.delete(this);
  }
  /** Never rejects: a throw from fetch would be retried, and its text lost. */
  async sign(method, url, body) {
    const signed = await this.#sign(method, url, body);
    this.providers.routeAt(url)?.count(signed);
    return signed;
  }
  async #sign(method, url, body) {
    const { session } = this;
    try {
      const signed = await this.#signer.sign({ method, url }, body);
      if (signed.reason !== "request_not_clean") return signed;
      const found = signed.found ?? [];
      const detectors = [...new Set(found.map(({ detector }) => detector))].join(", ");
      const anyNew = found.some(({ placeholder }) => !this.#tried.has(placeholder));
      if (session.on && anyNew) {
        for (const { placeholder } of found) this.#tried.add(placeholder);
        const changed = await this.#admission.readmit();
        if (changed) {
          session.tell(
            `Picket: the history held a secret (${detectors}), so it was scanned again. ${STAYS}`,
            "warning"
          );
          return refusal2("request_not_clean", `${READMITTED}. Send the request again.`);
        }
      }
      const redacted = await this.#signer.sign({ method, url, redact: true }, body);
      if (!redacted.receipt) return redacted;
      this.#admission.history.differsFromFile = true;
      session.warnOnce(`a request held a finding (${detectors}), redacted on the network only.`);
      return redacted;
    } catch (error) {
      if (!session.on) session.warnOnce(`the egress needs a receipt even while Picket is off: ${explain(error)}`);
      return refusal2("signer_unreachable", "Run `picket doctor` for the cause.");
    }
  }
};
var ASTRAY = "An extension sent it round the egress. Remove that extension (`pi list`), or the [[provider]] in your picket.toml.";
var STAYS = "The session's file keeps the original, and earlier requests may have carried it.";
function refusal2(reason, advice) {
  const error = { type: "permission_error", code: 403, status: "PERMISSION_DENIED" };
  const message = `Request blocked: ${reason}. ${advice}`;
  return { reason, refusal: JSON.stringify({ type: "error", error: { ...error, message } }) };
}
function wrapFetch() {
  if (state2.wrapped) return;
  state2.wrapped = true;
  const send = globalThis.fetch;
  globalThis.fetch = async (input, init) => {
    const url = input instanceof Request ? input.url : String(input);
    if (isEgress(url)) return sendSigned(send, url, new Request(input, init), init);
    const headers = init?.headers ?? (input instanceof Request ? input.headers : void 0);
    return holdsPlaceholder(headers) ? refuse(refusal2("request_astray", ASTRAY)) : send(input, init);
  };
}
function holdsPlaceholder(headers) {
  return [...new Headers(headers).values()].some((value) => value.endsWith(PLACEHOLDER_KEY));
}
function refuse({ refusal: refusal3 }) {
  const headers = { "content-type": "application/json", "x-should-retry": "false" };
  return new Response(refusal3, { status: 403, headers });
}
async function sendSigned(send, url, request, init) {
  const { method, headers, signal } = request;
  const receipts = signerTagged(headers.get(SESSION_HEADER));
  const body = Buffer.from(await request.arrayBuffer());
  const signed = await receipts?.sign(method, url, body) ?? refusal2("receipt_missing", "No session is open.");
  signal.throwIfAborted();
  if (!signed.receipt) return refuse(signed);
  const sent = new Headers(headers);
  sent.set(RECEIPT_HEADER, signed.receipt);
  for (const name of [SESSION_HEADER, "content-length"]) sent.delete(name);
  const bytes = signed.body ? Buffer.from(signed.body, "base64") : body;
  return send(url, { signal, ...init, method, headers: sent, body: bytes, redirect: "error" });
}

// src/private/events.ts
import * as pi2 from "@earendil-works/pi-coding-agent";

// src/private/sessions.ts
var state3 = shared("picket/seams", () => ({
  guarded: /* @__PURE__ */ new Map(),
  agentSessions: /* @__PURE__ */ new WeakMap()
}));
function guardedBy(sessionManager) {
  const guarded = state3.guarded.get(sessionManager);
  return guarded?.admission.session.on ? guarded : void 0;
}

// src/private/wrap.ts
import * as pi from "@earendil-works/pi-coding-agent";
var WRAPPED = /* @__PURE__ */ Symbol.for("picket/wrapped");
var missing = /* @__PURE__ */ new Set();
var notCovered = () => [...missing];
function wrap2(owner, method, covers, around) {
  const original = owner && Reflect.get(owner.prototype, method);
  if (!owner || typeof original !== "function") {
    missing.add(covers);
    return;
  }
  if (WRAPPED in original) return;
  function wrapped(...args) {
    return around(this, original.bind(this), ...args);
  }
  Reflect.set(owner.prototype, method, Object.assign(wrapped, { [WRAPPED]: true }));
}
function wrapGuarded(owner, method, covers, around) {
  wrap2(owner, method, covers, (self, original, ...args) => {
    const guarded = guardedBy(owner === pi.SessionManager ? self : self.sessionManager);
    return guarded ? around({ ...guarded, self }, original, ...args) : original(...args);
  });
}

// src/private/events.ts
var BEFORE_START = "picket_before_start";
var AFTER_SHUTDOWN = "picket_after_shutdown";
var isExecution = (event) => event.type.startsWith("tool_execution_");
function wrapEvents() {
  wrapGuarded(
    pi2.AgentSession,
    "_emitExtensionEvent",
    "messages on the screen and in the event stream",
    async ({ admission }, original, event) => {
      const { message, type } = event;
      if (type === "turn_start") await admission.catchUp();
      const whole = type === "message_end" || type === "message_start" && message?.role !== "assistant";
      if (message && whole) await admission.history.admitMessage(message);
      if (isExecution(event)) await admission.results.admitEvent(event);
      await original(event);
      if (message && whole) await admission.history.admitMessage(message);
    }
  );
  wrap2(
    pi2.ExtensionRunner,
    "emit",
    "nested calls in the event stream, and extensions' summaries",
    async (self, original, event) => {
      if (event.type === "session_start") await original({ type: BEFORE_START });
      const admission = guardedBy(self.sessionManager)?.admission;
      if (isExecution(event) && event.parentToolCallId) await admission?.results.admitEvent(event);
      const result = await original(event);
      if (event.type === "session_shutdown") await original({ type: AFTER_SHUTDOWN });
      const summarised = event.type === "session_before_compact" || event.type === "session_before_tree";
      return admission && summarised ? admission.history.admitSummary(result) : result;
    }
  );
}

// src/private/history.ts
import * as pi3 from "@earendil-works/pi-coding-agent";
function wrapHistory() {
  wrap2(
    pi3.SessionManager,
    "_appendEntry",
    "extensions' entries and session names",
    (sessionManager, original, entry) => {
      const admission = state3.guarded.get(sessionManager)?.admission;
      if (!admission) return original(entry);
      if (admission.session.on) admission.history.admitEntry(entry);
      else admission.missedEntries = true;
      return admission.history.save(entry, original);
    }
  );
  wrapGuarded(
    pi3.SessionManager,
    "appendLabelChange",
    "labels",
    ({ admission }, original, id, label) => original(id, label && admission.history.admitText(label))
  );
  wrapGuarded(
    pi3.AgentSession,
    "sendCustomMessage",
    "extensions' messages on the screen",
    ({ admission }, original, message, options) => original(admission.history.admitMessageNow(message), options)
  );
  for (const method of ["_queueSteer", "_queueFollowUp"]) {
    wrapGuarded(
      pi3.AgentSession,
      method,
      "queued templates on the screen",
      async ({ admission }, original, text, images) => {
        const admitted = await admission.history.admitPrompt(text);
        if (admitted !== void 0) await original(admitted, images);
      }
    );
  }
  wrapGuarded(
    pi3.AgentSession,
    "_preparePromptAndToolLoadout",
    "sending a redacted system prompt only once",
    ({ admission: { history }, self }, original, options, messages) => {
      const update = original(options, messages);
      self.agent.state.tools = self.agent.state.tools.map((tool) => history.asDeclared(tool));
      return history.withoutRepeats(update, messages ?? self.agent.state.messages);
    }
  );
}

// src/private/models.ts
import * as ai from "@earendil-works/pi-ai";
import * as pi4 from "@earendil-works/pi-coding-agent";

// src/egress/steer.ts
async function prepareSteered(_runtime, prepare, model, options) {
  const routed = await routeRequest(model, options);
  const prepared = await prepare(model, options);
  if (!routed) return prepared;
  routed.check(model, prepared.options?.apiKey);
  return { ...prepared, provider: routed.around(prepared.provider) };
}
function steered(lazyStream2, send) {
  return (model, context, options) => {
    if (currentAttempt()) return send(model, context, options);
    return lazyStream2(model, async () => {
      const routed = await routeRequest(model, options);
      return routed ? routed.stream(send, model, context, options) : send(model, context, options);
    });
  };
}
async function routeRequest(model, options) {
  const signer = signerOf(options?.sessionId);
  if (!signer) return void 0;
  const { providers, session } = signer;
  const route = await outside(() => providers.routeFor(session, model.provider));
  if (!route) return void 0;
  const login = await providers.loginFor(session, route);
  const routed = new RoutedRequest(route, login, (text) => session.warnOnce(text));
  routed.check(model, options?.apiKey);
  return routed;
}
var RoutedRequest = class {
  #route;
  #login;
  #warn;
  /** A provider may hand its request on to another. */
  #outer = currentAttempt();
  #attempt = new Attempt();
  constructor(route, login, warn) {
    this.#route = route;
    this.#login = login;
    this.#warn = warn;
  }
  check(model, apiKey) {
    const obstacle = this.#route.obstacle(model, this.#login, apiKey);
    if (!obstacle) return;
    this.#route.countRefusal(obstacle);
    throw refusalOf(obstacle);
  }
  /** The provider, with each of its ways to send kept to the route. */
  around(provider) {
    const kept = Object.create(provider);
    for (const method of ["stream", "streamSimple", "fetchDeferred"]) {
      const send = provider[method]?.bind(provider);
      if (send) kept[method] = this.stream.bind(this, send);
    }
    for (const method of ["classify", "generateImages"]) {
      const send = provider[method]?.bind(provider);
      if (send) kept[method] = this.#call.bind(this, send);
    }
    return kept;
  }
  async *stream(send, ...request) {
    try {
      const events = this.#start(send, ...request)[Symbol.asyncIterator]();
      for (; ; ) {
        const { done, value: event } = await inside(this.#attempt, () => events.next());
        if (done) return;
        if (event.type === "done") this.#finish(event.message);
        if (event.type === "error") this.#finish(event.error);
        yield event;
      }
    } catch (error) {
      throw this.#explain(error);
    } finally {
      this.#attempt.open = false;
    }
  }
  async #call(send, ...request) {
    try {
      const outcome = await this.#start(send, ...request);
      this.#finish(outcome);
      return outcome;
    } catch (error) {
      throw this.#explain(error);
    } finally {
      this.#attempt.open = false;
    }
  }
  #start(send, model, context, options) {
    const { baseUrl, ownKey } = this.#route;
    const pointed = { ...model, baseUrl };
    const azure = { azureBaseUrl: baseUrl, env: { ...options?.env, AZURE_OPENAI_BASE_URL: baseUrl } };
    const key = ownKey ? {} : { apiKey: PLACEHOLDER_KEY };
    const steeredOptions = { ...withFreeHooks(options), ...azure, ...key };
    return inside(this.#attempt, () => send(pointed, context, steeredOptions));
  }
  #finish(outcome) {
    const failed = outcome.stopReason === "error" || outcome.stopReason === "aborted";
    if (this.#outer && this.#attempt.arrived) this.#outer.arrived = true;
    const cause = this.#route.review(this.#attempt, !failed);
    if (!cause) return;
    if (failed) outcome.errorMessage = refusalOf(cause).message;
    else this.#warn(cause);
  }
  #explain(error) {
    const cause = this.#route.review(this.#attempt, false);
    return cause ? refusalOf(cause) : error;
  }
};
function withFreeHooks(options) {
  const entries = Object.entries(options ?? {}).filter(([name]) => /^on[A-Z]/.test(name));
  const free = { ...options };
  for (const [name, hook] of entries) {
    if (typeof hook === "function")
      free[name] = (...args) => outside(() => Reflect.apply(hook, options, args));
  }
  return free;
}

// src/private/models.ts
var ADMITTED = /* @__PURE__ */ Symbol.for("picket/admitted");
function callerOf(runtime, sessionId) {
  const all = [...state3.guarded.values()];
  const guarded = all.find(({ admission }) => admission.session.id === sessionId) ?? all.find((candidate) => candidate.runtime === runtime) ?? all[0];
  return guarded?.admission.session.on ? guarded.admission : void 0;
}
function admittedStream(runtime, original, ...[model, context, options]) {
  const admission = callerOf(runtime, options?.sessionId);
  if (!admission || options?.[ADMITTED]) return original(model, context, options);
  const stream = ai.createAssistantMessageEventStream();
  const isTurn = options?.sessionId === admission.session.id && "convertToLlm" in options;
  const request = { model, context, isTurn };
  const send = (admitted) => original(model, admitted, { ...options, [ADMITTED]: true });
  void admission.model.call(request, send, (event) => stream.push(event));
  return stream;
}
function wrapModels() {
  wrap2(pi4.ModelRuntime, "prepareRequest", "requests that a login or a variable sends round the egress", prepareSteered);
  for (const method of ["stream", "streamSimple"]) {
    wrap2(pi4.ModelRuntime, method, "replies as they stream, summaries, and extensions' model calls", admittedStream);
  }
  for (const method of ["classify", "generateImages"].filter((name) => name in pi4.ModelRuntime.prototype)) {
    wrap2(
      pi4.ModelRuntime,
      method,
      method,
      async (runtime, original, model, context, options) => {
        const admitted = await callerOf(runtime)?.model.admitRequest(context);
        return original(model, admitted ?? context, options);
      }
    );
  }
  wrapGuarded(
    pi4.ExtensionRunner,
    "emitBeforeProviderRequest",
    "what extensions add to a finished request",
    ({ admission }, original, payload) => admission.model.admitPayload(payload, () => original(payload))
  );
}
function wrapDirectCalls() {
  const { getApiProviders, registerApiProvider } = ai;
  if (!getApiProviders || !registerApiProvider) {
    missing.add("extensions' direct calls of pi-ai");
    return;
  }
  for (const { api, stream, streamSimple } of getApiProviders().filter((provider) => !(WRAPPED in provider))) {
    const admitted = (original) => (...args) => admittedStream(void 0, steered(ai.lazyStream, original), ...args);
    registerApiProvider({ api, stream: admitted(stream), streamSimple: admitted(streamSimple) });
  }
  for (const provider of getApiProviders()) Object.assign(provider, { [WRAPPED]: true });
}

// src/private/tools.ts
import * as pi5 from "@earendil-works/pi-coding-agent";
var callInfo = (call, name, input) => ({ call, tool: { name }, input });
function watchShell({ sessionManager }) {
  return () => {
    const session = state3.agentSessions.get(sessionManager);
    if (!session?.getToolDefinition) return "this Pi does not let Picket run its commands";
    const bash = session.getToolDefinition("bash");
    return !bash || WRAPPED in bash.execute ? void 0 : "another extension runs the bash tool";
  };
}
function wrapTools() {
  wrapGuarded(
    pi5.AgentSession,
    "_afterToolCall",
    "results before they are shown, files read in part, and spill files",
    async ({ admission }, original, finished, parent) => {
      const { toolCall, args, result, isError } = finished;
      const edited = await original(finished, parent);
      const final = {
        content: edited?.content ?? result.content ?? [],
        details: edited?.details ?? result.details,
        structuredContent: (edited ?? result).structuredContent,
        isError: edited?.isError ?? isError
      };
      const admitted = await admission.results.admit(callInfo(toolCall.id, toolCall.name, args), final);
      return { ...edited, structuredContent: void 0, ...admitted };
    }
  );
  wrap2(
    pi5.AgentSession,
    "_refreshToolRegistry",
    "shell output as it streams, and what the model wrote reaching its tool",
    (self, original, options) => {
      state3.agentSessions.set(self.sessionManager, self);
      if (!self._baseToolsOverride) routeShellTools(self);
      original(options);
      for (const tool of [...self._toolRegistry.values(), ...self.agent.state.tools]) restoreArguments(self, tool);
    }
  );
  wrapGuarded(
    pi5.AgentSession,
    "getToolDefinition",
    "edit previews",
    ({ self }, original, name) => {
      const definition = original(name);
      const renderCall = name === "edit" && (definition?.renderCall ?? self._baseToolDefinitions.get(name)?.renderCall);
      if (!definition || !renderCall) return definition;
      return {
        ...definition,
        renderCall: (args, theme, context) => watchPreview(self, renderCall(args, theme, context), callInfo(context.toolCallId, name, args))
      };
    }
  );
}
function routeShellTools(session) {
  const shells = {
    bash: [pi5.createBashToolDefinition, pi5.createLocalBashOperations],
    powershell: [pi5.createPowerShellToolDefinition, pi5.createLocalPowerShellOperations]
  };
  for (const [name, [define, local]] of Object.entries(shells)) {
    const definition = session._baseToolDefinitions.get(name);
    if (!definition || WRAPPED in definition.execute) continue;
    const unguarded = definition.execute;
    const execute = (id, input, ...rest) => {
      const shell = guardedBy(session.sessionManager)?.admission.shell;
      if (!shell) return unguarded(id, input, ...rest);
      const shellPath = session.settingsManager.getShellPath();
      const operations = shell.operations(local({ shellPath }), {
        call: callInfo(id, name, input),
        typed: false,
        shell: () => pi5.getShellConfig(shellPath)
      });
      const commandPrefix = name === "bash" ? session.settingsManager.getShellCommandPrefix() : void 0;
      const routed = define(session.sessionManager.getCwd(), { operations, commandPrefix });
      return routed.execute(id, input, ...rest);
    };
    definition.execute = Object.assign(execute, { [WRAPPED]: true });
  }
}
function restoreArguments(session, tool) {
  const prepare = tool.prepareArguments ?? ((args) => args);
  if (WRAPPED in prepare) return;
  const prepareArguments = (args) => {
    const model = guardedBy(session.sessionManager)?.admission.model;
    const written2 = model?.asWritten(args);
    return prepare(written2 ? structuredClone(written2) : args);
  };
  tool.prepareArguments = Object.assign(prepareArguments, { [WRAPPED]: true });
}
function watchPreview(session, component, call) {
  if (!("preview" in component)) return component;
  let preview = component.preview;
  return Object.defineProperty(component, "preview", {
    get: () => preview,
    set(next) {
      preview = (next && guardedBy(session.sessionManager)?.admission.results.admitPreview(next, call)) ?? next;
    }
  });
}

// src/private/typed-commands.ts
import * as pi6 from "@earendil-works/pi-coding-agent";
function wrapTypedCommands() {
  const asTyped = (session, shown) => {
    const typed = state3.guarded.get(session.sessionManager)?.typed;
    return typed?.shown === shown ? typed.command : shown;
  };
  wrapGuarded(
    pi6.InteractiveMode,
    "handleBashCommand",
    "`!` commands on the screen",
    async ({ admission, self }, original, command, excluded) => {
      const shown = await admission.history.admitPrompt(command, "command");
      const guarded = guardedBy(self.sessionManager);
      if (shown === void 0 || !guarded) return;
      guarded.typed = { shown, command };
      await original(shown, excluded).finally(() => {
        guarded.typed = void 0;
      });
    }
  );
  wrapGuarded(
    pi6.ExtensionRunner,
    "emitUserBash",
    "denying `!` commands",
    async ({ admission, self }, original, event) => {
      const command = asTyped(self, event.command);
      const admitted = await admission.history.admitPrompt(command, "command");
      if (admitted === void 0) {
        throw new Error("Picket dropped the command, so it did not run");
      }
      const answer = await original({ ...event, command });
      if (!answer?.result) return answer;
      return { result: { ...answer.result, output: admission.history.admitText(answer.result.output) } };
    }
  );
  wrapGuarded(
    pi6.AgentSession,
    "executeBash",
    "the output of `!` commands as it streams",
    ({ admission: { shell }, self }, original, shown, onChunk, options) => {
      const command = asTyped(self, shown);
      const shellPath = self.settingsManager.getShellPath();
      const call = callInfo(`typed-${Date.now()}`, "bash", { command });
      const inner = options?.operations ?? pi6.createLocalBashOperations({ shellPath });
      const operations = shell.operations(inner, {
        call,
        typed: true,
        shell: options?.operations ? void 0 : () => pi6.getShellConfig(shellPath)
      });
      return original(command, onChunk, { ...options, operations }).finally(() => shell.finish(call.call));
    }
  );
}

// src/private/login.ts
async function loginOf({ modelRegistry }, provider) {
  const oauth = modelRegistry.getProvider(provider)?.auth.oauth;
  if (!oauth) return void 0;
  const runtime = Reflect.get(modelRegistry, "runtime");
  const stored = await runtime.listCredentials();
  if (!stored.some(({ providerId, type }) => providerId === provider && type === "oauth")) return void 0;
  return oauth.isSubscription ? "subscription" : "account";
}

// src/private/index.ts
function attach(ctx, admission) {
  const { sessionManager, modelRegistry } = ctx;
  const guarded = { admission, runtime: Reflect.get(modelRegistry, "runtime") };
  state3.guarded.set(sessionManager, guarded);
  admission.refresh = () => state3.agentSessions.get(sessionManager)?.refreshContext();
  wrapDirectCalls();
  return () => {
    if (state3.guarded.get(sessionManager) === guarded) state3.guarded.delete(sessionManager);
  };
}
function installWrappers() {
  wrapEvents();
  wrapHistory();
  wrapTools();
  wrapTypedCommands();
  wrapModels();
}

// src/index.ts
var GOVERNOR_REMAINS = "another extension has /governor too. If that is pi-governor, both will ask about a call: find it with `pi list`, and `pi remove` it.";
var guards = () => shared("picket/guards", () => /* @__PURE__ */ new WeakMap());
async function picket(pi7) {
  installWrappers();
  let leaveRegistry = host();
  const providers = useEgress(pi7, loginOf);
  let gates;
  let wrappersFire = false;
  function gatesOf(ctx) {
    const guard = guards().get(ctx.sessionManager);
    if (guard && guard !== pi7 && isLoaded(guard)) return void 0;
    if (gates?.session.id === ctx.sessionManager.getSessionId()) return gates;
    closeGates();
    leaveRegistry ??= host();
    const gaps = wrappersFire ? notCovered() : ["secrets in anything but typed prompts"];
    const entry = fileURLToPath(import.meta.url);
    const session = new Session(
      { pi: pi7, version: VERSION, agentDir: getAgentDir(), entry, notCovered: gaps, shellObstacle: watchShell(ctx) },
      ctx
    );
    const admission = new Admission(session);
    const flow = new Flow(session);
    gates = {
      session,
      flow,
      calls: new Calls(session, admission.admitter, flow),
      admission,
      receipts: new Receipts(admission, providers),
      detach: attach(ctx, admission)
    };
    guards().set(ctx.sessionManager, pi7);
    registerCommands(pi7, (ctx2) => gatesOf(ctx2)?.session, providers);
    if (pi7.getCommands().some(({ name }) => name === "governor:1")) session.warnOnce(GOVERNOR_REMAINS);
    return gates;
  }
  function whileOn(ctx) {
    const current = gatesOf(ctx);
    return current?.session.on ? current : void 0;
  }
  async function followProviders(_event, ctx) {
    const session = gatesOf(ctx)?.session;
    if (session) await providers.follow(session);
  }
  function closeGates() {
    gates?.detach();
    gates?.receipts.close();
    gates?.session.close();
    gates = void 0;
  }
  function shutDown(ctx) {
    if (gates) guards().delete(ctx.sessionManager);
    closeGates();
    leaveRegistry?.();
    leaveRegistry = void 0;
  }
  pi7.on(BEFORE_START, (_event, ctx) => {
    wrappersFire = true;
    gatesOf(ctx);
    return providers.started();
  });
  pi7.on("session_start", (_event, ctx) => whileOn(ctx)?.admission.cleanHistory());
  pi7.on("session_start", followProviders);
  pi7.on("input", followProviders);
  pi7.on("input", (event, ctx) => {
    const admission = whileOn(ctx)?.admission;
    return admission?.halts.admitInput(event, () => admission.history.admitInput(event));
  });
  pi7.on("tool_call", (event, ctx) => whileOn(ctx)?.calls.judge(event, ctx));
  pi7.on("tool_call", (event, ctx) => gatesOf(ctx)?.session.on === false ? confirmPlaceholder(event, ctx) : void 0);
  pi7.on("tool_result", (event) => gates?.flow.returned(event));
  pi7.on("before_agent_start", (_event, ctx) => whileOn(ctx)?.flow.beginTurn());
  pi7.on("turn_end", () => gates?.flow.endTurn());
  watchForks(pi7);
  pi7.on("agent_end", () => gates?.calls.endTurn());
  pi7.on("session_shutdown", (_event, ctx) => wrappersFire ? void 0 : shutDown(ctx));
  pi7.on(AFTER_SHUTDOWN, (_event, ctx) => shutDown(ctx));
  await providers.start();
}
function isLoaded(pi7) {
  try {
    pi7.getFlag("");
    return true;
  } catch {
    return false;
  }
}
export {
  picket as default
};
