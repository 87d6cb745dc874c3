// The way that one provider's requests must take: whether they can, and what became of them.

import type { Signed } from "../daemon/protocol.ts";
import type { ModelName } from "../pi.ts";
import type { Attempt } from "./fence.ts";

/** What /login has stored for a provider, if it is not an API key. */
export type Login = "subscription" | "account" | undefined;

export const PLACEHOLDER_KEY = "held-by-picket";

/** Pi's APIs that no setting can bring through the egress. */
const UNSERVED: Record<string, string> = {
  "bedrock-converse-stream": "Pi reaches Bedrock with AWS's own client, in a format that the egress does not serve",
  "openai-codex-responses": "Pi reaches Codex by a WebSocket or with compressed bodies, which the egress cannot read",
};

const STILL_ADMITTED = "Secrets are still redacted without the egress.";

/** Pi decides by the words of an error whether to retry, so these hold no address and no figure. */
export const refusalOf = (cause: string): Error => new Error(`Picket did not send the request: ${cause}`);

export class Route {
  readonly name: string;
  readonly baseUrl: string;
  /** Whether Pi's own credential is sent, as under OpenShell. */
  readonly ownKey: boolean;
  #signed = 0;
  #refused = 0;
  #lastRefusal = "";
  #escaped = false;

  constructor(name: string, baseUrl: string, ownKey: boolean) {
    this.name = name;
    this.baseUrl = baseUrl;
    this.ownKey = ownKey;
  }

  /** Why no request of this model can be sent, with the repair. */
  obstacle({ api }: ModelName, login: Login, apiKey?: string): string | undefined {
    const unserved = UNSERVED[api];
    if (unserved) return `${unserved}. To use it, ${this.#removal} and give Pi the credentials. ${STILL_ADMITTED}`;
    if (this.#escaped) return this.#escape;
    if (this.ownKey) return undefined;
    const ending = this.#endOfSubscription(login, apiKey);
    if (!ending) return undefined;
    return (
      `Pi has a subscription login for ${this.name}, and the egress would bill its API key in place of it. ` +
      `To use the key, ${ending}. To use the subscription, ${this.#removal}.`
    );
  }

  /** Takes note of a finished request. Returns what the person must be told, if it did not take the egress. */
  review(attempt: Attempt, answered: boolean): string | undefined {
    if (attempt.arrived) return undefined;
    if (answered) {
      this.#escaped = true;
      return this.#escape;
    }
    if (!attempt.stopped) return undefined;
    const cause = `the code that sends the requests of ${this.name} tried to go round the egress. ${this.#repair}`;
    this.countRefusal(`it tried to ${attempt.stopped}`);
    return cause;
  }

  count({ receipt, reason }: Signed): void {
    if (receipt) this.#signed++;
    else this.countRefusal(reason);
  }

  countRefusal(cause = ""): void {
    this.#refused++;
    this.#lastRefusal = cause;
  }

  /** For /picket. It claims only what has happened. */
  describe(): string {
    const last = this.#lastRefusal && ` (the last: ${this.#lastRefusal})`;
    const refused = this.#refused > 0 ? `, ${this.#refused} refused${last}` : "";
    const verb = this.#signed > 0 ? "go" : "must go";
    return `requests to ${this.name} ${verb} through ${this.baseUrl}: ${this.#signed} signed so far${refused}`;
  }

  #endOfSubscription(login: Login, apiKey = ""): string | undefined {
    if (login === "subscription") return "run /logout";
    // Without the placeholder, Pi would prefer this variable to an API key.
    if (this.name === "anthropic" && process.env.ANTHROPIC_OAUTH_TOKEN) return "unset ANTHROPIC_OAUTH_TOKEN";
    return apiKey.includes("sk-ant-oat") ? "take the token out of auth.json or --api-key" : undefined;
  }

  get #removal(): string {
    return `remove the [[provider]] for ${this.name} from your picket.toml`;
  }

  get #repair(): string {
    return `Remove the extension that does this (\`pi list\`), or ${this.#removal}.`;
  }

  get #escape(): string {
    return `a reply from ${this.name} did not come through the egress, so no more requests are sent. ${this.#repair}`;
  }
}
