// A pack's rules: their shape, and the checks made at registration.

import { isPlainObject, isScalar } from "../snapshot.ts";

export type Verdict = "allow" | "ask" | "never";
export type Args = Readonly<Record<string, unknown>>;

export interface Rule {
  /** The registered name, with * as the only wildcard; or an MCP tool as its server spells it. */
  readonly tool: string | { readonly server: string; readonly tool: string };
  readonly verdict: Verdict;
  /** Top-level arguments that must have these values. */
  readonly args?: Readonly<Record<string, string | number | boolean | null>>;
  /** Synchronous. Anything but a boolean counts as a match for ask and never. */
  readonly when?: (args: Args) => boolean;
  /** never only: shown to the model. */
  readonly reason?: string;
  /** ask only: heads the dialog. */
  readonly title?: string;
  /** ask only: the dialog's text. */
  readonly preview?: (args: Args) => string;
  /** ask only: how long an approval lasts. */
  readonly windowMs?: number;
  /** ask only: calls nested under these tools skip the dialog. */
  readonly trustedParents?: readonly string[];
}

interface Field {
  only?: Verdict;
  must: string;
  holds(value: unknown): boolean;
}

export const isText = (value: unknown, max = Number.POSITIVE_INFINITY): value is string =>
  typeof value === "string" && value !== "" && [...value].length <= max;

const isServerTool = (value: unknown) =>
  isPlainObject(value) &&
  Object.keys(value).length === 2 &&
  [value.server, value.tool].every((name) => isText(name) && !name.includes("*"));

const isFunction = (value: unknown) => typeof value === "function";

const FIELDS: Record<keyof Rule, Field> = {
  verdict: { must: '"allow", "ask" or "never"', holds: (v) => v === "allow" || v === "ask" || v === "never" },
  tool: { must: "a name, or { server, tool } without wildcards", holds: (v) => isText(v) || isServerTool(v) },
  args: {
    must: "an object of strings, numbers, booleans and nulls",
    holds: (v) => isPlainObject(v) && Object.values(v).every((value) => value !== undefined && isScalar(value)),
  },
  when: { must: "a function", holds: isFunction },
  reason: { only: "never", must: "1 to 500 characters", holds: (v) => isText(v, 500) },
  title: { only: "ask", must: "1 to 100 characters", holds: (v) => isText(v, 100) },
  preview: { only: "ask", must: "a function", holds: isFunction },
  windowMs: { only: "ask", must: "a positive number", holds: (v) => Number.isFinite(v) && (v as number) > 0 },
  trustedParents: {
    only: "ask",
    must: "a list of tool names",
    holds: (v) => Array.isArray(v) && v.every((name) => isText(name)),
  },
};

/** A frozen copy of a valid rule. Throws a TypeError that starts with `where` and names the field. */
export function acceptRule(written: unknown, where: string): Rule {
  if (!isPlainObject(written)) throw new TypeError(`${where} must be an object`);
  const rule: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(written)) {
    if (!Object.hasOwn(FIELDS, name)) throw new TypeError(`${where} has an unknown field "${name}"`);
    const copy = frozenCopy(value);
    if (copy !== undefined) rule[name] = copy;
  }
  for (const [name, field] of Object.entries(FIELDS)) {
    const required = name === "tool" || name === "verdict";
    if (!required && !(name in rule)) continue;
    if (field.only && field.only !== rule.verdict) {
      throw new TypeError(`${where}: "${name}" is only for the verdict "${field.only}"`);
    }
    if (!field.holds(rule[name])) throw new TypeError(`${where}: "${name}" must be ${field.must}`);
  }
  return Object.freeze(rule) as unknown as Rule;
}

function frozenCopy(value: unknown): unknown {
  if (Array.isArray(value)) return Object.freeze([...value]);
  return isPlainObject(value) ? Object.freeze({ ...value }) : value;
}

/** Calls a pack's function, which must answer at once. */
export function callSynchronously(packFunction: (args: Args) => unknown, args: Args): unknown {
  const result = packFunction(args);
  if (result instanceof Promise) result.catch(() => {}); // or its rejection would end Pi
  return result;
}
