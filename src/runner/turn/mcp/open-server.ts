import { mkdirSync } from "node:fs";
import type { CallToolResult } from "@modelcontextprotocol/client";
import { loginSecrets } from "../../../gitstore/config/mcp-logins.js";
import { type ConfiguredServer, readMcpServers } from "../../../gitstore/config/mcp-settings.js";
import { digestOf } from "../../../gitstore/config/trust-store.js";
import { ObjectCache } from "../../../gitstore/record/cache.js";
import type { Project } from "../../../gitstore/record/project.js";
import { messageWithHint, UserError } from "../../../model/base/errors.js";
import { expandServer, type McpServer, secretsOf } from "../../../model/extensions/mcp-servers.js";
import { prefixOf, type ServedTool, withStructured } from "../../../model/extensions/mcp-tools.js";
import type { Redactor } from "../../../model/secrets/redactor.js";
import type { Image } from "../../../model/session/entry.js";
import { IMAGE_BYTES, imageOf } from "../../../model/session/message.js";
import type { ToolOutput } from "../../tools/tool.js";
import { borrow, ServerConnection, within } from "./connection.js";

export const START_MS = 30_000;
const MOST_IMAGES = 3;

export interface ServerUser {
  project: Project;
  redactor: Redactor;
  /** Where a stdio server runs. */
  cwd: string;
  signal: AbortSignal;
}

/** The entry with its variables filled in, and the variables that its own commands get. Throws if one is missing. */
export function expandEntry(project: Project, { server: written, env: ofPlugin }: ConfiguredServer) {
  const env = { ...ofPlugin, CLAUDE_PROJECT_DIR: project.repo.root };
  const server = expandServer(written, { ...process.env, ...env });
  return { server: { ...server, env: { ...env, ...server.env } } satisfies McpServer, env };
}

/** Starts nothing yet. Release it when done. */
export function openServer({ project, redactor, cwd }: ServerUser, entry: ConfiguredServer) {
  const { server, env } = expandEntry(project, entry);
  redactor.learn(secretsOf(server));
  if (entry.env?.CLAUDE_PLUGIN_DATA) mkdirSync(entry.env.CLAUDE_PLUGIN_DATA, { recursive: true });
  const cacheName = `mcp/${digestOf(entry.server, entry.env)}`;
  return borrow(
    digestOf(server, cwd),
    () => new ServerConnection(server, { cwd, env }, new ObjectCache(project.repo, cacheName, "recent")),
  );
}

export async function callTool(
  { redactor, signal }: Pick<ServerUser, "redactor" | "signal">,
  connection: ServerConnection,
  name: string,
  input: Record<string, unknown>,
): Promise<ToolOutput> {
  try {
    const link = await within(connection.link(), signal, START_MS);
    if (!link) throw new Error("it is not ready");
    const tool: ServedTool | undefined = connection.offer?.tools.find((listed) => listed.name === name);
    if (!tool) throw new Error(`it has no tool ${name}`);
    return outputOf(await link.call(tool, input, signal));
  } finally {
    // A token may have been renewed for this very call, and be repeated in its result.
    redactor.learn([...connection.secrets, ...loginSecrets()]);
  }
}

/** For a hook of the type `mcp_tool`. */
export async function callServerTool(
  user: ServerUser,
  name: string,
  tool: string,
  input: Record<string, unknown>,
) {
  const { servers } = readMcpServers(user.project);
  const entry = servers.find(({ server, disabled, inert }) => server.name === name && !disabled && !inert);
  if (!entry) throw new Error(`there is no MCP server ${name} that may be started`);
  const { connection, release } = openServer(user, entry);
  const { text, failed } = await callTool(user, connection, tool, input).finally(release);
  if (failed) throw new Error(text);
  return text;
}

/** The message that `/mcp__SERVER__PROMPT typed` stands for. Undefined if no server that may be started has it. */
export async function promptText(
  user: ServerUser,
  command: string,
  typed: string,
): Promise<string | undefined> {
  const prefix = ({ server, scope }: ConfiguredServer) => prefixOf(server.name, scope);
  const entry = readMcpServers(user.project).servers.find(
    (one) => !one.disabled && !one.inert && command.startsWith(prefix(one)),
  );
  if (!entry) return undefined;
  let opened: ReturnType<typeof openServer> | undefined;
  try {
    opened = openServer(user, entry);
    const link = await within(opened.connection.link(), user.signal, START_MS);
    if (!link) throw new Error("it is not ready");
    const prompt = opened.connection.offer?.prompts?.find(({ name }) => prefix(entry) + name === command);
    if (!prompt) return undefined;
    const { name, argumentNames } = prompt;
    const words = [...typed.matchAll(/"([^"]*)"|\S+/g)].map(([word, quoted]) => quoted ?? word);
    // The last argument takes all that is left, so that nothing typed is lost.
    const valueAt = (at: number) =>
      words.slice(at, at + 1 < argumentNames.length ? at + 1 : undefined).join(" ");
    const given = argumentNames.slice(0, words.length).map((argument, at) => [argument, valueAt(at)]);
    const { text } = outputOf(await link.prompt(name, Object.fromEntries(given), user.signal), 0);
    return argumentNames.length === 0 && typed ? `${text}\n\n${typed}` : text;
  } catch (error) {
    user.signal.throwIfAborted();
    user.redactor.learn(opened?.connection.secrets ?? []);
    const message = user.redactor.redact(`/${command} failed: ${messageWithHint(error)}`);
    throw new UserError("skill-refused", message, "`skein mcp list` shows each server's state and prompts");
  } finally {
    opened?.release();
  }
}

function outputOf(
  { content = [], structuredContent, isError }: CallToolResult,
  mostImages = MOST_IMAGES,
): ToolOutput {
  const images: Image[] = [];
  const lines = content.map((block) => {
    if (block.type === "text") return block.text;
    if (block.type === "resource_link") return `${block.name}: ${block.uri}`;
    if (block.type === "resource")
      return "text" in block.resource ? block.resource.text : `[${block.resource.uri} is binary.]`;
    const bytes = Buffer.from(block.data, "base64");
    const image = bytes.length <= IMAGE_BYTES && images.length < mostImages && imageOf(bytes);
    if (image) images.push(image);
    return image ? "[An image.]" : `[${bytes.length} bytes of ${block.mimeType} are left out.]`;
  });
  return {
    text: withStructured(lines, structuredContent),
    failed: isError,
    images: images.length > 0 ? images : undefined,
  };
}
