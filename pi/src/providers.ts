// Keeps Pi's providers pointed at the egress, with a placeholder for a key, as the policy's [[provider]] tables say.

import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { startDaemon, stateDir } from "./binary.ts";
import { explain, Failure } from "./failure.ts";
import type { ExtensionAPI } from "./pi.ts";
import type { ProviderList } from "./protocol.ts";
import type { Session } from "./session.ts";
import { Wire } from "./wire.ts";

const PLACEHOLDER_KEY = "held-by-picket";
const START_TIMEOUT_MS = 5000;
const NAME_HINT = "Its name must be Pi's id for the provider, as in `pi --list-models`.";

interface Model {
  provider: string;
  baseUrl: string;
}

export class Providers {
  readonly #pi: ExtensionAPI;
  readonly #pointed: (baseUrl: string) => void;
  readonly #baseUrls = new Map<string, string>();

  constructor(pi: ExtensionAPI, pointed: (baseUrl: string) => void) {
    this.#pi = pi;
    this.#pointed = pointed;
  }

  baseUrlOf(provider = ""): string | undefined {
    return this.#baseUrls.get(provider);
  }

  /** For before there is a session. A failure is left to {@link follow}, which can tell the person. */
  async start(): Promise<void> {
    if (!mayHaveProviders()) return;
    const dial = () => Wire.dial(stateDir(), { brief() {}, evaluate() {} });
    try {
      const wire = await dial().catch(() => startDaemon().then(dial));
      const close = () => wire.close(new Failure("the providers are known", ""));
      this.#point((await wire.request("providers", "{}", START_TIMEOUT_MS).finally(close)) as ProviderList);
    } catch {
      // Until then Pi has no key for the provider, which is the safe side.
    }
  }

  /** Takes up edits to the policy. Resolves to what keeps the egress from working, if anything does. */
  async follow(session: Session): Promise<string | undefined> {
    if (this.#baseUrls.size === 0 && !mayHaveProviders()) return undefined;
    try {
      const providers = await session.request<ProviderList>("providers");
      const models = session.ctx.modelRegistry.getAll();
      this.#point(providers, models);
      for (const { name } of providers.list ?? []) {
        if (models.some((model) => model.provider === name)) continue;
        session.warnOnce(`Pi has no provider "${name}", so that [[provider]] guards nothing. ${NAME_HINT}`);
      }
      if (providers.problem) session.warnOnce(providers.problem);
      return providers.problem;
    } catch (error) {
      return explain(error);
    }
  }

  /** For /picket. */
  async describe(session: Session): Promise<string> {
    const problem = await this.follow(session);
    const { provider = "this model", baseUrl } = session.ctx.model ?? {};
    if (!baseUrl || baseUrl !== this.baseUrlOf(provider)) {
      return `not in use for ${provider}, whose requests need no receipt${problem ? `; ${problem}` : ""}`;
    }
    return problem
      ? `not working, so no request to ${provider} is sent: ${problem}`
      : `requests to ${provider} go through ${baseUrl}, each with a receipt`;
  }

  /** models shows where an extension that came later has registered the provider anew. */
  #point({ list, keyEnvs = [] }: ProviderList, models: readonly Model[] = []): void {
    for (const name of keyEnvs) delete process.env[name];
    if (!list) return; // the policy is broken, and the providers stay as they were
    for (const name of this.#baseUrls.keys()) {
      if (list.some((provider) => provider.name === name)) continue;
      this.#baseUrls.delete(name);
      this.#pi.unregisterProvider(name);
    }
    for (const { name, baseUrl, keyEnv, ownKey } of list) {
      if (keyEnv) delete process.env[keyEnv];
      const astray = models.some((model) => model.provider === name && model.baseUrl !== baseUrl);
      if (this.#baseUrls.get(name) === baseUrl && !astray) continue;
      bypassProxy(new URL(baseUrl));
      this.#pointed(baseUrl);
      this.#pi.registerProvider(name, ownKey ? { baseUrl } : { baseUrl, apiKey: PLACEHOLDER_KEY });
      this.#baseUrls.set(name, baseUrl);
    }
  }
}

/** Spares most users a wait for the daemon while Pi starts. The file is found as in internal/base/home. */
function mayHaveProviders(): boolean {
  const { PICKET_HOME, XDG_CONFIG_HOME = "" } = process.env;
  const config = isAbsolute(XDG_CONFIG_HOME) ? XDG_CONFIG_HOME : join(homedir(), ".config");
  try {
    return readFileSync(join(PICKET_HOME || join(config, "picket"), "picket.toml")).includes("provider");
  } catch {
    return false;
  }
}

/** Pi hands even loopback requests to HTTP_PROXY, which cannot reach this machine's egress. */
function bypassProxy({ hostname, host }: URL): void {
  const { env } = process;
  const proxied = env.http_proxy || env.HTTP_PROXY || env.https_proxy || env.HTTPS_PROXY;
  const name = env.no_proxy === undefined ? "NO_PROXY" : "no_proxy";
  const hosts = (env[name] ?? "").split(/[,\s]+/).filter(Boolean);
  if (!proxied || !/^(127\.|\[::1\]$|localhost$)/.test(hostname) || hosts.includes("*") || hosts.includes(host)) return;
  env[name] = [...hosts, host].join(",");
}
