// The Pi that the extension runs in.

import type { ExtensionAPI } from "../pi.ts";

export const TESTED_VERSIONS = ["1.4.0", "1.11.0"];

/** What the wiring knows about the Pi that it runs in. */
export interface Host {
  pi: ExtensionAPI;
  version: string;
  agentDir: string;
  /** The file that Pi loaded, which subagents must load too. */
  entry: string;
  /** The routes that this Pi does not let Picket admit. */
  notCovered: string[];
  /** Why the bash tool cannot be confined now, if it cannot. */
  shellObstacle(): string | undefined;
}
