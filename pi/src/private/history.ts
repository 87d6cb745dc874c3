// Admits what Pi saves or queues without an event.

import * as pi from "@earendil-works/pi-coding-agent";
import type { Entry, Message } from "../admission/history.ts";
import { state } from "./sessions.ts";
import { type Method, wrap, wrapGuarded } from "./wrap.ts";

export function wrapHistory(): void {
  wrap(
    pi.SessionManager,
    "_appendEntry",
    "extensions' entries and session names",
    (sessionManager: object, original: Method<[Entry], void>, entry) => {
      const admission = state.guarded.get(sessionManager)?.admission;
      if (!admission) return original(entry);
      if (admission.session.on) admission.history.admitEntry(entry);
      else admission.missedEntries = true;
      return admission.history.save(entry, original);
    },
  );
  wrapGuarded(
    pi.SessionManager,
    "appendLabelChange",
    "labels",
    ({ admission }, original: Method<[string, string?], string>, id, label) =>
      original(id, label && admission.history.admitText(label)),
  );
  // Not awaited, though it could be: that would reorder the message with what the extension does next.
  wrapGuarded(
    pi.AgentSession,
    "sendCustomMessage",
    "extensions' messages on the screen",
    ({ admission }, original: Method<[object, unknown], unknown>, message, options) =>
      original(admission.history.admitMessageNow(message), options),
  );
  for (const method of ["_queueSteer", "_queueFollowUp"]) {
    wrapGuarded(
      pi.AgentSession,
      method,
      "queued templates on the screen",
      async ({ admission }, original: Method<[string, unknown], Promise<void>>, text, images) => {
        const admitted = await admission.history.admitPrompt(text);
        if (admitted !== undefined) await original(admitted, images);
      },
    );
  }
  wrapGuarded(
    pi.AgentSession,
    "_preparePromptAndToolLoadout",
    "sending a redacted system prompt only once",
    (
      { admission: { history }, self },
      original: Method<[unknown, Message[]?], Message | undefined>,
      options,
      messages,
    ) => {
      const update = original(options, messages);
      self.agent.state.tools = self.agent.state.tools.map((tool) => history.asDeclared(tool));
      return history.withoutRepeats(update, messages ?? self.agent.state.messages);
    },
  );
}
