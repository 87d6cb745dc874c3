// What the user's picket.toml shows without the daemon, which alone can say what it means.

import { lstatSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";

/** The file is found as in internal/base/home. */
function policyFile(): string {
  const { PICKET_HOME, XDG_CONFIG_HOME = "" } = process.env;
  const config = isAbsolute(XDG_CONFIG_HOME) ? XDG_CONFIG_HOME : join(homedir(), ".config");
  return join(PICKET_HOME || join(config, "picket"), "picket.toml");
}

/** Spares a user without a policy the wait for the daemon. The text proves nothing, since any word may be mistyped. */
export function hasPolicy(): boolean {
  try {
    return lstatSync(policyFile(), { throwIfNoEntry: false }) !== undefined;
  } catch {
    return true;
  }
}

/** For when the daemon cannot say what the policy names. A file that cannot be read may name anything. */
export function policyMentions(provider = ""): boolean {
  if (!hasPolicy()) return false;
  try {
    // Without its zero bytes, a file that was saved as UTF-16 shows its words too.
    const text = readFileSync(policyFile(), "utf8").replaceAll("\0", "");
    const withoutComments = text.replace(/^\s*#.*/gm, "");
    return withoutComments.split(/[^\w.~-]+/).includes(provider);
  } catch {
    return true;
  }
}
