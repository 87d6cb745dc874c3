// Keeps the code that sends one model request from reaching anything but the egress.
// That code may be another extension's, and need not heed the base URL that it is given.

import { AsyncLocalStorage } from "node:async_hooks";
import { ChildProcess } from "node:child_process";
import { Socket } from "node:net";
import { shared } from "../globals.ts";

/** What became of one model request. */
export class Attempt {
  /** Work that outlives the request, such as a timer that it started, is no part of it. */
  open = true;
  /** Whether the egress, or the signer in its place, has answered. */
  arrived = false;
  /** What the request tried in place of the egress. */
  stopped: string | undefined;
}

// The fence outlives a reload, even one after an upgrade, so these names must stay.
const state = shared("picket/fence", () => ({ trips: new AsyncLocalStorage<Attempt | undefined>(), raised: false }));

export function currentAttempt(): Attempt | undefined {
  const attempt = state.trips.getStore();
  return attempt?.open ? attempt : undefined;
}

export const inside = <T>(attempt: Attempt, work: () => T): T => state.trips.run(attempt, work);
export const outside = <T>(work: () => T): T => state.trips.run(undefined, work);

/** Nothing changes for code that runs outside an attempt. */
export function raiseFence(isEgress: (url: string) => boolean): void {
  if (state.raised) return;
  state.raised = true;
  fenceFetch(isEgress);
  fenceSockets();
  fencePrograms();
}

function stop(attempt: Attempt, action: string): Error {
  attempt.stopped ??= action;
  return new Error(`Picket does not let a model request ${action}`);
}

function fenceFetch(isEgress: (url: string) => boolean): void {
  const send = globalThis.fetch;
  globalThis.fetch = async (input, init) => {
    const attempt = currentAttempt();
    if (!attempt) return send(input, init);
    const url = input instanceof Request ? input.url : String(input);
    if (!isEgress(url)) {
      // A throw would be retried.
      return new Response(stop(attempt, `reach ${new URL(url).host}`).message, { status: 403 });
    }
    const response = await outside(() => send(input, init));
    // A wrapper that was there before Picket's may have changed the address. The signer's refusal has none.
    attempt.arrived ||= !response.url || isEgress(response.url);
    return response;
  };
}

/** WebSockets, node:http and an imported fetch all end here. */
function fenceSockets(): void {
  const connect = Socket.prototype.connect;
  Socket.prototype.connect = function (this: Socket, ...args: unknown[]) {
    const attempt = currentAttempt();
    if (!attempt) return Reflect.apply(connect, this, args);
    const error = stop(attempt, "open a socket of its own");
    // As for any failed connection, writes wait, and the caller has time to listen for the error.
    Reflect.set(this, "connecting", true);
    setImmediate(() => this.destroy(error));
    return this;
  };
}

function fencePrograms(): void {
  const spawn = Reflect.get(ChildProcess.prototype, "spawn");
  Reflect.set(ChildProcess.prototype, "spawn", function (this: ChildProcess, ...args: unknown[]) {
    const attempt = currentAttempt();
    if (attempt) throw stop(attempt, "start a program");
    return Reflect.apply(spawn, this, args);
  });
}
