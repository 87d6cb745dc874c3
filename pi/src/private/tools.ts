// Stands between Pi and its tools: their arguments, their shell, their previews and their results.

import * as pi from "@earendil-works/pi-coding-agent";
import type { Result } from "../admission/results.ts";
import type { CallInfo } from "../daemon/protocol.ts";
import type { ExtensionContext } from "../pi.ts";
import { guardedBy, state } from "./sessions.ts";
import type { AgentSession, Definition, Tool } from "./types.ts";
import { type Method, WRAPPED, wrap, wrapGuarded } from "./wrap.ts";

interface Finished {
  toolCall: { id: string; name: string };
  args: unknown;
  result: Result;
  isError: boolean;
}

export const callInfo = (call: string, name: string, input: unknown): CallInfo => ({ call, tool: { name }, input });

/** Returns a test of whether the bash tool that a session has now runs through its shell. */
export function watchShell({ sessionManager }: ExtensionContext): () => string | undefined {
  return () => {
    const session = state.agentSessions.get(sessionManager);
    if (!session?.getToolDefinition) return "this Pi does not let Picket run its commands";
    const bash = session.getToolDefinition("bash");
    return !bash || WRAPPED in bash.execute ? undefined : "another extension runs the bash tool";
  };
}

export function wrapTools(): void {
  wrapGuarded(
    pi.AgentSession,
    "_afterToolCall",
    "results before they are shown, files read in part, and spill files",
    async ({ admission }, original: Method<[Finished, string?], Promise<Result | undefined>>, finished, parent) => {
      const { toolCall, args, result, isError } = finished;
      const edited = await original(finished, parent);
      const final = {
        content: edited?.content ?? result.content ?? [],
        details: edited?.details ?? result.details,
        structuredContent: (edited ?? result).structuredContent,
        isError: edited?.isError ?? isError,
      };
      const admitted = await admission.results.admit(callInfo(toolCall.id, toolCall.name, args), final);
      return { ...edited, structuredContent: undefined, ...admitted };
    },
  );

  // Pi's own tools are changed in place, not overridden: they stay built in, and another extension may override them.
  wrap(
    pi.AgentSession,
    "_refreshToolRegistry",
    "shell output as it streams, and what the model wrote reaching its tool",
    (self: AgentSession, original: Method<[unknown], void>, options) => {
      state.agentSessions.set(self.sessionManager, self);
      if (!self._baseToolsOverride) routeShellTools(self);
      original(options);
      for (const tool of [...self._toolRegistry.values(), ...self.agent.state.tools]) restoreArguments(self, tool);
    },
  );

  wrapGuarded(
    pi.AgentSession,
    "getToolDefinition",
    "edit previews",
    ({ self }, original: Method<[string], Definition | undefined>, name) => {
      const definition = original(name);
      const renderCall = name === "edit" && (definition?.renderCall ?? self._baseToolDefinitions.get(name)?.renderCall);
      if (!definition || !renderCall) return definition;
      return {
        ...definition,
        renderCall: (args, theme, context) =>
          watchPreview(self, renderCall(args, theme, context), callInfo(context.toolCallId, name, args)),
      };
    },
  );
}

function routeShellTools(session: AgentSession): void {
  const shells = {
    bash: [pi.createBashToolDefinition, pi.createLocalBashOperations],
    powershell: [pi.createPowerShellToolDefinition, pi.createLocalPowerShellOperations],
  } as const;
  for (const [name, [define, local]] of Object.entries(shells)) {
    const definition = session._baseToolDefinitions.get(name);
    if (!definition || WRAPPED in definition.execute) continue;
    const unguarded = definition.execute;
    const execute: Definition["execute"] = (id, input, ...rest) => {
      const shell = guardedBy(session.sessionManager)?.admission.shell;
      if (!shell) return unguarded(id, input, ...rest);
      const shellPath = session.settingsManager.getShellPath();
      const operations = shell.operations(local({ shellPath }), {
        call: callInfo(id, name, input),
        typed: false,
        shell: () => pi.getShellConfig(shellPath),
      });
      const commandPrefix = name === "bash" ? session.settingsManager.getShellCommandPrefix() : undefined;
      const routed = define(session.sessionManager.getCwd(), { operations, commandPrefix }) as unknown as Definition;
      return routed.execute(id, input, ...rest);
    };
    definition.execute = Object.assign(execute, { [WRAPPED]: true });
  }
}

function restoreArguments(session: AgentSession, tool: Tool): void {
  const prepare = tool.prepareArguments ?? ((args: unknown) => args);
  if (WRAPPED in prepare) return;
  const prepareArguments = (args: unknown) => {
    const model = guardedBy(session.sessionManager)?.admission.model;
    const written = model?.asWritten(args);
    // A copy, because some tools prepare their arguments in place, which would write them into history.
    return prepare(written ? structuredClone(written) : args);
  };
  tool.prepareArguments = Object.assign(prepareArguments, { [WRAPPED]: true });
}

/** Pi works the preview out later, and sets it on the component. */
function watchPreview(session: AgentSession, component: object, call: CallInfo): object {
  if (!("preview" in component)) return component;
  let preview = component.preview;
  return Object.defineProperty(component, "preview", {
    get: () => preview,
    set(next: object | undefined) {
      preview = (next && guardedBy(session.sessionManager)?.admission.results.admitPreview(next, call)) ?? next;
    },
  });
}
