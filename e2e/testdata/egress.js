// An extension that calls the model by itself, and reloads Pi on request.
export default function (pi) {
  pi.registerCommand("aside", {
    async handler(lines, ctx) {
      const messages = [{ role: "user", content: "An aside.\n".repeat(Number(lines) || 1), timestamp: 0 }];
      ctx.ui.notify(JSON.stringify(await ctx.modelRegistry.complete(ctx.model, { messages })));
    },
  });
  pi.registerCommand("again", { handler: (_args, ctx) => ctx.reload() });
}
