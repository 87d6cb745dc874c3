// `picket doctor --live` loads this into the real Pi before Picket, so that it sees requests as they leave.

import { appendFileSync } from "node:fs";
import { messageOf } from "./failure.ts";
import type { ExtensionAPI } from "./pi.ts";

export default function live(pi: ExtensionAPI): void {
  const report = (text: string | Uint8Array) => appendFileSync(process.env.PICKET_PROBE_REPORT ?? "", text);
  const send = globalThis.fetch;
  globalThis.fetch = (input, init) => {
    if (init?.body instanceof Uint8Array && new Headers(init.headers).has("x-picket-receipt")) report(init.body);
    return send(input, init);
  };

  pi.registerCommand("picket-live-models", {
    async handler(_args, ctx) {
      const models = [...(ctx.model ? [ctx.model] : []), ...ctx.modelRegistry.getAvailable()];
      report(models.map(({ provider, id }) => `${provider}/${id}\n`).join(""));
    },
  });
  pi.registerCommand("picket-live-compact", {
    handler: (_args, ctx) =>
      new Promise<void>((done) => {
        const onError = (error: Error) => {
          console.error(messageOf(error));
          done();
        };
        ctx.compact({ onComplete: () => done(), onError });
      }),
  });
}
