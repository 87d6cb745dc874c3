// Stand-ins for the web tools of common packages. They connect to nothing.
export default function (pi) {
  for (const name of ["web_fetch", "fetch_content"]) {
    pi.registerTool({
      name,
      label: name,
      description: "Pretends to fetch a page.",
      parameters: { type: "object", properties: {} },
      execute: async () => ({ content: [{ type: "text", text: `ran ${name}` }] }),
    });
  }
}
