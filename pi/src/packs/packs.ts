// The registered packs, as the daemon is told of them. Their functions stay here and are called back.

import type { PackFunction } from "../daemon/protocol.ts";
import { deepFreeze } from "../snapshot.ts";
import { liveRegistry, type Pack } from "./registry.ts";
import { callSynchronously } from "./rules.ts";

export class Packs {
  #keys = new Map<Pack, string>();

  get changed(): boolean {
    const now = registered();
    const told = [...this.#keys.keys()];
    return now.length !== told.length || now.some((pack, i) => pack !== told[i]);
  }

  /** Takes stock, and returns the wire form. */
  describe(): object[] {
    // Keys are never reused, so a subagent that holds an old one cannot reach another pack's function.
    const keyOf = (pack: Pack) => this.#keys.get(pack) ?? Math.random().toString(36).slice(2);
    this.#keys = new Map(registered().map((pack) => [pack, keyOf(pack)]));
    return [...this.#keys].map(([{ id, rules, profile }, key]) => ({
      id,
      profile,
      key,
      rules: rules.map((rule) => ({ ...rule, when: rule.when !== undefined, preview: rule.preview !== undefined })),
    }));
  }

  evaluate({ pack, rule, name, args }: PackFunction): string | boolean {
    const [owner] = [...this.#keys].find(([, key]) => key === pack) ?? [];
    const packFunction = owner?.rules[rule]?.[name];
    if (!packFunction) throw new Error("the pack is no longer registered");
    const result = callSynchronously(packFunction, deepFreeze(args));
    if (typeof result === "string" || typeof result === "boolean") return result;
    throw new Error(`${name} returned ${result instanceof Promise ? "a promise" : typeof result}`);
  }
}

function registered(): Pack[] {
  return [...new Set(liveRegistry()?.entries.map((entry) => entry.registration.pack))];
}
