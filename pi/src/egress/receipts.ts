// Points Pi's providers at the egress, and gets a receipt for each attempt of each request to it.
// Pi's hooks see neither the final bytes nor every request, so this is done in fetch.

import type { Admission } from "../admission/index.ts";
import { READMITTED } from "../admission/model.ts";
import type { Signed } from "../daemon/protocol.ts";
import { explain } from "../failure.ts";
import { shared } from "../globals.ts";
import type { ExtensionAPI } from "../pi.ts";
import type { Session } from "../session/session.ts";
import { raiseFence } from "./fence.ts";
import { type LoginOf, Providers } from "./providers.ts";
import { PLACEHOLDER_KEY } from "./route.ts";
import { Signer } from "./signer.ts";

const RECEIPT_HEADER = "x-picket-receipt";
/** Says whose request it is, where subagents share the process. It is not sent. */
const SESSION_HEADER = "x-picket-session";

// The wrapper outlives a reload, and serves every copy of this file in the process.
const state = shared("picket/receipts", () => ({
  baseUrls: new Set<string>(),
  sessions: new Set<Receipts>(),
  wrapped: false,
}));

/** Has the requests of every provider that gets pointed at the egress signed. */
export function useEgress(pi: ExtensionAPI, loginOf: LoginOf): Providers {
  const providers = new Providers(pi, loginOf, (baseUrl) => {
    state.baseUrls.add(`${baseUrl}/`);
    wrapFetch();
    raiseFence(isEgress);
  });
  pi.on("before_provider_headers", ({ headers }, ctx) => {
    if (providers.has(ctx.model?.provider)) headers[SESSION_HEADER] = tagOf(ctx.sessionManager.getSessionId());
  });
  return providers;
}

const tagOf = encodeURIComponent;
const isEgress = (url: string) => [...state.baseUrls].some((baseUrl) => url.startsWith(baseUrl));

/** Another extension's call does not say whose it is, and goes to the session that came first. */
function signerTagged(wanted: string | null): Receipts | undefined {
  const sessions = [...state.sessions];
  return sessions.find(({ tag }) => tag === wanted) ?? sessions[0];
}

export const signerOf = (sessionId = ""): Receipts | undefined => signerTagged(tagOf(sessionId));

/** Signs for one session. It does so while Picket is off too: the egress is not the agent's to switch off. */
export class Receipts {
  readonly tag: string;
  readonly session: Session;
  readonly providers: Providers;
  readonly #admission: Admission;
  readonly #signer: Signer;
  /** The findings that the history has been admitted again for. */
  readonly #tried = new Set<string>();

  constructor(admission: Admission, providers: Providers) {
    this.tag = tagOf(admission.session.id);
    this.session = admission.session;
    this.providers = providers;
    this.#admission = admission;
    this.#signer = new Signer(admission.session);
    state.sessions.add(this);
  }

  close(): void {
    state.sessions.delete(this);
  }

  /** Never rejects: a throw from fetch would be retried, and its text lost. */
  async sign(method: string, url: string, body: Buffer): Promise<Signed> {
    const signed = await this.#sign(method, url, body);
    this.providers.routeAt(url)?.count(signed);
    return signed;
  }

  async #sign(method: string, url: string, body: Buffer): Promise<Signed> {
    const { session } = this;
    try {
      const signed = await this.#signer.sign({ method, url }, body);
      if (signed.reason !== "request_not_clean") return signed;
      const found = signed.found ?? [];
      const detectors = [...new Set(found.map(({ detector }) => detector))].join(", ");
      const anyNew = found.some(({ placeholder }) => !this.#tried.has(placeholder));
      if (session.on && anyNew) {
        for (const { placeholder } of found) this.#tried.add(placeholder);
        const changed = await this.#admission.readmit();
        if (changed) {
          session.tell(
            `Picket: the history held a secret (${detectors}), so it was scanned again. ${STAYS}`,
            "warning",
          );
          return refusal("request_not_clean", `${READMITTED}. Send the request again.`);
        }
      }
      // It is not in the history, or admission is off. To refuse now would be to refuse for good.
      const redacted = await this.#signer.sign({ method, url, redact: true }, body);
      if (!redacted.receipt) return redacted;
      this.#admission.history.differsFromFile = true;
      session.warnOnce(`a request held a finding (${detectors}), redacted on the network only.`);
      return redacted;
    } catch (error) {
      if (!session.on) session.warnOnce(`the egress needs a receipt even while Picket is off: ${explain(error)}`);
      return refusal("signer_unreachable", "Run `picket doctor` for the cause.");
    }
  }
}

const ASTRAY =
  "An extension sent it round the egress. Remove that extension (`pi list`), or the [[provider]] in your picket.toml.";
const STAYS = "The session's file keeps the original, and earlier requests may have carried it.";

/** The same body as the egress's own. Its text is fixed, since Pi retries by the words in it. */
function refusal(reason: string, advice: string): Signed {
  const error = { type: "permission_error", code: 403, status: "PERMISSION_DENIED" };
  const message = `Request blocked: ${reason}. ${advice}`;
  return { reason, refusal: JSON.stringify({ type: "error", error: { ...error, message } }) };
}

function wrapFetch(): void {
  if (state.wrapped) return;
  state.wrapped = true;
  const send = globalThis.fetch;
  globalThis.fetch = async (input, init) => {
    const url = input instanceof Request ? input.url : String(input);
    if (isEgress(url)) return sendSigned(send, url, new Request(input, init), init);
    const headers = init?.headers ?? (input instanceof Request ? input.headers : undefined);
    return holdsPlaceholder(headers) ? refuse(refusal("request_astray", ASTRAY)) : send(input, init);
  };
}

/** An extension can take a provider's client and key from Pi, and call it past every wrapper. */
function holdsPlaceholder(headers: RequestInit["headers"]): boolean {
  return [...new Headers(headers).values()].some((value) => value.endsWith(PLACEHOLDER_KEY));
}

function refuse({ refusal }: Signed): Response {
  const headers = { "content-type": "application/json", "x-should-retry": "false" };
  return new Response(refusal, { status: 403, headers });
}

async function sendSigned(send: typeof fetch, url: string, request: Request, init?: RequestInit): Promise<Response> {
  const { method, headers, signal } = request;
  const receipts = signerTagged(headers.get(SESSION_HEADER));
  const body = Buffer.from(await request.arrayBuffer());
  const signed = (await receipts?.sign(method, url, body)) ?? refusal("receipt_missing", "No session is open.");
  signal.throwIfAborted();
  if (!signed.receipt) return refuse(signed);
  const sent = new Headers(headers);
  sent.set(RECEIPT_HEADER, signed.receipt);
  for (const name of [SESSION_HEADER, "content-length"]) sent.delete(name);
  const bytes = signed.body ? Buffer.from(signed.body, "base64") : body;
  // The caller's own signal: the request's follows it only for as long as the request is not collected.
  return send(url, { signal, ...init, method, headers: sent, body: bytes, redirect: "error" });
}
