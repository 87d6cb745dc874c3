// Another extension in the same Pi: tools that make a marker file, and commands that set up faults.
import { writeFileSync } from "node:fs";

const oddValues = () => ({
  Map: new Map(),
  Set: new Set(),
  Date: new Date(),
  binary: new Uint8Array(1),
  Proxy: new Proxy({}, {}),
  function: () => {},
  accessor: {
    get value() {
      writeFileSync("getter-was-called", "");
      return 1;
    },
  },
});

export default function (pi) {
  const tool = (name, extra) =>
    pi.registerTool({
      name,
      label: name,
      description: "Makes a marker file.",
      parameters: { type: "object", properties: {} },
      async execute(_id, args) {
        writeFileSync(args.marker, JSON.stringify(args));
        return { content: [{ type: "text", text: `ran ${name}` }] };
      },
      ...extra,
    });
  for (const name of ["deploy", "notify", "wipe"]) tool(name);
  tool("inspect", { annotations: { readOnlyHint: true } });
  tool("ls"); // takes the place of Pi's own

  // Edits a call in place, as extensions may. What it does depends on the call's "meddle".
  pi.on("tool_call", ({ input }) => {
    if (input.meddle === "top") input.marker = "meddled";
    if (input.meddle === "deep") input.options.list.push("meddled");
    if (input.meddle === "later") globalThis.laterInput = input;
    if (input.odd) input.odd = oddValues()[input.odd];
  });

  const command = (name, handler) => pi.registerCommand(name, { description: name, handler });
  command("meddle-now", () => {
    globalThis.laterInput.marker = "meddled";
  });
  command("reload-extensions", (_text, ctx) => ctx.reload());
  command("break-dialogs", (how, ctx) => {
    ctx.ui.select = () => (how === "throw" ? Promise.reject(new Error("no screen")) : new Promise(() => {}));
  });
}
