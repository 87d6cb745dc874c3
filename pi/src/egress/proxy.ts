/** Pi hands even loopback requests to HTTP_PROXY, which cannot reach this machine's egress. */
export function bypassProxy({ hostname, host }: URL): void {
  const { env } = process;
  const proxied = env.http_proxy || env.HTTP_PROXY || env.https_proxy || env.HTTPS_PROXY;
  const name = env.no_proxy === undefined ? "NO_PROXY" : "no_proxy";
  const hosts = (env[name] ?? "").split(/[,\s]+/).filter(Boolean);
  if (!proxied || !/^(127\.|\[::1\]$|localhost$)/.test(hostname) || hosts.includes("*") || hosts.includes(host)) return;
  env[name] = [...hosts, host].join(",");
}
