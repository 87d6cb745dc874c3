// Admits each model request and its reply, and steers the request to the egress.

import * as ai from "@earendil-works/pi-ai";
import * as pi from "@earendil-works/pi-coding-agent";
import type { Admission } from "../admission/index.ts";
import type { ReplyStream } from "../admission/model.ts";
import { prepareSteered, steered } from "../egress/steer.ts";
import type { ModelName } from "../pi.ts";
import { state } from "./sessions.ts";
import { type Method, missing, WRAPPED, wrap, wrapGuarded } from "./wrap.ts";

const ADMITTED = Symbol.for("picket/admitted");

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
  const isTurn = options?.sessionId === admission.session.id && "convertToLlm" in options;
  const request = { model, context, isTurn };
  const send = (admitted: unknown) => original(model, admitted, { ...options, [ADMITTED]: true });
  void admission.model.call(request, send, (event) => stream.push(event));
  return stream;
}

export function wrapModels(): void {
  wrap(pi.ModelRuntime, "prepareRequest", "requests that a login or a variable sends round the egress", prepareSteered);
  for (const method of ["stream", "streamSimple"]) {
    wrap(pi.ModelRuntime, method, "replies as they stream, summaries, and extensions' model calls", admittedStream);
  }
  for (const method of ["classify", "generateImages"].filter((name) => name in pi.ModelRuntime.prototype)) {
    wrap(
      pi.ModelRuntime,
      method,
      method,
      async (runtime: unknown, original: Method<unknown[], Promise<unknown>>, model, context, options) => {
        const admitted = await callerOf(runtime)?.model.admitRequest(context);
        return original(model, admitted ?? context, options);
      },
    );
  }
  wrapGuarded(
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
export function wrapDirectCalls(): void {
  const { getApiProviders, registerApiProvider } = ai as unknown as {
    getApiProviders?: () => ApiProvider[];
    registerApiProvider?: (provider: ApiProvider) => void;
  };
  if (!getApiProviders || !registerApiProvider) {
    missing.add("extensions' direct calls of pi-ai");
    return;
  }
  for (const { api, stream, streamSimple } of getApiProviders().filter((provider) => !(WRAPPED in provider))) {
    const admitted =
      (original: Stream): Stream =>
      (...args) =>
        admittedStream(undefined, steered(ai.lazyStream, original), ...args);
    registerApiProvider({ api, stream: admitted(stream), streamSimple: admitted(streamSimple) });
  }
  for (const provider of getApiProviders()) Object.assign(provider, { [WRAPPED]: true });
}
