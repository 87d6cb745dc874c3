// Admits the commands that a person types with `!`, and their output.

import * as pi from "@earendil-works/pi-coding-agent";
import type { BashOperations } from "../pi.ts";
import { guardedBy, state } from "./sessions.ts";
import { callInfo } from "./tools.ts";
import { type Method, wrapGuarded } from "./wrap.ts";

export function wrapTypedCommands(): void {
  const asTyped = (session: { sessionManager: object }, shown: string) => {
    const typed = state.guarded.get(session.sessionManager)?.typed;
    return typed?.shown === shown ? typed.command : shown;
  };
  wrapGuarded(
    pi.InteractiveMode,
    "handleBashCommand",
    "`!` commands on the screen",
    async ({ admission, self }, original: Method<[string, boolean], Promise<void>>, command, excluded) => {
      const shown = await admission.history.admitPrompt(command, "command");
      const guarded = guardedBy(self.sessionManager);
      if (shown === undefined || !guarded) return;
      guarded.typed = { shown, command };
      await original(shown, excluded).finally(() => {
        guarded.typed = undefined;
      });
    },
  );
  wrapGuarded(
    pi.ExtensionRunner,
    "emitUserBash",
    "denying `!` commands",
    async (
      { admission, self },
      original: Method<[{ command: string }], Promise<{ result?: { output: string } } | undefined>>,
      event,
    ) => {
      const command = asTyped(self, event.command);
      const admitted = await admission.history.admitPrompt(command, "command");
      if (admitted === undefined) {
        throw new Error("Picket dropped the command, so it did not run");
      }
      const answer = await original({ ...event, command });
      if (!answer?.result) return answer;
      return { result: { ...answer.result, output: admission.history.admitText(answer.result.output) } };
    },
  );
  wrapGuarded(
    pi.AgentSession,
    "executeBash",
    "the output of `!` commands as it streams",
    (
      { admission: { shell }, self },
      original: Method<[string, unknown, { operations?: BashOperations }?], Promise<unknown>>,
      shown,
      onChunk,
      options,
    ) => {
      const command = asTyped(self, shown);
      const shellPath = self.settingsManager.getShellPath();
      const call = callInfo(`typed-${Date.now()}`, "bash", { command });
      const inner = options?.operations ?? pi.createLocalBashOperations({ shellPath });
      const operations = shell.operations(inner, {
        call,
        typed: true,
        shell: options?.operations ? undefined : () => pi.getShellConfig(shellPath),
      });
      return original(command, onChunk, { ...options, operations }).finally(() => shell.finish(call.call));
    },
  );
}
