// This folder holds every use of a private Pi API. Pi's events cannot keep content out of its history, so methods are
// wrapped. Each is probed at start; one that is missing is reported as not covered.

import type { Admission } from "../admission/index.ts";
import type { ExtensionContext } from "../pi.ts";
import { wrapEvents } from "./events.ts";
import { wrapHistory } from "./history.ts";
import { wrapDirectCalls, wrapModels } from "./models.ts";
import { state } from "./sessions.ts";
import { wrapTools } from "./tools.ts";
import { wrapTypedCommands } from "./typed-commands.ts";

export { AFTER_SHUTDOWN, BEFORE_START } from "./events.ts";
export { loginOf } from "./login.ts";
export { watchShell } from "./tools.ts";
export { notCovered } from "./wrap.ts";

/** Routes a session's content through its admission, until the returned function is called. */
export function attach(ctx: ExtensionContext, admission: Admission): () => void {
  const { sessionManager, modelRegistry } = ctx;
  const guarded = { admission, runtime: Reflect.get(modelRegistry, "runtime") };
  state.guarded.set(sessionManager, guarded);
  admission.refresh = () => state.agentSessions.get(sessionManager)?.refreshContext();
  wrapDirectCalls();
  return () => {
    if (state.guarded.get(sessionManager) === guarded) state.guarded.delete(sessionManager);
  };
}

export function installWrappers(): void {
  wrapEvents();
  wrapHistory();
  wrapTools();
  wrapTypedCommands();
  wrapModels();
}
