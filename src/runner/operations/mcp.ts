import { readLogin, removeLogin } from "../../gitstore/config/mcp-logins.js";
import { type ConfiguredServer, readMcpServers } from "../../gitstore/config/mcp-settings.js";
import { warnOfUnloadedPlugins } from "../../gitstore/config/plugins.js";
import { refuseInsideAgentShell } from "../../gitstore/config/trust-store.js";
import type { Project } from "../../gitstore/record/project.js";
import { didYouMean } from "../../model/base/did-you-mean.js";
import { codeOf, messageOf, messageWithHint, usageError } from "../../model/base/errors.js";
import { prefixOf } from "../../model/extensions/mcp-tools.js";
import { untrusted } from "../../model/extensions/trust.js";
import { within } from "../turn/mcp/connection.js";
import { expandEntry, openServer, START_MS } from "../turn/mcp/open-server.js";

export interface McpServerListing {
  name: string;
  /** The file that defines it. */
  source: string;
  type: string;
  state: "ready" | "needs sign-in" | "failed" | "untrusted" | "disabled";
  /** The version of the protocol that it speaks with skein. */
  protocol?: string;
  tools: string[];
  /** As they are typed, with their arguments. */
  prompts: string[];
  /** The keys of its entry that have no effect here. */
  unread: string[];
  problem?: string;
}

/** Starts or asks each server that may be, to say how it is. */
export function listMcpServers(
  project: Project,
  { signal }: { signal?: AbortSignal } = {},
): Promise<McpServerListing[]> {
  warnOfUnloadedPlugins(project);
  return Promise.all(configured(project).map((entry) => examine(project, entry, signal)));
}

export interface McpLoginOptions {
  /** Show the person this page, or open it. The call returns when they have signed in there. */
  visit(address: string): void;
  /** Separated by spaces. Default: the entry's `oauth.scopes`, or what the server asks for. */
  scope?: string;
  signal?: AbortSignal;
}

/** Signs in with OAuth, and says how the server is then. */
export async function loginToMcpServer(
  project: Project,
  name: string,
  { signal = new AbortController().signal, ...options }: McpLoginOptions,
): Promise<McpServerListing> {
  refuseInsideAgentShell("signing in");
  const { entry, server, env, url } = remoteServer(project, name);
  if (entry.inert) throw untrusted(`the server ${name} is in ${entry.source}, which you have not trusted`);
  if (new Headers(server.headers).has("authorization"))
    throw usageError(
      "mcp-sign-in",
      `${name} has an Authorization header of its own`,
      `remove it from ${entry.source} first`,
    );
  const [{ connect }, { signIn, signInNeeded }] = await Promise.all([
    import("../turn/mcp/connect.js"),
    import("../turn/mcp/sign-in.js"),
  ]);
  let challenge: Response | undefined;
  const done = new AbortController();
  const ignore = () => {};
  // Only its refusal is wanted. A server that lists its tools to anyone may still want a sign-in for calls.
  await connect(server, {
    cwd: project.repo.root,
    env,
    signal: AbortSignal.any([signal, done.signal]),
    auth: {
      token: async () => undefined,
      async onUnauthorized({ response }) {
        challenge = response;
        throw signInNeeded(server);
      },
    },
    onOffer: ignore,
    onSecrets: ignore,
    onClose: ignore,
  }).catch(ignore);
  done.abort();
  await signIn(server, url, { ...options, challenge, signal });
  return examine(project, entry, signal);
}

/** Forgets the tokens. `loggedOut` is false if there were none. */
export function logoutOfMcpServer(project: Project, name: string): { name: string; loggedOut: boolean } {
  const { url } = remoteServer(project, name);
  const loggedOut = readLogin(url) !== undefined;
  removeLogin(url);
  return { name, loggedOut };
}

function configured(project: Project): ConfiguredServer[] {
  const { servers, problems } = readMcpServers(project);
  for (const problem of problems) project.warn(problem);
  return servers;
}

function remoteServer(project: Project, name: string) {
  const servers = configured(project).filter(({ disabled }) => !disabled);
  const entry = servers.findLast(({ server }) => server.name === name);
  if (!entry) {
    const names = servers.map(({ server }) => server.name);
    throw usageError(
      "unknown-mcp-server",
      `no MCP server is named "${name}"`,
      didYouMean(name, names) ?? "see `skein mcp list`",
    );
  }
  let expanded: ReturnType<typeof expandEntry>;
  try {
    expanded = expandEntry(project, entry);
  } catch (error) {
    throw usageError(
      "invalid-file",
      `${name} cannot be reached: ${messageOf(error)}`,
      `set it, or change ${entry.source}`,
    );
  }
  const { type, url } = expanded.server;
  if (type === "stdio" || !url)
    throw usageError(
      "mcp-sign-in",
      `${name} is a program on this machine, so it has no sign-in`,
      `give it its key in "env", in ${entry.source}`,
    );
  return { entry, ...expanded, url };
}

async function examine(
  project: Project,
  entry: ConfiguredServer,
  signal = new AbortController().signal,
): Promise<McpServerListing> {
  const { server, source, unread, disabled, ban, inert } = entry;
  const listing = { name: server.name, source, type: server.type, tools: [], prompts: [], unread };
  if (disabled || inert) return { ...listing, state: disabled ? "disabled" : "untrusted", problem: ban };
  const redactor = await project.redactor();
  let opened: ReturnType<typeof openServer> | undefined;
  try {
    opened = openServer({ project, redactor, cwd: project.repo.root, signal }, entry);
    const link = await within(opened.connection.link(), signal, START_MS);
    if (!link)
      throw new Error(signal.aborted ? "it was not waited for" : `it did not answer in ${START_MS / 1000} s`);
    const tools = opened.connection.offer?.tools.map(({ name }) => name) ?? [];
    const prompts = (opened.connection.offer?.prompts ?? []).map(({ name, argumentNames }) =>
      [
        `/${prefixOf(server.name, entry.scope)}${name}`,
        ...argumentNames.map((word) => word.toUpperCase()),
      ].join(" "),
    );
    return { ...listing, state: "ready", protocol: link.protocol, tools, prompts };
  } catch (error) {
    redactor.learn(opened?.connection.secrets ?? []);
    const state = codeOf(error) === "mcp-sign-in" ? "needs sign-in" : "failed";
    return { ...listing, state, problem: redactor.redact(messageWithHint(error)) };
  } finally {
    opened?.release();
  }
}
