// Admits Pi's events before the screen, the event stream or another extension gets them.

import * as pi from "@earendil-works/pi-coding-agent";
import type { Message } from "../admission/history.ts";
import type { ExecutionEvent } from "../admission/results.ts";
import { guardedBy } from "./sessions.ts";
import { type Method, wrap, wrapGuarded } from "./wrap.ts";

/** Sent to extensions just before session_start, so that Picket is ready before any other writes to the session. */
export const BEFORE_START = "picket_before_start";
/** Sent just after session_shutdown, during which other extensions still write to the session. */
export const AFTER_SHUTDOWN = "picket_after_shutdown";

type Event = { type: string; message?: Message; parentToolCallId?: string };

const isExecution = (event: Event): event is Event & ExecutionEvent => event.type.startsWith("tool_execution_");

export function wrapEvents(): void {
  wrapGuarded(
    pi.AgentSession,
    "_emitExtensionEvent",
    "messages on the screen and in the event stream",
    async ({ admission }, original: Method<[Event], Promise<void>>, event) => {
      const { message, type } = event;
      if (type === "turn_start") await admission.catchUp();
      // The parts of a reply come admitted from the wrapper of the model call.
      const whole = type === "message_end" || (type === "message_start" && message?.role !== "assistant");
      if (message && whole) await admission.history.admitMessage(message);
      if (isExecution(event)) await admission.results.admitEvent(event);
      await original(event);
      if (message && whole) await admission.history.admitMessage(message); // a handler may have put text back
    },
  );

  wrap(
    pi.ExtensionRunner,
    "emit",
    "nested calls in the event stream, and extensions' summaries",
    async (self: { sessionManager: object }, original: Method<[Event], Promise<unknown>>, event) => {
      if (event.type === "session_start") await original({ type: BEFORE_START });
      const admission = guardedBy(self.sessionManager)?.admission;
      if (isExecution(event) && event.parentToolCallId) await admission?.results.admitEvent(event);
      const result = await original(event);
      if (event.type === "session_shutdown") await original({ type: AFTER_SHUTDOWN });
      const summarised = event.type === "session_before_compact" || event.type === "session_before_tree";
      return admission && summarised ? admission.history.admitSummary(result) : result;
    },
  );
}
