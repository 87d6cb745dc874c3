// Wraps a method of one of Pi's classes, or notes that this Pi lacks it.

import * as pi from "@earendil-works/pi-coding-agent";
import { type Guarded, guardedBy } from "./sessions.ts";
import type { AgentSession } from "./types.ts";

export const WRAPPED = Symbol.for("picket/wrapped");

export const missing = new Set<string>();

/** What this Pi does not let Picket admit. */
export const notCovered = (): string[] => [...missing];

type Around<Self, Args extends unknown[], Return> = (
  self: Self,
  original: (...args: Args) => Return,
  ...args: Args
) => Return;

/** The mark is on the method, because a subagent in this process may have its own copy of the class. */
export function wrap<Self, Args extends unknown[], Return>(
  owner: { prototype: object } | undefined,
  method: string,
  covers: string,
  around: Around<Self, Args, Return>,
): void {
  const original = owner && Reflect.get(owner.prototype, method);
  if (!owner || typeof original !== "function") {
    missing.add(covers);
    return;
  }
  if (WRAPPED in original) return;
  function wrapped(this: Self, ...args: Args): Return {
    return around(this, original.bind(this), ...args);
  }
  Reflect.set(owner.prototype, method, Object.assign(wrapped, { [WRAPPED]: true }));
}

/** Wraps a method of a session's object, for as long as that session is guarded. */
export function wrapGuarded<Args extends unknown[], Return>(
  owner: { prototype: object } | undefined,
  method: string,
  covers: string,
  around: Around<Guarded & { self: AgentSession }, Args, Return>,
): void {
  wrap(owner, method, covers, (self: AgentSession, original: (...args: Args) => Return, ...args: Args) => {
    const guarded = guardedBy(owner === pi.SessionManager ? self : self.sessionManager);
    return guarded ? around({ ...guarded, self }, original, ...args) : original(...args);
  });
}

export type Method<Args extends unknown[], Return> = (...args: Args) => Return;
