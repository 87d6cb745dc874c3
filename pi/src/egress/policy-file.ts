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

/** Undefined if the file cannot be read. */
export function readPolicy(): string | undefined {
  try {
    return readFileSync(policyFile(), "utf8");
  } catch {
    return undefined;
  }
}

/** For when the daemon cannot say what the policy names. A file that cannot be read may name anything. */
export function policyMentions(provider = ""): boolean {
  if (!hasPolicy()) return false;
  const policy = readPolicy();
  if (policy === undefined) return true;
  const words = withoutComments(policy).split(/[^\w.~-]+/);
  return words.includes(provider);
}

/** Whether the text has none of the words of a [[provider]] table. One mistyped word leaves the others. */
export function lacksProviders(policy: string | undefined): boolean {
  return policy !== undefined && !/provider|upstream|key_(env|file|command)/i.test(withoutComments(policy));
}

function withoutComments(policy: string): string {
  // Without its zero bytes, a file that was saved as UTF-16 shows its words too.
  return policy.replaceAll("\0", "").replace(/^\s*#.*/gm, "");
}
