import { once } from "node:events";
import { createServer, request } from "node:http";
import { type AddressInfo, connect, type Socket } from "node:net";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { getProxyForUrl } from "proxy-from-env";
import { isListedHost } from "../../../model/extensions/sandbox-level.js";

/** A strict sandbox's only way out. */
export interface HostProxy {
  env: Record<string, string>;
  /** A command to run inside, which joins the sandbox's own loopback to the proxy. */
  bridge: string[];
  /** The hosts that were refused since the last call. */
  takeRefused(): string[];
  close(): void;
}

const BRIDGE_PORT = 48_128;
const BRIDGE = `const net = require("net");
net.createServer({ allowHalfOpen: true }, (inner) => {
  const outer = net.connect({ path: process.argv[1], allowHalfOpen: true });
  inner.on("error", () => outer.destroy()).pipe(outer.on("error", () => inner.destroy())).pipe(inner);
}).listen(${BRIDGE_PORT}, "127.0.0.1", () => console.log());`.replace(/\n */g, " ");
const LOOPBACK = ["localhost", "127.0.0.1", "::1"];

/** Listens on a socket in `folder` for a sandbox with a network of its own, and otherwise on loopback. */
export async function startProxy(hosts: readonly string[], folder: string | undefined): Promise<HostProxy> {
  const refused = new Set<string>();
  const refusalOf = (url: URL | undefined) => {
    if (url && isListedHost(hosts, url.hostname, portOf(url))) return undefined;
    if (url && refused.size < 20) refused.add(url.host);
    return `The sandbox does not allow ${url?.host ?? "that address"}.\n`;
  };
  const server = createServer({ requestTimeout: 0 }, (incoming, reply) => {
    const url = parseUrl(incoming.url?.startsWith("http://") ? incoming.url : "");
    const refusal = refusalOf(url);
    if (!url || refusal) return void reply.writeHead(403).end(refusal);
    const onward = parseUrl(getProxyForUrl(url.href));
    const headers = { ...incoming.headers, host: url.host, ...loginFor(onward) };
    const path = onward ? url.href : url.pathname + url.search;
    const outgoing = request(
      { ...addressOf(onward ?? url), method: incoming.method, path, headers },
      (answer) => {
        reply.writeHead(answer.statusCode ?? 502, answer.rawHeaders);
        answer.on("error", () => reply.destroy()).pipe(reply);
      },
    );
    reply.on("close", () => outgoing.destroy());
    incoming.pipe(outgoing.on("error", () => reply.destroy()));
  });
  server.on("connect", (incoming, client: Duplex, head: Buffer) => {
    client.on("error", () => {});
    const url = parseUrl(`https://${incoming.url}`);
    const refusal = refusalOf(url);
    if (!url || refusal) return void client.end(`HTTP/1.1 403 Forbidden\r\n\r\n${refusal}`);
    tunnelTo(url).then(
      (remote) => {
        client.on("close", () => remote.destroy()).write("HTTP/1.1 200 OK\r\n\r\n");
        remote
          .unref()
          .on("error", () => client.destroy())
          .write(head);
        client.pipe(remote).pipe(client);
      },
      () => client.end("HTTP/1.1 502 Bad Gateway\r\n\r\n"),
    );
  });
  const socket = folder && join(folder, "proxy");
  server.on("connection", (connection) => connection.unref()).unref();
  await once(server.listen(socket ? { path: socket } : { host: "127.0.0.1", port: 0 }), "listening");

  const address = `http://127.0.0.1:${socket ? BRIDGE_PORT : (server.address() as AddressInfo).port}`;
  // A listed loopback address means the host's.
  const own = LOOPBACK.filter((name) => !hosts.some((host) => host.replace(/:\d+$/, "") === name)).join();
  const settings = { http_proxy: address, https_proxy: address, all_proxy: address, no_proxy: own };
  const inCapitals = Object.entries(settings).map(([name, value]) => [name.toUpperCase(), value]);
  return {
    env: { ...settings, ...Object.fromEntries(inCapitals), NODE_USE_ENV_PROXY: "1" },
    bridge: socket ? [process.execPath, "-e", BRIDGE, socket] : [],
    takeRefused() {
      const taken = [...refused];
      refused.clear();
      return taken;
    },
    close: () => void server.close(),
  };
}

const parseUrl = (text: string) => (URL.canParse(text) ? new URL(text) : undefined);
const portOf = ({ port, protocol }: URL) => Number(port) || (protocol === "https:" ? 443 : 80);
const addressOf = (url: URL) => ({ host: url.hostname.replace(/^\[|\]$/g, ""), port: portOf(url) });

function loginFor(proxy: URL | undefined): Record<string, string> {
  if (!proxy?.username) return {};
  const login = decodeURIComponent(`${proxy.username}:${proxy.password}`);
  return { "proxy-authorization": `Basic ${Buffer.from(login).toString("base64")}` };
}

/** Through the user's own proxy, if they have one. */
async function tunnelTo(url: URL): Promise<Socket> {
  const onward = parseUrl(getProxyForUrl(url.href));
  if (!onward) {
    const socket = connect(addressOf(url));
    await once(socket, "connect");
    return socket;
  }
  const path = `${url.hostname}:${portOf(url)}`;
  const asked = request({
    ...addressOf(onward),
    method: "CONNECT",
    path,
    headers: { host: path, ...loginFor(onward) },
  });
  const [answer, socket] = await once(asked.end(), "connect");
  if (answer.statusCode === 200) return socket;
  socket.destroy();
  throw new Error(`the proxy answered ${answer.statusCode}`);
}
