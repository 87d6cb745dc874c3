// Finds the strings in Pi's messages, entries and events, and rebuilds them around replacements.

import { Failure } from "../failure.ts";

const MAX_DEPTH = 200;

/** In Pi's own structures these hold names that Pi chose. Inside data they are text like any other. */
const STRUCTURE = new Set(
  `type role id parentId targetId fromId firstKeptEntryId toolCallId parentToolCallId timestamp api provider model
   modelId responseId responseModel stopReason rawStopReason status mimeType thinkingLevel providerThinkingLevel
   textSignature thinkingSignature thoughtSignature`.split(/\s+/),
);

/** Where a tool's, a model's or an extension's own data begins. */
const DATA = new Set(["arguments", "args", "details", "data", "structuredContent", "parameters", "sections"]);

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

function walk(value: unknown, key: string, inData: boolean, depth: number, visitor: Visitor): unknown {
  if (typeof value === "string") return value && visitor.text(value, inData ? key : "");
  if (typeof value !== "object" || value === null) return value;
  if (depth > MAX_DEPTH) throw new Failure(`it is nested deeper than the limit of ${MAX_DEPTH}`, "flatten it", "limit");
  const next = (child: unknown, name = key, data = inData) => walk(child, name, data, depth + 1, visitor);

  if (Array.isArray(value)) {
    const list = value.map((element) => next(element));
    return list.every((element, i) => Object.is(element, value[i])) ? value : list;
  }
  const record = value as Record<string, unknown>;
  if (typeof record.toJSON === "function") {
    const json = record.toJSON();
    const rebuilt = next(json);
    return rebuilt === json ? value : rebuilt;
  }
  if (isImage(record)) return visitor.image() ? value : { type: "text", text: IMAGE_REFUSED };

  let changed = false;
  const entries = Object.entries(record).map(([name, child]) => {
    if (!inData && STRUCTURE.has(name) && typeof child === "string") return [name, child];
    const opensData = !inData && DATA.has(name);
    const given = opensData && visitor.data ? visitor.data(child) : child;
    const entry = [
      inData && !/^[A-Za-z_$]{0,24}$/.test(name) ? visitor.text(name, "") : name,
      next(given, opensData ? "" : name, inData || opensData),
    ];
    changed ||= entry[0] !== name || !Object.is(entry[1], child);
    return entry;
  });
  const rebuilt = changed ? Object.fromEntries(entries) : record;
  if (inData || typeof record.thinkingSignature !== "string") return rebuilt;
  // A signature is no good for edited reasoning, and some hold the reasoning's own text.
  const signed = readableParts(record.thinkingSignature);
  const intact = next(signed, "", true) === signed;
  return intact && !changed ? record : unsigned(rebuilt);
}

function isImage({ type, data }: Record<string, unknown>): boolean {
  return type === "image" && typeof data === "string" && /^[A-Za-z0-9+/]{44}/.test(data);
}

function readableParts(signature: string): unknown {
  if (!/^[[{]/.test(signature)) return undefined;
  try {
    return JSON.parse(signature, (key, part) =>
      /^(id|data|signature|encrypted_content)$/.test(key) ? undefined : part,
    );
  } catch {
    return signature;
  }
}

export function unsigned<T extends object>(block: T): T {
  const { thinkingSignature: _, ...rest } = block as T & { thinkingSignature?: string };
  return rest as T;
}

/** Makes target look like source, for objects that Pi holds on to. */
export function overwrite<T extends object>(target: T, source: T): void {
  if (target === source) return;
  for (const key of Object.keys(target)) if (!(key in source)) Reflect.deleteProperty(target, key);
  Object.assign(target, source);
}
