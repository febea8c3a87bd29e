import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import {
  type AuthProvider,
  type CallToolResult,
  Client,
  ProtocolError,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Tool,
  type Transport,
  type VersionNegotiationOptions,
} from "@modelcontextprotocol/client";
import { Ajv2020 } from "ajv/dist/2020.js";
import { version } from "../../../../package.json";
import { expandHome } from "../../../gitstore/system/files.js";
import { codeOf, messageOf } from "../../../model/base/errors.js";
import { fieldsOf, parseJson, parseJsonObject } from "../../../model/base/json.js";
import { nameSome, oneLine } from "../../../model/base/text.js";
import { type McpServer, secretsOf } from "../../../model/extensions/mcp-servers.js";
import {
  offerOf,
  promptsOf,
  RESOURCE_TOOL,
  type ServedTool,
  type ServerOffer,
} from "../../../model/extensions/mcp-tools.js";
import { runCommand } from "../../shell/run-command.js";
import { mcpFetch, signInNeeded, storedLogin } from "./sign-in.js";
import { StdioTransport } from "./stdio-transport.js";

const MOST_PAGES = 50;
const UNSUPPORTED_VERSION = -32022;
/** An older server may never answer a request that it does not know. */
const PROBE_MS = 1500;

export interface ServerLink {
  /** The version of the protocol that was agreed on. */
  protocol: string | undefined;
  call(tool: ServedTool, input: Record<string, unknown>, signal: AbortSignal): Promise<CallToolResult>;
  prompt(name: string, given: Record<string, string>, signal: AbortSignal): Promise<CallToolResult>;
}

export interface LinkOptions {
  cwd: string;
  /** For its `headersHelper`. */
  env: Readonly<Record<string, string>>;
  /** Aborting it ends the link, and the server if skein started it. */
  signal: AbortSignal;
  /** Default: the stored sign-in. */
  auth?: AuthProvider;
  onOffer(offer: ServerOffer): void;
  onSecrets(secrets: string[]): void;
  onClose(): void;
}

export async function connect(written: McpServer, options: LinkOptions): Promise<ServerLink> {
  const { onOffer, onClose } = options;
  const server = { ...written, headers: { ...written.headers, ...(await helperHeaders(written, options)) } };
  const list = async (client: Client) => {
    const { resources } = client.getServerCapabilities() ?? {};
    const [tools, prompts] = await Promise.all([
      listAll(client, "tools", "tools/list"),
      // A server's tools must not wait for, or fail with, its prompts.
      listAll(client, "prompts", "prompts/list", { timeout: PROBE_MS }).catch(() => []),
    ]);
    const all = resources ? [...tools, RESOURCE_TOOL] : tools;
    onOffer({ ...offerOf(all, client.getInstructions(), isJsonSchema), prompts: promptsOf(prompts) });
  };
  const open = (negotiation: VersionNegotiationOptions) => openClient(server, options, negotiation, list);
  const isStdio = server.type === "stdio";
  const { client, explain } = await open(
    server.type === "sse"
      ? { mode: "legacy" }
      : { mode: "auto", probe: isStdio ? { timeoutMs: PROBE_MS } : {} },
  ).catch((error: Error) => {
    // A current server that was slow to start was taken for an older one.
    if (fieldsOf(error.cause).code === UNSUPPORTED_VERSION) return open({ mode: "auto" });
    // Some older servers exit, or answer with an error of their own, when asked which versions they speak.
    if (codeOf(error.cause) === "ERA_NEGOTIATION_FAILED") return open({ mode: "legacy" });
    throw error;
  });
  await list(client).catch(explain);
  client.onclose = onClose;
  const timeout = server.timeout ?? (Number(process.env.MCP_TOOL_TIMEOUT) || 120_000);
  return {
    protocol: client.getNegotiatedProtocolVersion(),
    async prompt(name, given, signal) {
      const { messages } = await client
        .getPrompt({ name, arguments: given }, { signal, timeout })
        .catch(explain);
      return { content: messages.map(({ content }) => content) };
    },
    call: ({ name, inputSchema }, input, stop) =>
      (name === RESOURCE_TOOL.name
        ? useResources(client, input.uri, { signal: AbortSignal.any([stop]), timeout })
        : client.callTool(
            { name, arguments: input },
            {
              // Without its output schema: a result that does not fit that is still of use to the model.
              toolDefinition: { name, inputSchema } as Tool,
              // A signal of its own, so that no listener that the SDK leaves can cancel a call that has ended.
              signal: AbortSignal.any([stop]),
              timeout,
              resetTimeoutOnProgress: !server.timeout,
              onprogress() {},
            },
          )
      ).catch((error) => {
        // Not the server's answer but a broken connection or a session it forgot; the next call starts anew.
        const isAnswer =
          error instanceof ProtocolError || /^(REQUEST_TIMEOUT|INVALID_RESULT)$/.test(codeOf(error) ?? "");
        if (!isAnswer && !stop.aborted) onClose();
        return explain(error);
      }),
  };
}

async function openClient(
  server: McpServer,
  options: LinkOptions,
  versionNegotiation: VersionNegotiationOptions,
  list: (client: Client) => Promise<void>,
) {
  const { cwd, signal } = options;
  signal.throwIfAborted();
  const transport = transportFor(server, options);
  const client: Client = new Client(
    { name: "skein", version },
    {
      capabilities: { roots: {} },
      versionNegotiation,
      listChanged: {
        tools: { autoRefresh: false, debounceMs: 0, onChanged: () => list(client).catch(() => {}) },
      },
    },
  );
  client.setRequestHandler("roots/list", () => ({ roots: [{ uri: pathToFileURL(cwd).href }] }));
  signal.addEventListener("abort", () => transport.close().catch(() => {}));
  const explain = (error: unknown): never => {
    const chain = [error, fieldsOf(error).cause].filter((link) => link instanceof Error);
    const unsigned = chain.find((link) => codeOf(link) === "mcp-sign-in");
    if (unsigned) throw unsigned;
    if (chain.some(({ name }) => name === "InsufficientScopeError"))
      throw signInNeeded(server, messageOf(error));
    const said =
      (transport instanceof StdioTransport && transport.ending) || messageOf(chain.at(-1) ?? error);
    throw new Error(plainly(said, server), { cause: error });
  };
  await client.connect(transport).catch(explain);
  return { client, explain };
}

/** The SDK reports an answer that does not fit the protocol with all of its validator's findings, as JSON. */
function plainly(said: string, { type }: McpServer): string {
  const [, method, findings] = /^Invalid result for (\S+): (.*)/s.exec(said) ?? [];
  if (!findings) return said;
  const fields = [parseJson(findings) ?? []]
    .flat()
    .flatMap((finding) => [fieldsOf(finding).path ?? []].flat().join(".") || []);
  const fault = fields.length > 0 ? `missing or wrong: ${nameSome([...new Set(fields)])}` : findings;
  const key = type === "stdio" ? "command" : "url";
  return `its answer to ${method} is not valid MCP (${oneLine(fault, 200)}); check that its "${key}" names an MCP server, or update that server`;
}

function transportFor(server: McpServer, { cwd, auth }: LinkOptions): Transport {
  const { type, url = "", headers } = server;
  if (type === "stdio") {
    const folder = resolve(cwd, expandHome(server.cwd ?? ""));
    if (!existsSync(folder)) throw new Error(`its "cwd", ${server.cwd}, does not exist`);
    return new StdioTransport(server, folder);
  }
  if (!["http", "streamable-http", "sse"].includes(type))
    throw new Error(`its type is ${type}, and skein speaks stdio, http and sse`);
  if (!URL.canParse(url)) throw new Error('its "url" is not a URL');
  const authProvider = new Headers(headers).has("authorization")
    ? undefined
    : (auth ?? storedLogin(server, url));
  const Http = type === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
  return new Http(new URL(url), { requestInit: { headers }, fetch: mcpFetch, authProvider });
}

/** The SDK's own schema would refuse the whole list for one odd tool. */
const UNCHECKED = {
  "~standard": { version: 1, vendor: "skein", validate: (value: unknown) => ({ value: fieldsOf(value) }) },
} as const;

type Patience = { signal?: AbortSignal; timeout: number };

async function listAll(
  client: Client,
  kind: "tools" | "prompts" | "resources",
  method: string,
  patience?: Patience,
): Promise<unknown[]> {
  const items: unknown[] = [];
  let cursor: string | undefined;
  for (let pages = 0; client.getServerCapabilities()?.[kind] && pages < MOST_PAGES; pages++) {
    const page = fieldsOf(await client.request({ method, params: { cursor } }, UNCHECKED, patience));
    items.push(...[page[kind] ?? page.resourceTemplates ?? []].flat());
    cursor = typeof page.nextCursor === "string" ? page.nextCursor : undefined;
    if (!cursor) break;
  }
  return items;
}

async function useResources(client: Client, uri: unknown, patience: Patience): Promise<CallToolResult> {
  if (typeof uri === "string" && uri) {
    const { contents } = await client.readResource({ uri }, patience);
    return { content: contents.map((resource) => ({ type: "resource", resource })) };
  }
  const listed = await Promise.all([
    listAll(client, "resources", "resources/list", patience),
    // Many servers with resources do not answer this.
    listAll(client, "resources", "resources/templates/list", patience).catch(() => []),
  ]);
  const lines = listed
    .flat()
    .map(fieldsOf)
    .map(({ uri, uriTemplate, name, description }) => `${uri ?? uriTemplate}: ${description ?? name}`);
  return { content: [{ type: "text", text: lines.join("\n") || "It lists no resources." }] };
}

let checker: Ajv2020 | undefined;

/** Providers read every schema as draft 2020-12, whatever it says that it is. */
function isJsonSchema(schema: object): boolean {
  checker ??= new Ajv2020({ strict: false, logger: false, code: { optimize: false } });
  return checker.validateSchema({ ...schema, $schema: undefined }) === true;
}

async function helperHeaders(
  { name, url = "", headersHelper }: McpServer,
  { cwd, env, signal, onSecrets }: LinkOptions,
) {
  if (!headersHelper) return {};
  let printed = "";
  const end = await runCommand({
    command: headersHelper,
    // Trust covers the script in the checkout, which an agent in another worktree cannot change.
    cwd: env.CLAUDE_PLUGIN_ROOT ?? env.CLAUDE_PROJECT_DIR ?? cwd,
    env: { ...env, CLAUDE_CODE_MCP_SERVER_NAME: name, CLAUDE_CODE_MCP_SERVER_URL: url },
    timeoutMs: 10_000,
    signal,
    onStdout(text) {
      printed += text;
    },
    onStderr() {},
  });
  const given = end.kind === "exited" && end.exitCode === 0 && parseJsonObject(printed);
  if (!given) throw new Error('its "headersHelper" failed, or printed no JSON object');
  const headers = Object.fromEntries(Object.entries(given).map(([key, value]) => [key, String(value)]));
  onSecrets(secretsOf({ env: {}, headers }));
  return headers;
}
