// Where packs and hosts meet, on globalThis. The keys and shapes are pi-governor's, so its packs work unchanged.

import { shared } from "../globals.ts";
import type { Rule } from "./rules.ts";

export const API_VERSION = 1;

export interface Pack {
  readonly id: string;
  readonly rules: readonly Rule[];
  readonly profile?: string;
}

export interface Registration {
  apiVersion: number;
  pack: Pack;
  owner: object;
  accepted(remove: () => void): void;
  revoked(): void;
}

interface Registry {
  apiVersion: number;
  register(registration: Registration): void;
  covered: WeakSet<object>;
  hosts: Set<string>;
  entries: { registration: Registration }[];
}

/** The object stays when the last host leaves; only its fields go. */
const slot = () => shared<Partial<Registry>>("pi-governor/registry", () => ({}));

export const pending = () => shared<Registration[]>("pi-governor/pending", () => []);

export function liveRegistry(): Registry | undefined {
  return slot().apiVersion === API_VERSION ? (slot() as Registry) : undefined;
}

const HOST_PREFIX = "picket-";

/** pi-governor hosts packs too, but has no sandbox. */
export const hostConfines = (): boolean => [...(liveRegistry()?.hosts ?? [])].some((id) => id.startsWith(HOST_PREFIX));

export function removeWhere<T>(list: T[], unwanted: (item: T) => boolean): T[] {
  const removed = list.filter(unwanted);
  for (const item of removed) list.splice(list.indexOf(item), 1);
  return removed;
}

export function replaces(later: Registration, earlier: Registration): boolean {
  return later.owner === earlier.owner && later.pack.id === earlier.pack.id;
}

/** Becomes a host, and returns the way to stop being one. */
export function host(): () => void {
  if (slot().apiVersion === undefined) Object.assign(slot(), emptyRegistry());
  const registry = liveRegistry();
  if (!registry) {
    throw new Error(`a rule registry of version ${slot().apiVersion} is loaded, and Picket speaks ${API_VERSION}`);
  }
  const id = `${HOST_PREFIX}${Math.random().toString(36).slice(2)}`;
  registry.hosts.add(id);
  for (const waiting of removeWhere(pending(), (r) => r.apiVersion === API_VERSION)) {
    ignoringErrors(() => registry.register(waiting));
  }
  return () => {
    const wasHost = registry.hosts?.delete(id);
    if (!wasHost || registry.hosts.size > 0) return;
    const { entries } = registry;
    for (const field of Object.keys(emptyRegistry())) Reflect.deleteProperty(registry, field);
    for (const { registration } of entries) ignoringErrors(() => registration.revoked());
  };
}

function emptyRegistry(): Registry {
  const entries: Registry["entries"] = [];
  const register = (registration: Registration) => {
    if (registration.apiVersion !== API_VERSION) throw new Error(`unknown API version ${registration.apiVersion}`);
    const entry = { registration };
    removeWhere(entries, (earlier) => replaces(registration, earlier.registration));
    entries.push(entry);
    registration.accepted(() => removeWhere(entries, (other) => other === entry));
  };
  return { apiVersion: API_VERSION, register, covered: new WeakSet(), hosts: new Set(), entries };
}

function ignoringErrors(tellPack: () => void): void {
  try {
    tellPack();
  } catch {
    // That pack falls back on its whenNoHost, and the others must still be told.
  }
}
