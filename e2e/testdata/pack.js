// The rules of the test packs, for the tools in tools.js, and a command to look at their handle.
export function offerPack(pi, registerRules, whenNoHost) {
  const register = (rules) => registerRules(pi, { id: "release", rules, whenNoHost });
  let handle = register([
    { tool: "wipe", verdict: "never", reason: "The pack forbids wiping." },
    { tool: "deploy", verdict: "never", when: ({ marker }) => marker.includes("production") },
    { tool: "deploy", verdict: "never", args: { fault: "promise" }, when: async () => false },
    { tool: "deploy", verdict: "never", args: { fault: "throw" }, when: (args) => args.no.such.thing },
    { tool: "deploy", verdict: "never", args: { fault: "edit" }, when: (args) => !delete args.fault },
    { tool: "notify", verdict: "ask", title: "Send it", preview: ({ to }) => `A note for ${to}`, windowMs: 3_600_000 },
    { tool: "no_such_tool", verdict: "ask" },
  ]);
  pi.registerCommand("pack", {
    description: "dispose, or a JSON list of rules to put in its place; then shows the state",
    handler(text, ctx) {
      try {
        if (text === "dispose") handle.dispose();
        else if (text) handle = register(JSON.parse(text));
        ctx.ui.notify(handle.state());
      } catch (error) {
        ctx.ui.notify(error.message);
      }
    },
  });
}
