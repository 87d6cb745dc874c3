// Finds the conversation that a session was forked from.

import { basename } from "node:path";
import { shared } from "../globals.ts";
import type { ExtensionAPI, ExtensionContext } from "../pi.ts";
import { head } from "./head.ts";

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
