// The sessions of this process that are guarded.

import type { Admission } from "../admission/index.ts";
import { shared } from "../globals.ts";
import type { AgentSession } from "./types.ts";

export interface Guarded {
  admission: Admission;
  runtime: unknown;
  /** The `!` command that is shown with placeholders, as it was typed. */
  typed?: { shown: string; command: string } | undefined;
}

// The wrappers outlive a reload, and the copy of this file that made them, so they share their state with later copies.
export const state = shared("picket/seams", () => ({
  guarded: new Map<object, Guarded>(),
  agentSessions: new WeakMap<object, AgentSession>(),
}));

export function guardedBy(sessionManager: object): Guarded | undefined {
  const guarded = state.guarded.get(sessionManager);
  return guarded?.admission.session.on ? guarded : undefined;
}
