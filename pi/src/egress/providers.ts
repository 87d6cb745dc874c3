// Keeps Pi's providers pointed at the egress, with a placeholder for a key, as the policy's [[provider]] tables say.

import { startDaemon, stateDir } from "../daemon/binary.ts";
import type { ProviderList } from "../daemon/protocol.ts";
import { Wire } from "../daemon/wire.ts";
import { explain, Failure } from "../failure.ts";
import type { ExtensionAPI, ExtensionContext } from "../pi.ts";
import type { Session } from "../session/session.ts";
import { hasPolicy, lacksProviders, policyMentions, readPolicy } from "./policy-file.ts";
import { bypassProxy } from "./proxy.ts";
import { type Login, PLACEHOLDER_KEY, Route, refusalOf } from "./route.ts";

const START_TIMEOUT_MS = 5000;
const NAME_HINT = "Its name must be Pi's id for the provider, as in `pi --list-models`.";

interface Model {
  provider: string;
  baseUrl: string;
}

export type LoginOf = (ctx: ExtensionContext, provider: string) => Promise<Login>;

export class Providers {
  readonly #pi: ExtensionAPI;
  readonly #loginOf: LoginOf;
  readonly #pointed: (baseUrl: string) => void;
  readonly #routes = new Map<string, Route>();
  /** The version of the policy that the daemon's latest answer came from. */
  #source: "current" | "last good" | "none" = "none";
  /** The text of a policy in which the daemon found no provider. While the file holds it, there is nothing to ask. */
  #policyWithoutProviders: string | undefined;
  #firstAnswer: Promise<void> = Promise.resolve();

  constructor(pi: ExtensionAPI, loginOf: LoginOf, pointed: (baseUrl: string) => void) {
    this.#pi = pi;
    this.#loginOf = loginOf;
    this.#pointed = pointed;
  }

  has(provider = ""): boolean {
    return this.#routes.has(provider);
  }

  routeAt(url: string): Route | undefined {
    return [...this.#routes.values()].find(({ baseUrl }) => url.startsWith(`${baseUrl}/`));
  }

  /** For before Pi chooses its model, which waits for the daemon only if the policy looks as if it has a provider. */
  async start(): Promise<void> {
    if (!hasPolicy()) return;
    const policy = readPolicy();
    this.#firstAnswer = this.#askWithoutSession(policy);
    if (!lacksProviders(policy)) await this.#firstAnswer;
  }

  /** Resolves once the keys that the policy names have left the environment, or the daemon has failed to say. */
  started(): Promise<void> {
    return this.#firstAnswer;
  }

  /** Takes up edits to the policy. */
  async follow(session: Session, provider = session.ctx.model?.provider): Promise<void> {
    await this.#firstAnswer;
    const known = this.#policyWithoutProviders;
    if (known !== undefined && known === readPolicy()) return;
    await this.#ask(session, provider);
  }

  /** The route that a request must take now, if any. Rejects if the policy may hold one that is not known. */
  async routeFor(session: Session, provider: string): Promise<Route | undefined> {
    await this.follow(session, provider);
    if (this.#isRouteUnknown(provider)) throw refusalOf(routeUnknown(provider));
    return this.#routes.get(provider);
  }

  async loginFor(session: Session, { name, ownKey }: Route): Promise<Login> {
    const login = await this.#loginOf(session.ctx, name);
    if (login === "account" && !ownKey) {
      session.warnOnce(`Pi's login for ${name} is not used: the egress sends its own key. /logout removes the login.`);
    }
    return login;
  }

  /** For /picket. */
  async describe(session: Session): Promise<string> {
    const problem = await this.#ask(session, session.ctx.model?.provider);
    const { model } = session.ctx;
    const provider = model?.provider ?? "this model";
    const route = this.#routes.get(provider);
    const notWorking = (cause: string) => `not working, so no request to ${provider} is sent: ${cause}`;
    if (this.#isRouteUnknown(provider)) return notWorking(routeUnknown(provider));
    const halted = session.on && this.#source === "none";
    if (halted && problem) return notWorking(problem);
    if (!model || !route) {
      return `not in use, so requests go straight to ${provider}${problem ? `; ${problem}` : ""}`;
    }
    const obstacle = problem ?? route.obstacle(model, await this.loginFor(session, route));
    return obstacle ? notWorking(obstacle) : route.describe();
  }

  /** A failure is left to {@link follow}, which can tell the person. */
  async #askWithoutSession(policy: string | undefined): Promise<void> {
    const dial = () => Wire.dial(stateDir(), { brief() {}, evaluate() {} });
    try {
      const wire = await dial().catch(() => startDaemon().then(dial));
      const close = () => wire.close(new Failure("the providers are known", ""));
      const providers = (await wire.request("providers", "{}", START_TIMEOUT_MS).finally(close)) as ProviderList;
      this.#point(providers);
      this.#remember(policy, providers);
    } catch {
      // Each request asks again.
    }
  }

  /** Resolves to what keeps the egress from working, if anything does. */
  async #ask(session: Session, provider: string | undefined): Promise<string | undefined> {
    // While Picket is off, only a request that may need the egress waits for the daemon.
    const mayNeedEgress = session.on ? hasPolicy() : policyMentions(provider);
    if (this.#routes.size === 0 && !mayNeedEgress) return undefined;
    const policy = readPolicy();
    try {
      const providers = await session.request<ProviderList>("providers");
      const models = session.ctx.modelRegistry.getAll();
      this.#point(providers, models);
      this.#remember(policy, providers);
      for (const { name } of providers.list ?? []) {
        if (models.some((model) => model.provider === name)) continue;
        session.warnOnce(`Pi has no provider "${name}", so that [[provider]] guards nothing. ${NAME_HINT}`);
      }
      // Without a list, the problem is a broken file, of which the session has told.
      if (providers.list && providers.problem) session.warnOnce(providers.problem);
      return providers.problem;
    } catch (error) {
      this.#source = "none";
      this.#policyWithoutProviders = undefined;
      return explain(error);
    }
  }

  /** The text must agree with the answer, since the daemon may have read the file halfway through a save. */
  #remember(policy: string | undefined, { list, lastGood, problem }: ProviderList): void {
    const foundNone = list?.length === 0 && !lastGood && !problem;
    this.#policyWithoutProviders = foundNone && lacksProviders(policy) ? policy : undefined;
  }

  /** The edit that broke the file may be the very one that added the provider. */
  #isRouteUnknown(provider: string): boolean {
    return this.#source !== "current" && !this.has(provider) && policyMentions(provider);
  }

  /** models shows where an extension that came later has registered the provider anew. */
  #point({ list, lastGood, keyEnvs = [] }: ProviderList, models: readonly Model[] = []): void {
    for (const name of keyEnvs) delete process.env[name];
    if (!list) {
      this.#source = "none"; // the providers stay as they were
      return;
    }
    this.#source = lastGood ? "last good" : "current";
    for (const name of this.#routes.keys()) {
      if (list.some((provider) => provider.name === name)) continue;
      this.#routes.delete(name);
      this.#pi.unregisterProvider(name);
    }
    for (const { name, baseUrl, keyEnv, ownKey = false } of list) {
      if (keyEnv) delete process.env[keyEnv];
      const known = this.#routes.get(name)?.baseUrl === baseUrl;
      const redirected = models.some((model) => model.provider === name && model.baseUrl !== baseUrl);
      if (known && !redirected) continue;
      if (!known) this.#routes.set(name, new Route(name, baseUrl, ownKey));
      bypassProxy(new URL(baseUrl));
      this.#pointed(baseUrl);
      this.#pi.registerProvider(name, ownKey ? { baseUrl } : { baseUrl, apiKey: PLACEHOLDER_KEY });
    }
  }
}

const routeUnknown = (provider: string) =>
  `your picket.toml mentions ${provider}, whose requests may have to take the egress, ` +
  "but the file does not load or the daemon does not answer. Run `picket doctor` for the cause and the repair.";
