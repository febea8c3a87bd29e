import { Readable, Writable } from "node:stream";
import {
  type AgentContext,
  agent,
  type McpServer,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
} from "@agentclientprotocol/sdk";
import { version } from "../../../package.json";
import { usageError } from "../../model/base/errors.js";
import { newId } from "../../model/base/ids.js";
import { type ChatSettings, findChatSession } from "../../runner/chat/chat-session.js";
import { chatFolder } from "../../runner/chat/mentions.js";
import { openProject } from "../../runner/operations/open.js";
import { findSessions } from "../../runner/operations/sessions/find.js";
import { keepMcpConnections } from "../../runner/turn/mcp/connection.js";
import { type CommandRunner, capturedIo } from "../io/chat-io.js";
import { asUserError, type Io, printWarning } from "../io/io.js";
import { EditorChat } from "./editor-chat.js";

const SESSIONS_A_PAGE = 200;
const [INTERNAL_ERROR, NOT_FOUND] = [-32603, -32002];

interface Opening {
  cwd: string;
  mcpServers?: McpServer[];
  /** Absent for a new session, of which nothing is recorded before its first prompt. */
  sessionId?: string;
}

/** Speaks the Agent Client Protocol on standard input and output, until the editor leaves. */
export async function serveEditor(
  io: Io,
  runner: CommandRunner,
  defaults: Partial<ChatSettings>,
): Promise<void> {
  const chats = new Map<string, EditorChat>();
  let editorName = "";

  function chatOf(id: string): EditorChat {
    const chat = chats.get(id);
    if (chat) return chat;
    throw usageError("unknown-session", `session ${id} is not open`, "load it first");
  }

  async function open(client: AgentContext, { cwd, mcpServers = [], sessionId }: Opening, replay = false) {
    let chat: EditorChat | undefined;
    const project = await openProject(cwd, {
      mcpServers: Object.fromEntries(mcpServers.map((server) => [server.name, serverEntry(server)])),
      onWarning: (message) => (chat ? chat.warn(message) : printWarning(io, message)),
    });
    const id = sessionId ?? newId();
    const session = await findChatSession(project, sessionId ?? { id });
    await chats.get(id)?.close();
    chat = new EditorChat({
      client,
      project,
      id,
      cwd: sessionId ? (await chatFolder(project, session).catch(() => ({ cwd }))).cwd : cwd,
      isCodeCompanion: editorName.startsWith("CodeCompanion"),
      settings: { ...(sessionId ? undefined : defaults), session },
      commandLine: { ...runner, run: (args, call) => runner.execute(args, { ...capturedIo(io, call), cwd }) },
    });
    chats.set(id, chat);
    const choices = await chat.open(replay);
    // An editor drops updates that come before the answer that names their session.
    setTimeout(() => chat.offerCommands().catch((error) => chat.warn(asUserError(error).message)));
    return { sessionId: id, ...choices };
  }

  async function list(cwd: string, from: number) {
    const project = await openProject(cwd, { onWarning: (message) => printWarning(io, message) });
    const rows = await findSessions(project).finally(() => project.close());
    const next = from + SESSIONS_A_PAGE;
    return {
      sessions: rows
        .slice(from, next)
        .map(({ id, title, updated }) => ({ sessionId: id, cwd, title, updatedAt: updated })),
      nextCursor: next < rows.length ? String(next) : null,
    };
  }

  const connection = agent({ name: "skein" })
    .onRequest("initialize", ({ params }) => {
      editorName = params.clientInfo?.name ?? "";
      return {
        protocolVersion: PROTOCOL_VERSION,
        agentInfo: { name: "skein", version },
        authMethods: [],
        agentCapabilities: {
          loadSession: true,
          promptCapabilities: { image: true, embeddedContext: true },
          mcpCapabilities: { http: true, sse: true },
          sessionCapabilities: { list: {}, resume: {}, close: {} },
        },
      };
    })
    .onRequest("session/new", ({ client, params }) => explained(() => open(client, params)))
    .onRequest("session/load", ({ client, params }) => explained(() => open(client, params, true)))
    .onRequest("session/resume", ({ client, params }) => explained(() => open(client, params)))
    .onRequest("session/list", ({ params }) =>
      explained(() => list(params.cwd ?? io.cwd, Number(params.cursor ?? 0))),
    )
    .onRequest("session/prompt", ({ params }) =>
      explained(async () => ({ stopReason: await chatOf(params.sessionId).prompt(params.prompt) })),
    )
    .onRequest("session/set_mode", ({ params }) =>
      explained(async () => chatOf(params.sessionId).choose("mode", params.modeId)),
    )
    .onRequest("session/set_config_option", ({ params }) =>
      explained(async () => {
        chatOf(params.sessionId).choose(params.configId, params.value);
        return { configOptions: await chatOf(params.sessionId).options() };
      }),
    )
    .onRequest("session/close", async ({ params }) => {
      await chats.get(params.sessionId)?.close();
      chats.delete(params.sessionId);
    })
    .onNotification("session/cancel", ({ params }) => chats.get(params.sessionId)?.cancel())
    .connect(
      ndJsonStream(
        Writable.toWeb(process.stdout),
        Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>,
      ),
    );

  const releaseServers = keepMcpConnections();
  io.signal.addEventListener("abort", () => connection.close());
  await connection.closed;
  await Promise.all(Array.from(chats.values(), (chat) => chat.close()));
  releaseServers();
  process.stdin.destroy();
}

/** Editors show an error's message alone, so the hint goes in it. */
function explained<T>(work: () => Promise<T>): Promise<T> {
  return work().catch((cause) => {
    const { code, message, hint } = asUserError(cause);
    throw new RequestError(code === "unknown-session" ? NOT_FOUND : INTERNAL_ERROR, `${message}; ${hint}`, {
      code,
    });
  });
}

/** As `.mcp.json` has it. */
function serverEntry(server: McpServer): object {
  const byName = (pairs: readonly { name: string; value: string }[]) =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
  if ("command" in server) return { command: server.command, args: server.args, env: byName(server.env) };
  return { type: server.type, url: server.url, headers: byName(server.headers) };
}
