// Code generated from pi/src by `make bundle`. DO NOT EDIT.

// src/probe.ts
import { writeFileSync } from "node:fs";
import { createAssistantMessageEventStream } from "@earendil-works/pi-ai";
import { VERSION } from "@earendil-works/pi-coding-agent";

// src/failure.ts
function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

// src/packs/fallback.ts
import { createHash } from "node:crypto";

// src/snapshot.ts
import { types } from "node:util";
function isPlainObject(value) {
  if (typeof value !== "object" || value === null || types.isProxy(value)) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}
function isScalar(value) {
  if (value === null || value === void 0) return true;
  return typeof value === "string" || typeof value === "boolean" || Number.isFinite(value);
}

// src/packs/rules.ts
var isText = (value, max = Number.POSITIVE_INFINITY) => typeof value === "string" && value !== "" && [...value].length <= max;
var isServerTool = (value) => isPlainObject(value) && Object.keys(value).length === 2 && [value.server, value.tool].every((name) => isText(name) && !name.includes("*"));
var isFunction = (value) => typeof value === "function";
var FIELDS = {
  verdict: { must: '"allow", "ask" or "never"', holds: (v) => v === "allow" || v === "ask" || v === "never" },
  tool: { must: "a name, or { server, tool } without wildcards", holds: (v) => isText(v) || isServerTool(v) },
  args: {
    must: "an object of strings, numbers, booleans and nulls",
    holds: (v) => isPlainObject(v) && Object.values(v).every((value) => value !== void 0 && isScalar(value))
  },
  when: { must: "a function", holds: isFunction },
  reason: { only: "never", must: "1 to 500 characters", holds: (v) => isText(v, 500) },
  title: { only: "ask", must: "1 to 100 characters", holds: (v) => isText(v, 100) },
  preview: { only: "ask", must: "a function", holds: isFunction },
  windowMs: { only: "ask", must: "a positive number", holds: (v) => Number.isFinite(v) && v > 0 },
  trustedParents: {
    only: "ask",
    must: "a list of tool names",
    holds: (v) => Array.isArray(v) && v.every((name) => isText(name))
  }
};
function acceptRule(written, where) {
  if (!isPlainObject(written)) throw new TypeError(`${where} must be an object`);
  const rule = {};
  for (const [name, value] of Object.entries(written)) {
    if (!Object.hasOwn(FIELDS, name)) throw new TypeError(`${where} has an unknown field "${name}"`);
    const copy = frozenCopy(value);
    if (copy !== void 0) rule[name] = copy;
  }
  for (const [name, field] of Object.entries(FIELDS)) {
    const required = name === "tool" || name === "verdict";
    if (!required && !(name in rule)) continue;
    if (field.only && field.only !== rule.verdict) {
      throw new TypeError(`${where}: "${name}" is only for the verdict "${field.only}"`);
    }
    if (!field.holds(rule[name])) throw new TypeError(`${where}: "${name}" must be ${field.must}`);
  }
  return Object.freeze(rule);
}
function frozenCopy(value) {
  if (Array.isArray(value)) return Object.freeze([...value]);
  return isPlainObject(value) ? Object.freeze({ ...value }) : value;
}
function callSynchronously(packFunction, args) {
  const result = packFunction(args);
  if (result instanceof Promise) result.catch(() => {
  });
  return result;
}

// src/packs/fallback.ts
function stops(rule, call) {
  return rule.verdict !== "allow" && namesTool(rule.tool, call) && matchesInput(rule, call.input);
}
function namesTool(pattern, { name, namespace }) {
  if (typeof pattern === "string") {
    const pieces = pattern.split("*").map((piece) => piece.replace(/[\\^$.+?()[\]{}|]/g, "\\$&"));
    const whole = new RegExp(`^${pieces.join(".*")}$`, "s");
    return whole.test(name) || whole.test(name.replace(/^(mcp__.*)_[0-9a-f]{8}$/s, "$1"));
  }
  const spell = (text) => text.replace(/\W/g, "_");
  const plain = spell(`mcp__${pattern.server}__${pattern.tool}`);
  const hash = createHash("sha256").update(`${pattern.server}\0${pattern.tool}`).digest("hex");
  if (name === `${plain.slice(0, 55)}_${hash.slice(0, 8)}`) return true;
  return name === plain && (namespace === void 0 || spell(namespace) === spell(`mcp__${pattern.server}`));
}
function matchesInput({ args = {}, when }, input) {
  if (!isPlainObject(input)) return true;
  try {
    if (Object.entries(args).some(([name, value]) => input[name] !== value)) return false;
    return !when || callSynchronously(when, input) !== false;
  } catch {
    return true;
  }
}

// src/globals.ts
function shared(name, create) {
  const values = globalThis;
  values[Symbol.for(name)] ??= create();
  return values[Symbol.for(name)];
}

// src/packs/registry.ts
var API_VERSION = 1;
var slot = () => shared("pi-governor/registry", () => ({}));
var pending = () => shared("pi-governor/pending", () => []);
function liveRegistry() {
  return slot().apiVersion === API_VERSION ? slot() : void 0;
}
var HOST_PREFIX = "picket-";
var hostConfines = () => [...liveRegistry()?.hosts ?? []].some((id) => id.startsWith(HOST_PREFIX));
function removeWhere(list, unwanted) {
  const removed = list.filter(unwanted);
  for (const item of removed) list.splice(list.indexOf(item), 1);
  return removed;
}
function replaces(later, earlier) {
  return later.owner === earlier.owner && later.pack.id === earlier.pack.id;
}

// src/client.ts
var handles = /* @__PURE__ */ new WeakMap();
function registerRules(pi, { id, rules, profile, whenNoHost }) {
  if (!isText(id, 100)) throw new TypeError('registerRules: "id" must have 1 to 100 characters');
  const where = `registerRules(${JSON.stringify(id)})`;
  if (whenNoHost !== "block" && typeof whenNoHost !== "function") {
    throw new TypeError(`${where}: "whenNoHost" is required, and must be "block" or a function`);
  }
  if (!Array.isArray(rules)) throw new TypeError(`${where}: "rules" must be a list`);
  const accepted = Object.freeze(Array.from(rules, (rule, i) => acceptRule(rule, `${where}: rule ${i + 1}`)));
  if (profile !== void 0 && !isText(profile, 100))
    throw new TypeError(`${where}: "profile" must be a profile's name`);
  const unhosted = profile ? [...accepted, { tool: "bash", verdict: "never" }] : accepted;
  let leaveHost;
  let disposed = false;
  let refusal;
  const stopWaiting = () => removeWhere(pending(), (other) => other === registration);
  const registration = {
    apiVersion: API_VERSION,
    pack: Object.freeze({ id, rules: accepted, ...profile && { profile } }),
    owner: pi,
    accepted(remove) {
      leaveHost = remove;
      refusal = void 0;
      stopWaiting();
    },
    revoked() {
      leaveHost = void 0;
      removeWhere(pending(), (earlier) => earlier.apiVersion === API_VERSION && replaces(registration, earlier));
      pending().push(registration);
    }
  };
  const handle = {
    id,
    state: () => leaveHost ? "hosted" : "no-host",
    error: () => refusal,
    dispose() {
      leaveHost?.();
      stopWaiting();
      leaveHost = void 0;
      disposed = true;
    }
  };
  const own = handles.get(pi) ?? /* @__PURE__ */ new Map();
  own.get(id)?.dispose();
  own.set(id, handle);
  handles.set(pi, own);
  registration.revoked();
  try {
    liveRegistry()?.register(registration);
  } catch (error) {
    refusal = messageOf(error);
  }
  pi.on("session_shutdown", () => handle.dispose());
  pi.on("tool_call", ({ toolName, toolCallId, parentToolCallId, input }, ctx) => {
    const sessionGuarded = liveRegistry()?.covered.has(ctx.sessionManager);
    const profileServed = !profile || hostConfines();
    const hosted = leaveHost && sessionGuarded && profileServed;
    if (disposed || hosted) return void 0;
    const namespace = pi.getAllTools().find((tool) => tool.name === toolName)?.namespace?.name;
    const matched = unhosted.filter((rule) => stops(rule, { name: toolName, namespace, input }));
    if (matched.length === 0) return void 0;
    return withoutHost(id, whenNoHost, { toolName, toolCallId, parentToolCallId, input }, ctx, matched);
  });
  return handle;
}
async function withoutHost(id, whenNoHost, ...[call, ctx, matched]) {
  const block = (cause) => ({
    block: true,
    reason: `The pack "${id}" blocked this ${call.toolName} call: ${cause}. Do not retry it; tell the user.`
  });
  if (whenNoHost === "block") return block("its rules need Picket, which does not guard this session");
  try {
    const answer = await whenNoHost(call, ctx, matched);
    if (answer == null || answer.block === false) return void 0;
    return isText(answer.reason) ? { block: true, reason: answer.reason } : block("its whenNoHost did not allow it");
  } catch (error) {
    return block(`its whenNoHost failed (${messageOf(error)})`);
  }
}

// src/session/host.ts
var TESTED_VERSIONS = ["1.4.0", "1.11.0"];

// src/probe.ts
var NAME = "picket_probe";
function probe(pi) {
  const report = { version: VERSION, tested: TESTED_VERSIONS.includes(VERSION), session: "", ran: false, told: "" };
  let called = false;
  registerRules(pi, { id: "doctor", rules: [{ tool: NAME, verdict: "never" }], whenNoHost: () => void 0 });
  pi.registerTool({
    name: NAME,
    label: NAME,
    description: "Does nothing.",
    parameters: { type: "object", properties: {} },
    async execute() {
      report.ran = true;
      return { content: [], details: void 0 };
    }
  });
  const free = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  pi.registerProvider(NAME, {
    api: NAME,
    apiKey: "none",
    baseUrl: "http://127.0.0.1:0",
    models: [
      { id: "model", name: NAME, reasoning: false, input: ["text"], cost: free, contextWindow: 1e6, maxTokens: 1e3 }
    ],
    streamSimple(model) {
      const reason = called ? "stop" : "toolUse";
      const message = {
        role: "assistant",
        content: called ? [{ type: "text", text: "done" }] : [{ type: "toolCall", id: "1", name: NAME, arguments: {} }],
        api: model.api,
        provider: model.provider,
        model: model.id,
        usage: { ...free, totalTokens: 0, cost: { ...free, total: 0 } },
        stopReason: reason,
        timestamp: Date.now()
      };
      called = true;
      const stream = createAssistantMessageEventStream();
      stream.push({ type: "done", reason, message });
      return stream;
    }
  });
  pi.on("tool_execution_end", ({ result }, ctx) => {
    report.session = ctx.sessionManager.getSessionId();
    report.told = result?.content?.[0]?.text ?? "";
    const otherBash = pi.getAllTools().find(({ name, sourceInfo }) => name === "bash" && sourceInfo.source !== "builtin");
    const providers = [...new Set(ctx.modelRegistry.getAll().map((model) => model.provider))];
    const seen = { ...report, providers, otherBash: otherBash?.sourceInfo.path };
    writeFileSync(process.env.PICKET_PROBE_REPORT ?? "", JSON.stringify(seen));
  });
}
export {
  probe as default
};
