// Code generated from pi/src by `make bundle`. DO NOT EDIT.

// src/live.ts
import { appendFileSync } from "node:fs";

// src/failure.ts
function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

// src/live.ts
function live(pi) {
  const report = (text) => appendFileSync(process.env.PICKET_PROBE_REPORT ?? "", text);
  const send = globalThis.fetch;
  globalThis.fetch = (input, init) => {
    if (init?.body instanceof Uint8Array && new Headers(init.headers).has("x-picket-receipt")) report(init.body);
    return send(input, init);
  };
  pi.registerCommand("picket-live-models", {
    async handler(_args, ctx) {
      const models = [...ctx.model ? [ctx.model] : [], ...ctx.modelRegistry.getAvailable()];
      report(models.map(({ provider, id }) => `${provider}/${id}
`).join(""));
    }
  });
  pi.registerCommand("picket-live-compact", {
    handler: (_args, ctx) => new Promise((done) => {
      const onError = (error) => {
        console.error(messageOf(error));
        done();
      };
      ctx.compact({ onComplete: () => done(), onError });
    })
  });
}
export {
  live as default
};
