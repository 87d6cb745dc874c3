// The settings that pi-openappa's users bring with them.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { head } from "./head.ts";

const DEFAULT_APPA_TIMEOUT_MS = 15_000;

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
