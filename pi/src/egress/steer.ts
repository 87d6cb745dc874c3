// Sends each model request of a provider that the policy names to the egress, or refuses it.
// Registering the provider is not enough: Pi takes the address from a login, a variable or the caller's model first.

import type { AssistantMessage, AssistantMessageEvent, ModelName } from "../pi.ts";
import { Attempt, currentAttempt, inside, outside } from "./fence.ts";
import { signerOf } from "./receipts.ts";
import { type Login, PLACEHOLDER_KEY, type Route, refusalOf } from "./route.ts";

type Options = { sessionId?: string; apiKey?: string; env?: Record<string, string> } | undefined;
type Events = AsyncIterable<AssistantMessageEvent>;
type Send<Result> = (model: ModelName, context: unknown, options: Options) => Result;
type Outcome = Pick<AssistantMessage, "stopReason" | "errorMessage">;

/** A request as Pi has it once the credentials are resolved. */
interface Prepared {
  provider: Record<string, Send<unknown> | undefined>;
  model: ModelName;
  options: Options;
}

/** Stands around Pi's last step before a provider's code runs. Pi shows a rejection as the request's error. */
export async function prepareSteered(
  _runtime: unknown,
  prepare: (model: ModelName, options: Options) => Promise<Prepared>,
  model: ModelName,
  options: Options,
): Promise<Prepared> {
  const routed = await routeRequest(model, options);
  const prepared = await prepare(model, options);
  if (!routed) return prepared;
  routed.check(model, prepared.options?.apiKey);
  return { ...prepared, provider: routed.around(prepared.provider) };
}

/** For an extension's direct call of one of pi-ai's APIs. */
export function steered<Stream extends Events>(
  lazyStream: (model: never, start: () => Promise<Events>) => Stream,
  send: Send<Stream>,
): Send<Stream> {
  return (model, context, options) => {
    if (currentAttempt()) return send(model, context, options);
    return lazyStream(model as never, async () => {
      const routed = await routeRequest(model, options);
      return routed ? routed.stream(send, model, context, options) : send(model, context, options);
    });
  };
}

/** Rejects if the request cannot take the egress, before Pi renews a login that would not be used. */
async function routeRequest(model: ModelName, options: Options): Promise<RoutedRequest | undefined> {
  const signer = signerOf(options?.sessionId);
  if (!signer) return undefined;
  const { providers, session } = signer;
  const route = await outside(() => providers.routeFor(session, model.provider));
  if (!route) return undefined;
  const login = await providers.loginFor(session, route);
  const routed = new RoutedRequest(route, login, (text) => session.warnOnce(text));
  routed.check(model, options?.apiKey);
  return routed;
}

/** One request on its route. */
class RoutedRequest {
  readonly #route: Route;
  readonly #login: Login;
  readonly #warn: (text: string) => void;
  /** A provider may hand its request on to another. */
  readonly #outer = currentAttempt();
  readonly #attempt = new Attempt();

  constructor(route: Route, login: Login, warn: (text: string) => void) {
    this.#route = route;
    this.#login = login;
    this.#warn = warn;
  }

  check(model: ModelName, apiKey: string | undefined): void {
    const obstacle = this.#route.obstacle(model, this.#login, apiKey);
    if (!obstacle) return;
    this.#route.countRefusal(obstacle);
    throw refusalOf(obstacle);
  }

  /** The provider, with each of its ways to send kept to the route. */
  around(provider: Prepared["provider"]): Prepared["provider"] {
    const kept = Object.create(provider);
    for (const method of ["stream", "streamSimple", "fetchDeferred"]) {
      const send = provider[method]?.bind(provider) as Send<Events> | undefined;
      if (send) kept[method] = this.stream.bind(this, send);
    }
    for (const method of ["classify", "generateImages"]) {
      const send = provider[method]?.bind(provider) as Send<Promise<Outcome>> | undefined;
      if (send) kept[method] = this.#call.bind(this, send);
    }
    return kept;
  }

  async *stream(send: Send<Events>, ...request: Parameters<Send<Events>>): Events {
    try {
      const events = this.#start(send, ...request)[Symbol.asyncIterator]();
      for (;;) {
        // A generator does its work when it is asked for the next event.
        const { done, value: event } = await inside(this.#attempt, () => events.next());
        if (done) return;
        if (event.type === "done") this.#finish(event.message);
        if (event.type === "error") this.#finish(event.error);
        yield event;
      }
    } catch (error) {
      throw this.#explain(error);
    } finally {
      this.#attempt.open = false;
    }
  }

  async #call(send: Send<Promise<Outcome>>, ...request: Parameters<Send<Events>>): Promise<Outcome> {
    try {
      const outcome = await this.#start(send, ...request);
      this.#finish(outcome);
      return outcome;
    } catch (error) {
      throw this.#explain(error);
    } finally {
      this.#attempt.open = false;
    }
  }

  #start<Result>(send: Send<Result>, model: ModelName, context: unknown, options: Options): Result {
    const { baseUrl, ownKey } = this.#route;
    const pointed = { ...model, baseUrl };
    // Azure's client prefers its option to its variables, and those to the model. streamSimple drops the option.
    const azure = { azureBaseUrl: baseUrl, env: { ...options?.env, AZURE_OPENAI_BASE_URL: baseUrl } };
    // Without a key, Vertex's client would fetch a token that the egress drops.
    const key = ownKey ? {} : { apiKey: PLACEHOLDER_KEY };
    const steeredOptions = { ...withFreeHooks(options), ...azure, ...key };
    return inside(this.#attempt, () => send(pointed, context, steeredOptions));
  }

  #finish(outcome: Outcome): void {
    const failed = outcome.stopReason === "error" || outcome.stopReason === "aborted";
    if (this.#outer && this.#attempt.arrived) this.#outer.arrived = true;
    const cause = this.#route.review(this.#attempt, !failed);
    if (!cause) return;
    if (failed) outcome.errorMessage = refusalOf(cause).message;
    else this.#warn(cause);
  }

  #explain(error: unknown): unknown {
    const cause = this.#route.review(this.#attempt, false);
    return cause ? refusalOf(cause) : error;
  }
}

/** The hooks in the options run other extensions' handlers, whose own traffic is not the model request. */
function withFreeHooks(options: Options): Options {
  const entries = Object.entries(options ?? {}).filter(([name]) => /^on[A-Z]/.test(name));
  const free: Record<string, unknown> = { ...options };
  for (const [name, hook] of entries) {
    if (typeof hook === "function")
      free[name] = (...args: unknown[]) => outside(() => Reflect.apply(hook, options, args));
  }
  return free;
}
