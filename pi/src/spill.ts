// Pi writes the whole of a long output to a file, and names it in the result.

import { tmpdir } from "node:os";
import { basename, dirname } from "node:path";

/** A tool names the path, so only a file of the kind that Pi writes counts. */
export function spillFile(details: unknown, otherwise?: string): string | undefined {
  const path = (details as { fullOutputPath?: unknown } | undefined)?.fullOutputPath ?? otherwise;
  if (typeof path !== "string") return undefined;
  const writtenByPi = dirname(path) === tmpdir() && basename(path).startsWith("pi-");
  return writtenByPi ? path : undefined;
}
