// What a session starts from: the conversation that it was forked from, and the project's OpenAPPA marker.

import { closeSync, existsSync, openSync, readSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { shared } from "../packs/registry.ts";
import type { ExtensionAPI, ExtensionContext } from "../pi.ts";

const HEAD_BYTES = 64 << 10;
const DEFAULT_APPA_TIMEOUT_MS = 15_000;

/** A fork of a session that is not saved has no file to name, so the id is handed over in memory. */
const forking = () => shared<{ from?: string | undefined }>("picket/forking", () => ({}));

export function watchForks(pi: ExtensionAPI): void {
  pi.on("session_before_fork", (_event, ctx) => {
    forking().from = ctx.sessionManager.getSessionId();
  });
  pi.on("session_before_switch", () => {
    forking().from = undefined;
  });
}

export function forkOf(ctx: ExtensionContext): string | undefined {
  const inMemory = forking().from;
  forking().from = undefined;
  const file = ctx.sessionManager.getHeader()?.parentSession;
  if (!file) return inMemory;
  try {
    return String(JSON.parse(head(file).split("\n", 1)[0] ?? "").id);
  } catch {
    return inMemory ?? basename(file, ".jsonl").split("_").at(-1); // Pi names a file TIME_ID.jsonl
  }
}

/** Read once, so that removing the file does not free a running session. */
export function appaMarker(cwd: string): string | undefined {
  const path = join(cwd, ".pi", "openappa");
  try {
    return existsSync(path) ? head(path) : undefined;
  } catch {
    return "";
  }
}

/** How long a gated session waits for an answer, which may involve an external. */
export function appaTimeoutMs(usual: number): number {
  const chosen = Number(process.env.APPA_HOOK_TIMEOUT_MS);
  if (chosen > 0) return Math.min(chosen, 3_600_000);
  return process.env.PICKET_TIMEOUT_MS ? usual : DEFAULT_APPA_TIMEOUT_MS;
}

function head(path: string): string {
  if (!statSync(path).isFile()) throw new Error(`${path} is not a file`);
  const descriptor = openSync(path, "r");
  try {
    const buffer = Buffer.alloc(HEAD_BYTES);
    return buffer.toString("utf8", 0, readSync(descriptor, buffer));
  } finally {
    closeSync(descriptor);
  }
}
