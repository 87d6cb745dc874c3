// Every use of a private Pi API. Pi's events cannot keep content out of its history, so these methods are wrapped.
// Each is probed at start; one that is missing is reported as not covered.

import * as ai from "@earendil-works/pi-ai";
import * as pi from "@earendil-works/pi-coding-agent";
import type { Entry, Message } from "../admission/history.ts";
import type { Admission } from "../admission/index.ts";
import type { ReplyStream } from "../admission/model.ts";
import type { ExecutionEvent, Result } from "../admission/results.ts";
import type { CallInfo } from "../daemon/protocol.ts";
import type { Login } from "../egress/route.ts";
import { prepareSteered, steered } from "../egress/steer.ts";
import { shared } from "../packs/registry.ts";
import type { BashOperations, ExtensionContext, ModelName } from "../pi.ts";

/** Sent to extensions just before session_start, so that Picket is ready before any other writes to the session. */
export const BEFORE_START = "picket_before_start";
/** Sent just after session_shutdown, during which other extensions still write to the session. */
export const AFTER_SHUTDOWN = "picket_after_shutdown";

const WRAPPED = Symbol.for("picket/wrapped");
const ADMITTED = Symbol.for("picket/admitted");

interface Tool {
  name: string;
  description: string;
  parameters: unknown;
  prepareArguments?: (args: unknown) => unknown;
}

interface Definition {
  execute(id: string, input: unknown, ...rest: unknown[]): Promise<unknown>;
  renderCall?(args: unknown, theme: unknown, context: { toolCallId: string }): object;
}

interface AgentSession {
  sessionManager: { getCwd(): string };
  settingsManager: { getShellPath(): string | undefined; getShellCommandPrefix(): string | undefined };
  agent: { state: { tools: Tool[]; messages: Message[] } };
  refreshContext(): void;
  getToolDefinition(name: string): Definition | undefined;
  _baseToolDefinitions: Map<string, Definition>;
  _baseToolsOverride: unknown;
  _toolRegistry: Map<string, Tool>;
}

interface Guarded {
  admission: Admission;
  runtime: unknown;
  /** The `!` command that is shown with placeholders, as it was typed. */
  typed?: { shown: string; command: string } | undefined;
}

// The wrappers outlive a reload, and the copy of this file that made them, so they share their state with later copies.
const state = shared("picket/seams", () => ({
  guarded: new Map<object, Guarded>(),
  agentSessions: new WeakMap<object, AgentSession>(),
}));

const missing = new Set<string>();

/** What this Pi does not let Picket admit. */
export const notCovered = (): string[] => [...missing];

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

/** Returns a test of whether the bash tool that a session has now runs through its shell. */
export function watchShell({ sessionManager }: ExtensionContext): () => string | undefined {
  return () => {
    const session = state.agentSessions.get(sessionManager);
    if (!session?.getToolDefinition) return "this Pi does not let Picket run its commands";
    const bash = session.getToolDefinition("bash");
    return !bash || WRAPPED in bash.execute ? undefined : "another extension runs the bash tool";
  };
}

/** Reads auth.json as it is now. What Pi tells extensions can be older than a login in another Pi. */
export async function loginOf({ modelRegistry }: ExtensionContext, provider: string): Promise<Login> {
  const oauth = modelRegistry.getProvider(provider)?.auth.oauth;
  if (!oauth) return undefined;
  const runtime: pi.ModelRuntime = Reflect.get(modelRegistry, "runtime");
  const stored = await runtime.listCredentials();
  if (!stored.some(({ providerId, type }) => providerId === provider && type === "oauth")) return undefined;
  return oauth.isSubscription ? "subscription" : "account";
}

export function installSeams(): void {
  wrapEvents();
  wrapHistory();
  wrapTools();
  wrapTypedCommands();
  wrapModels();
}

type Around<Self, Args extends unknown[], Return> = (
  self: Self,
  original: (...args: Args) => Return,
  ...args: Args
) => Return;

/** The mark is on the method, because a subagent in this process may have its own copy of the class. */
function wrap<Self, Args extends unknown[], Return>(
  owner: { prototype: object } | undefined,
  method: string,
  covers: string,
  around: Around<Self, Args, Return>,
): void {
  const original = owner && Reflect.get(owner.prototype, method);
  if (!owner || typeof original !== "function") missing.add(covers);
  if (!owner || typeof original !== "function" || WRAPPED in original) return;
  function wrapped(this: Self, ...args: Args): Return {
    return around(this, original.bind(this), ...args);
  }
  Reflect.set(owner.prototype, method, Object.assign(wrapped, { [WRAPPED]: true }));
}

function guardedBy(sessionManager: object): Guarded | undefined {
  const guarded = state.guarded.get(sessionManager);
  return guarded?.admission.session.on ? guarded : undefined;
}

/** Wraps a method of a session's object, for as long as that session is guarded. */
function seam<Args extends unknown[], Return>(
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

type Method<Args extends unknown[], Return> = (...args: Args) => Return;
type Event = { type: string; message?: Message; parentToolCallId?: string };

const isExecution = (event: Event): event is Event & ExecutionEvent => event.type.startsWith("tool_execution_");

function wrapEvents(): void {
  seam(
    pi.AgentSession,
    "_emitExtensionEvent",
    "messages on the screen and in the event stream",
    async ({ admission }, original: Method<[Event], Promise<void>>, event) => {
      const { message, type } = event;
      if (type === "turn_start") await admission.catchUp();
      // The parts of a reply come admitted from the model's seam.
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

function wrapHistory(): void {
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
  seam(
    pi.SessionManager,
    "appendLabelChange",
    "labels",
    ({ admission }, original: Method<[string, string?], string>, id, label) =>
      original(id, label && admission.history.admitText(label)),
  );
  // Not awaited, though it could be: that would reorder the message with what the extension does next.
  seam(
    pi.AgentSession,
    "sendCustomMessage",
    "extensions' messages on the screen",
    ({ admission }, original: Method<[object, unknown], unknown>, message, options) =>
      original(admission.history.admitMessageNow(message), options),
  );
  for (const method of ["_queueSteer", "_queueFollowUp"]) {
    seam(
      pi.AgentSession,
      method,
      "queued templates on the screen",
      async ({ admission }, original: Method<[string, unknown], Promise<void>>, text, images) => {
        const admitted = await admission.history.admitPrompt(text);
        if (admitted !== undefined) await original(admitted, images);
      },
    );
  }
  seam(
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

interface Finished {
  toolCall: { id: string; name: string };
  args: unknown;
  result: Result;
  isError: boolean;
}

const callInfo = (call: string, name: string, input: unknown): CallInfo => ({ call, tool: { name }, input });

function wrapTools(): void {
  seam(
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
      for (const tool of [...self._toolRegistry.values(), ...self.agent.state.tools]) giveWhatWasWritten(self, tool);
    },
  );

  seam(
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

function giveWhatWasWritten(session: AgentSession, tool: Tool): void {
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

function wrapTypedCommands(): void {
  const asTyped = (session: { sessionManager: object }, shown: string) => {
    const typed = state.guarded.get(session.sessionManager)?.typed;
    return typed?.shown === shown ? typed.command : shown;
  };
  seam(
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
  seam(
    pi.ExtensionRunner,
    "emitUserBash",
    "denying `!` commands",
    async (
      { admission, self },
      original: Method<[{ command: string }], Promise<{ result?: { output: string } } | undefined>>,
      event,
    ) => {
      const command = asTyped(self, event.command);
      if ((await admission.history.admitPrompt(command, "command")) === undefined) {
        throw new Error("Picket dropped the command, so it did not run");
      }
      const answer = await original({ ...event, command });
      if (!answer?.result) return answer;
      return { result: { ...answer.result, output: admission.history.admitText(answer.result.output) } };
    },
  );
  seam(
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

type StreamOptions = { sessionId?: string; [ADMITTED]?: true } | undefined;
type Stream = (model: ModelName, context: unknown, options: StreamOptions) => ReplyStream;

/** A model call does not always say whose it is. Any guard of this process is better than none. */
function callerOf(runtime: unknown, sessionId?: string): Admission | undefined {
  const all = [...state.guarded.values()];
  const guarded =
    all.find(({ admission }) => admission.session.id === sessionId) ??
    all.find((candidate) => candidate.runtime === runtime) ??
    all[0];
  return guarded?.admission.session.on ? guarded.admission : undefined;
}

function admittedStream(
  runtime: unknown,
  original: Stream,
  ...[model, context, options]: Parameters<Stream>
): ReplyStream {
  const admission = callerOf(runtime, options?.sessionId);
  if (!admission || options?.[ADMITTED]) return original(model, context, options);
  const stream = ai.createAssistantMessageEventStream();
  const request = { model, context, isTurn: options?.sessionId === admission.session.id && "convertToLlm" in options };
  const send = (admitted: unknown) => original(model, admitted, { ...options, [ADMITTED]: true });
  void admission.model.call(request, send, (event) => stream.push(event));
  return stream;
}

function wrapModels(): void {
  wrap(pi.ModelRuntime, "prepareRequest", "requests that a login or a variable sends round the egress", prepareSteered);
  for (const method of ["stream", "streamSimple"]) {
    wrap(pi.ModelRuntime, method, "replies as they stream, summaries, and extensions' model calls", admittedStream);
  }
  for (const method of ["classify", "generateImages"].filter((name) => name in pi.ModelRuntime.prototype)) {
    wrap(
      pi.ModelRuntime,
      method,
      method,
      async (runtime: unknown, original: Method<unknown[], Promise<unknown>>, model, context, options) =>
        original(model, (await callerOf(runtime)?.model.admitRequest(context)) ?? context, options),
    );
  }
  seam(
    pi.ExtensionRunner,
    "emitBeforeProviderRequest",
    "what extensions add to a finished request",
    ({ admission }, original: Method<[unknown], Promise<unknown>>, payload) =>
      admission.model.admitPayload(payload, () => original(payload)),
  );
}

interface ApiProvider {
  api: string;
  stream: Stream;
  streamSimple: Stream;
}

/** Extensions can call pi-ai's complete() and stream() directly. Pi resets that registry at a reload. */
function wrapDirectCalls(): void {
  const { getApiProviders, registerApiProvider } = ai as unknown as {
    getApiProviders?: () => ApiProvider[];
    registerApiProvider?: (provider: ApiProvider) => void;
  };
  if (!getApiProviders || !registerApiProvider) missing.add("extensions' direct calls of pi-ai");
  if (!getApiProviders || !registerApiProvider) return;
  for (const { api, stream, streamSimple } of getApiProviders().filter((provider) => !(WRAPPED in provider))) {
    const admitted =
      (original: Stream): Stream =>
      (...args) =>
        admittedStream(undefined, steered(ai.lazyStream, original), ...args);
    registerApiProvider({ api, stream: admitted(stream), streamSimple: admitted(streamSimple) });
  }
  for (const provider of getApiProviders()) Object.assign(provider, { [WRAPPED]: true });
}
