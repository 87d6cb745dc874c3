// Matches a pack's ask and never rules where there is no host to do it. With a host, the daemon matches.

import { createHash } from "node:crypto";
import { isPlainObject } from "../snapshot.ts";
import { callSynchronously, type Rule } from "./rules.ts";

export interface FallbackCall {
  name: string;
  namespace: string | undefined;
  input: unknown;
}

export function stops(rule: Rule, call: FallbackCall): boolean {
  return rule.verdict !== "allow" && namesTool(rule.tool, call) && matchesInput(rule, call.input);
}

function namesTool(pattern: Rule["tool"], { name, namespace }: FallbackCall): boolean {
  if (typeof pattern === "string") {
    const pieces = pattern.split("*").map((piece) => piece.replace(/[\\^$.+?()[\]{}|]/g, "\\$&"));
    const whole = new RegExp(`^${pieces.join(".*")}$`, "s");
    return whole.test(name) || whole.test(name.replace(/^(mcp__.*)_[0-9a-f]{8}$/s, "$1"));
  }
  const spell = (text: string) => text.replace(/\W/g, "_");
  const plain = spell(`mcp__${pattern.server}__${pattern.tool}`);
  const hash = createHash("sha256").update(`${pattern.server}\0${pattern.tool}`).digest("hex");
  if (name === `${plain.slice(0, 55)}_${hash.slice(0, 8)}`) return true;
  return name === plain && (namespace === undefined || spell(namespace) === spell(`mcp__${pattern.server}`));
}

function matchesInput({ args = {}, when }: Rule, input: unknown): boolean {
  if (!isPlainObject(input)) return true;
  try {
    if (Object.entries(args).some(([name, value]) => input[name] !== value)) return false;
    return !when || callSynchronously(when, input) !== false;
  } catch {
    return true;
  }
}
