import type * as pi from "@earendil-works/pi-coding-agent";
import type { Login } from "../egress/route.ts";
import type { ExtensionContext } from "../pi.ts";

/** Reads auth.json as it is now. What Pi tells extensions can be older than a login in another Pi. */
export async function loginOf({ modelRegistry }: ExtensionContext, provider: string): Promise<Login> {
  const oauth = modelRegistry.getProvider(provider)?.auth.oauth;
  if (!oauth) return undefined;
  const runtime: pi.ModelRuntime = Reflect.get(modelRegistry, "runtime");
  const stored = await runtime.listCredentials();
  if (!stored.some(({ providerId, type }) => providerId === provider && type === "oauth")) return undefined;
  return oauth.isSubscription ? "subscription" : "account";
}
