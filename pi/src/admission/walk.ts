// Finds the strings in Pi's messages, entries and events, and rebuilds them around replacements.

import { Failure } from "../failure.ts";
import { admitReasoning, afterEdits, type Reasoned } from "./reasoning.ts";

const MAX_DEPTH = 200;

/** In Pi's own structures these hold names that Pi chose. Inside data they are text like any other. */
const STRUCTURE = new Set(
  `type role id parentId targetId fromId firstKeptEntryId toolCallId parentToolCallId timestamp api provider model
   modelId responseId responseModel stopReason rawStopReason status mimeType thinkingLevel providerThinkingLevel
   textSignature thinkingSignature thoughtSignature`.split(/\s+/),
);

/** Where a tool's, a model's or an extension's own data begins. */
const DATA = new Set(["arguments", "args", "details", "data", "structuredContent", "parameters", "sections"]);

/** A key that is too short and plain to hold a finding. */
const PLAIN_NAME = /^[A-Za-z_$]{0,24}$/;

export const IMAGE_REFUSED = "[Picket withheld an image: the policy refuses images, which it cannot scan.]";

export interface Visitor {
  /** key is the name that the text stands under in data, and empty elsewhere. */
  text(text: string, key: string): string;
  /** Whether an image may stay. */
  image(): boolean;
  /** May replace a part that is data, such as a result's details, before it is visited. */
  data?(value: unknown): unknown;
}

/** Returns value itself where nothing changed, and never changes it. */
export function rebuild<T>(value: T, visitor: Visitor, inData = false): T {
  return walk(value, "", inData, 0, visitor) as T;
}

/** Replaces each string of a value that is data through and through. */
export function mapStrings<T>(value: T, text: (text: string) => string): T {
  return rebuild(value, { text, image: () => true }, true);
}

export function stringsOf(value: unknown): string[] {
  const found: string[] = [];
  mapStrings(value, (text) => {
    found.push(text);
    return text;
  });
  return found;
}

function walk(value: unknown, key: string, inData: boolean, depth: number, visitor: Visitor): unknown {
  if (typeof value === "string") return value && visitor.text(value, inData ? key : "");
  if (typeof value !== "object" || value === null) return value;
  if (depth > MAX_DEPTH) throw new Failure(`it is nested deeper than the limit of ${MAX_DEPTH}`, "flatten it", "limit");

  // All of the history passes through here for each request, so nothing is copied until it changes.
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
  const record = value as Record<string, unknown>;
  if (typeof record.toJSON === "function") {
    const json = record.toJSON();
    const rebuilt = walk(json, key, inData, depth + 1, visitor);
    return rebuilt === json ? value : rebuilt;
  }
  if (isImage(record)) return visitor.image() ? value : { type: "text", text: IMAGE_REFUSED };

  let changed: [string, unknown][] | undefined;
  const names = Object.keys(record);
  for (let i = 0; i < names.length; i++) {
    const name = names[i] as string;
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
    return { ...rebuilt, messages: afterEdits(record.messages, rebuilt.messages as typeof record.messages) };
  }
  if (!hasBlocks(record) || !hasBlocks(rebuilt)) return rebuilt;
  return admitReasoning(record, rebuilt, (text) => visitor.text(text, ""));
}

function hasBlocks(record: Record<string, unknown>): record is Record<string, unknown> & Reasoned {
  return Array.isArray(record.content);
}

function isImage({ type, data }: Record<string, unknown>): boolean {
  return type === "image" && typeof data === "string" && /^[A-Za-z0-9+/]{44}/.test(data);
}

/** Makes target look like source, for objects that Pi holds on to. */
export function overwrite<T extends object>(target: T, source: T): void {
  if (target === source) return;
  for (const key of Object.keys(target)) if (!(key in source)) Reflect.deleteProperty(target, key);
  Object.assign(target, source);
}
