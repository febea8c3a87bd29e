// Claude Code's lists of the MCP servers and addresses that may be used.
import { fieldsOf } from "../base/json.js";
import type { McpServer } from "./mcp-servers.js";
import { fitsWildcards } from "./permission-rules.js";

/** A `*` stays within its part of the address, and a pattern without a path fits every path. */
export function fitsAddress(pattern: string, address: string): boolean {
  if (pattern === "*") return true;
  const [, scheme = "", host = "", path] = /^([^:/]+):\/\/([^/]*)(\/.*)?$/.exec(pattern) ?? [];
  if (!URL.canParse(address)) return false;
  const url = new URL(address);
  const name = url.hostname.replace(/\.$/, "");
  const port = url.port || (url.protocol === "https:" ? "443" : "80");
  const hosts = [`${name}:${port}`, ...(url.port ? [] : [name])];
  return (
    fitsWildcards(scheme.toLowerCase(), url.protocol.slice(0, -1)) &&
    hosts.some((written) => fitsWildcards(host.toLowerCase(), written)) &&
    (path === undefined || fitsWildcards(path, url.pathname + url.search))
  );
}

/** Why the lists keep a server from being used, if they do. `expand` fills in variables. */
export function serverBan(
  { name, type, command = "", args, url = "" }: McpServer,
  { allowed, denied }: { allowed: unknown[] | undefined; denied: unknown[] },
  expand: (text: string) => string,
): string | undefined {
  const line = (words: unknown) => JSON.stringify([words].flat().map((word) => expand(String(word))));
  const key = type === "stdio" ? "serverCommand" : "serverUrl";
  const byPlace = (entry: unknown) => {
    const place = fieldsOf(entry)[key];
    if (place === undefined) return false;
    return type === "stdio"
      ? line(place) === line([command, ...args])
      : fitsAddress(expand(String(place)), expand(url));
  };
  const byName = (entry: unknown) => fieldsOf(entry).serverName === name;
  if (denied.some(byPlace) || denied.some(byName)) return "deniedMcpServers lists it";
  // Anyone can choose a name, so names count only where no entry is more exact.
  const fits = allowed?.some((entry) => key in fieldsOf(entry)) ? byPlace : byName;
  return allowed && !allowed.some(fits) ? "allowedMcpServers does not list it" : undefined;
}
