/** Pi hands even loopback requests to HTTP_PROXY, which cannot reach this machine's egress. */
export function bypassProxy({ hostname, host }: URL): void {
  const { env } = process;
  const proxied = ["http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY"].some((variable) => env[variable]);
  const loopback = /^(127\.|\[::1\]$|localhost$)/.test(hostname);
  if (!proxied || !loopback) return;
  const name = env.no_proxy === undefined ? "NO_PROXY" : "no_proxy";
  const hosts = (env[name] ?? "").split(/[,\s]+/).filter(Boolean);
  if (hosts.includes("*") || hosts.includes(host)) return;
  env[name] = [...hosts, host].join(",");
}
