// A client of pi-governor's registry, as a rule pack would bundle it. It knows
// nothing of Picket: it finds its host through two symbols on globalThis.
const registryKey = Symbol.for("pi-governor/registry");
const pendingKey = Symbol.for("pi-governor/pending");

export function registerRules(pi, { id, rules }) {
  let remove;
  const registration = {
    apiVersion: 1,
    pack: Object.freeze({ id, rules: Object.freeze(rules.map(Object.freeze)) }),
    owner: pi,
    accepted(removePack) {
      remove = removePack;
    },
    revoked() {
      remove = undefined;
    },
  };
  if (globalThis[registryKey]?.apiVersion === 1) {
    globalThis[registryKey].register(registration);
  } else {
    globalThis[pendingKey] ??= [];
    globalThis[pendingKey].push(registration);
  }

  // Where no host covers the session, the client guards the pack's tools itself.
  pi.on("tool_call", (call, ctx) => {
    const covered = globalThis[registryKey]?.covered?.has(ctx.sessionManager);
    if (!(remove && covered) && rules.some((rule) => rule.tool === call.toolName)) {
      return { block: true, reason: `pack ${id} has no host` };
    }
  });

  return { state: () => (remove ? "hosted" : "no-host"), dispose: () => remove?.() };
}
