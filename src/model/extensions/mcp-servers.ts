import { quote } from "shell-quote";
import { didYouMean } from "../base/did-you-mean.js";
import { UserError, usageError } from "../base/errors.js";
import { fieldsOf } from "../base/json.js";
import { checkYamlFile, type YamlFile } from "../files/yaml-file.js";
import { type McpServerConfig, validate } from "../generated/mcp.js";
import { secretValues } from "../secrets/secret-variables.js";

/** Trust is given to this as JSON, so a key that an entry lacks must stay undefined. */
export interface McpServer {
  name: string;
  type: string;
  command?: string;
  url?: string;
  args: string[];
  env: Record<string, string>;
  headers: Record<string, string>;
  cwd?: string;
  /** A command that prints more headers, as JSON. */
  headersHelper?: string;
  oauth?: McpServerConfig["oauth"];
  /** For one call, in milliseconds, whatever progress it reports. */
  timeout?: number;
  alwaysLoad?: boolean;
  onlyTools?: string[];
  deniedTools?: string[];
  /** A person must allow each call of these. */
  askedTools?: string[];
}

export interface ServerEntry {
  server: McpServer;
  disabled: boolean;
  /** Its keys that have no effect here. */
  unread: string[];
}

const KEYS = `type command args env cwd url headers headersHelper oauth timeout alwaysLoad disabled enabled
  tools includeTools excludeTools disabledTools`.split(/\s+/);
const OAUTH_KEYS = ["clientId", "clientSecret", "callbackPort", "scopes", "authServerMetadataUrl"];

/** `servers` holds entries by name. One that is wrong is given as its error, and costs no other. */
export function parseServers(source: string, servers: YamlFile): (ServerEntry | UserError)[] {
  return Object.entries(fieldsOf(servers.value)).flatMap(([name, written]) => {
    try {
      const file = { value: { mcpServers: { [name]: structuredClone(written) } }, locate: servers.locate };
      const config = checkYamlFile(file, validate).mcpServers[name];
      return config ? entryOf(source, name, config) : [];
    } catch (error) {
      if (error instanceof UserError) return error;
      throw error;
    }
  });
}

function entryOf(source: string, name: string, config: McpServerConfig): ServerEntry {
  const unread = [
    ...Object.keys(config).filter((key) => !KEYS.includes(key)),
    ...Object.keys(config.oauth ?? {}).flatMap((key) => (OAUTH_KEYS.includes(key) ? [] : `oauth.${key}`)),
  ];
  // Other programs add keys of their own, so only a near miss can be told from those.
  const miscased = unread.find((key) =>
    KEYS.some((known) => known.toLowerCase() === key.trim().toLowerCase()),
  );
  if (miscased)
    throw usageError(
      "invalid-file",
      `${source}: the server ${name} has the unknown key "${miscased}"`,
      didYouMean(miscased.trim(), KEYS) ?? "",
    );
  const {
    command,
    url,
    type = command || !url ? "stdio" : "http",
    args = [],
    env = {},
    headers = {},
  } = config;
  const { cwd, headersHelper, oauth, timeout = 0, alwaysLoad, tools = [] } = config;
  const some = (names: string[]) => (names.length > 0 ? names : undefined);
  const withPolicy = (own: string, ceiling: string) =>
    tools.flatMap((tool) =>
      typeof tool !== "string" && (tool.permission_policy === own || tool.org_max_permission === ceiling)
        ? tool.name
        : [],
    );
  const server: McpServer = {
    name,
    type: type.trim().toLowerCase(),
    command: command?.trim(),
    url: url?.trim(),
    args: args.map(String),
    env: mapValues(env, String),
    headers: mapValues(headers, String),
    cwd,
    headersHelper,
    oauth,
    timeout: timeout >= 1000 ? timeout : undefined,
    alwaysLoad,
    onlyTools:
      config.includeTools ??
      (tools.includes("*") ? undefined : some(tools.filter((tool) => typeof tool === "string"))),
    deniedTools: some([
      ...(config.excludeTools ?? []),
      ...(config.disabledTools ?? []),
      ...withPolicy("always_deny", "blocked"),
    ]),
    askedTools: some(withPolicy("always_ask", "ask")),
  };
  // Claude Code passes over a shorter timeout too, since it was surely meant as seconds.
  if (timeout > 0 && !server.timeout) unread.push("timeout (under 1000 ms)");
  return { server, unread, disabled: config.disabled === true || config.enabled === false };
}

/** All that would run or be sent, for the person who decides on trust. */
export function describeServer(server: McpServer): string {
  const { name, command, args, env, url, headers, cwd, headersHelper, oauth } = server;
  const words = [
    ...Object.entries(env).map(([key, value]) => `${key}=${value}`),
    ...(command ? [command] : []),
    ...args.map((word) => (/\s/.test(word) ? quote([word]) : word)),
    ...(url ? [url] : []),
    ...Object.entries({ ...headers, cwd, headersHelper, oauth: oauth && JSON.stringify(oauth) }).flatMap(
      ([key, value]) => (value === undefined ? [] : `(${key}: ${value})`),
    ),
  ];
  return `${name}: ${words.join(" ")}`;
}

/** Fills in `${NAME}` and `${NAME:-default}`. */
export function expandServer(
  server: McpServer,
  variables: Readonly<Record<string, string | undefined>>,
): McpServer {
  const expand = (text: string) =>
    fillVariables(text, variables, (name) => {
      throw new Error(`it needs the variable ${name}, which is not set`);
    });
  const { command, args, env, url, headers, cwd, oauth } = server;
  return {
    ...server,
    command: command && expand(command),
    args: args.map(expand),
    env: mapValues(env, expand),
    url: url && expand(url),
    headers: mapValues(headers, expand),
    cwd: cwd && expand(cwd),
    oauth: oauth && {
      ...oauth,
      clientId: oauth.clientId && expand(oauth.clientId),
      clientSecret: oauth.clientSecret && expand(oauth.clientSecret),
    },
  };
}

export function fillVariables(
  text: string,
  variables: Readonly<Record<string, string | undefined>>,
  missing: (name: string) => string,
): string {
  return text.replace(
    /\$\{((?:user_config\.)?\w+)(?::-([^}]*))?\}/g,
    (_whole, name: string, fallback?: string) => {
      const variable = name.replace(
        /^user_config\.(.*)/,
        (_all, key) => `CLAUDE_PLUGIN_OPTION_${key.toUpperCase()}`,
      );
      return variables[variable] || (fallback ?? variables[variable] ?? missing(variable));
    },
  );
}

function mapValues<T>(
  values: Readonly<Record<string, T>>,
  change: (value: T) => string,
): Record<string, string> {
  return Object.fromEntries(Object.entries(values).map(([key, value]) => [key, change(value)]));
}

/** The keys that a server is given, which it may repeat in a result or an error. */
export function secretsOf({ env, headers, oauth }: Pick<McpServer, "env" | "headers" | "oauth">): string[] {
  const tokens = mapValues(headers, (value) => value.replace(/^(Bearer|Basic|Token) +/i, ""));
  return secretValues({ ...env, ...tokens, CLIENT_SECRET: oauth?.clientSecret });
}
