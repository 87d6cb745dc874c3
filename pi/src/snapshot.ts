// Arguments as plain data. Nothing here recurses, calls a getter or touches a proxy.

import { types } from "node:util";
import { Failure } from "./failure.ts";

const MAX_DEPTH = 200;

/** The arguments as JSON text. Throws for anything that JSON would show otherwise than the tool will see it. */
export function snapshot(value: unknown): string {
  containers(value);
  return JSON.stringify(value) ?? "null";
}

export function deepFreeze<T>(value: T): T {
  for (const container of containers(value)) Object.freeze(container);
  return value;
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null || types.isProxy(value)) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

/** Every object and array in root. */
function containers(root: unknown): Set<object> {
  const found = new Set<object>();
  let level = [root];
  for (let depth = 0; level.length > 0; depth++) {
    const next: unknown[] = [];
    for (const value of level) {
      if (isScalar(value) || found.has(value as object)) continue;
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

export function isScalar(value: unknown): boolean {
  if (value === null || value === undefined) return true;
  return typeof value === "string" || typeof value === "boolean" || Number.isFinite(value);
}

function kindOf(value: unknown): string {
  if (typeof value !== "object") return typeof value === "number" ? `${value}` : `a ${typeof value}`;
  if (types.isMap(value)) return "a Map";
  if (types.isSet(value)) return "a Set";
  if (types.isDate(value)) return "a Date";
  return types.isAnyArrayBuffer(value) || ArrayBuffer.isView(value) ? "a binary value" : "a class instance";
}

function refusal(what: string): Failure {
  return new Failure(`its arguments hold ${what}, which cannot be judged or frozen`, "pass plain JSON data", "input");
}
