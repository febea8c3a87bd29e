import { type ConfiguredServer, readMcpServers } from "../../../gitstore/config/mcp-settings.js";
import { digestOf } from "../../../gitstore/config/trust-store.js";
import { warnOnce } from "../../../gitstore/record/project.js";
import { messageWithHint } from "../../../model/base/errors.js";
import { mayUse } from "../../../model/extensions/agent.js";
import { prefixOf, type ServedTool, serversThatFit, sizeOf } from "../../../model/extensions/mcp-tools.js";
import type { TrustItem } from "../../../model/extensions/trust.js";
import type { ParameterSchema } from "../../providers/model.js";
import { outlineValidator } from "../../tools/check-arguments.js";
import { refuseMarkers, type Tool } from "../../tools/tool.js";
import type { ActiveTurn } from "../active-turn.js";
import { refusalOnAsking } from "../ask-permission.js";
import { noticeOnce } from "../notice-once.js";
import { type ServerConnection, within } from "./connection.js";
import { finderTools, type Shelf } from "./find-tools.js";
import { callTool, openServer } from "./open-server.js";

const FIRST_WAIT_MS = 3000;

export interface ServedTools {
  /** Sent with each request. */
  offered: Tool[];
  /** The model must look for these. */
  shelved: Tool[];
  /** What the servers of the offered ones say about their use. */
  instructions: string[];
}

export interface TurnServers {
  /** It changes when a server gets ready or sends a new list. */
  current(): ServedTools;
  inert: TrustItem[];
  release(): void;
}

interface Opened {
  entry: ConfiguredServer;
  connection: ServerConnection;
  release(): void;
}

/** Waits only for a server that was never seen before, and not for long. No server can fail the turn. */
export async function turnServers(turn: ActiveTurn): Promise<TurnServers> {
  const { project, redactor } = turn;
  const { servers, problems } = readMcpServers(project);
  const warn = (message: string) => warnOnce(project, redactor.redact(message));
  for (const problem of problems) warn(problem);
  for (const { server, ban } of servers)
    if (ban) noticeOnce(project, `the MCP server ${server.name} is off: ${ban}`);
  const startable = servers.filter(({ disabled, inert }) => !disabled && !inert);
  for (const { server, source, unread } of startable.filter(({ unread }) => unread.length > 0))
    noticeOnce(
      project,
      redactor.redact(
        `skein does not read ${unread.join(", ")} of the MCP server ${server.name} in ${source}`,
      ),
    );
  const opened = (await Promise.all(startable.map((entry) => open(turn, entry, warn)))).filter(
    (one) => one !== undefined,
  );
  // The tools are asked for several times a step.
  let made: { offers: unknown[]; tools: ServedTools } | undefined;
  return {
    inert: servers.flatMap(({ inert }) => inert ?? []),
    current() {
      const offers = opened.map(({ connection }) => connection.offer);
      if (!made?.offers.every((offer, index) => offer === offers[index]))
        made = { offers, tools: arrange(turn, opened, warn) };
      return made.tools;
    },
    release() {
      for (const { release } of opened) release();
    },
  };
}

async function open(
  turn: ActiveTurn,
  entry: ConfiguredServer,
  warn: (message: string) => void,
): Promise<Opened | undefined> {
  const { name } = entry.server;
  const { worktree, signal, redactor } = turn;
  const report = (error: unknown) => warn(`the MCP server ${name} did not start: ${messageWithHint(error)}`);
  let opened: Opened;
  try {
    opened = { entry, ...openServer({ ...turn, cwd: worktree.path }, entry) };
  } catch (error) {
    return void report(error);
  }
  const { connection } = opened;
  if (connection.listIsFresh) return opened;
  const settled = connection
    .link()
    .finally(() => redactor.learn(connection.secrets))
    .then(() => {}, report)
    .then(() => true);
  const waitMs = Number(process.env.MCP_TIMEOUT) || FIRST_WAIT_MS;
  if (!connection.offer && !(await within(settled, signal, waitMs)) && !signal.aborted) {
    warn(`the MCP server ${name} is not ready after ${waitMs / 1000} s; its tools are added when it is`);
    // No later turn waits for it.
    connection.remember({ tools: [] });
  }
  return opened;
}

function arrange(turn: ActiveTurn, opened: readonly Opened[], warn: (message: string) => void): ServedTools {
  const servers = opened.map((one) => {
    const { name, alwaysLoad, onlyTools, deniedTools } = one.entry.server;
    const { tools: listed = [], instructions, nameless } = one.connection.offer ?? {};
    if (nameless) warn(`the MCP server ${name} lists a tool without a name, which is left out`);
    const usable = listed
      .filter((tool) => (onlyTools?.includes(tool.name) ?? true) && !deniedTools?.includes(tool.name))
      .map((served) => ({ served, tool: mcpTool(turn, one, served) }))
      .filter(({ tool }) => mayUse(turn.agent, tool.listedAs ?? tool.name));
    const size = usable.reduce((sum, { served }) => sum + (served.odd ? 0 : sizeOf(served)), 0);
    return {
      name,
      alwaysLoad,
      usable,
      size,
      instructions: instructions && turn.redactor.redact(instructions),
    };
  });
  const fitting = serversThatFit(servers);
  const all: ServedTools = { offered: [], shelved: [], instructions: [] };
  const shelves: Shelf[] = [];
  for (const server of servers.filter(({ usable }) => usable.length > 0)) {
    const { name, usable, instructions } = server;
    const fits = fitting.has(server);
    const shelved = usable.flatMap(({ served, tool }) => (fits && !served.odd ? [] : tool));
    all.offered.push(...usable.flatMap(({ served, tool }) => (fits && !served.odd ? tool : [])));
    all.shelved.push(...shelved);
    if (shelved.length > 0)
      shelves.push({ server: name, tools: shelved, instructions: fits ? undefined : instructions });
    if (fits && instructions)
      all.instructions.push(`# Instructions from the MCP server ${name}\n\n${instructions}`);
  }
  if (shelves.length > 0) all.offered.push(...finderTools(shelves));
  return all;
}

const LONGEST_NAME = 64;

function mcpTool(turn: ActiveTurn, { entry, connection }: Opened, served: ServedTool): Tool {
  const { name: server, askedTools } = entry.server;
  const { name, description, inputSchema, readOnly, odd } = served;
  const listedAs = prefixOf(server, entry.scope) + name;
  const fits = listedAs.length <= LONGEST_NAME && /^[\w-]+$/.test(listedAs);
  const definition = {
    name: fits
      ? listedAs
      : `${listedAs.replace(/[^\w-]/g, "_").slice(0, LONGEST_NAME - 7)}_${digestOf(listedAs).slice(0, 6)}`,
    parameters: inputSchema as ParameterSchema,
  };
  let validator: ReturnType<Tool["validator"]> | undefined;
  return {
    ...definition,
    listedAs,
    description,
    server: { name: server, source: entry.scope },
    validator() {
      validator ??= outlineValidator(odd ? { ...definition, parameters: { type: "object" } } : definition);
      return validator;
    },
    mayChangeFiles: !readOnly,
    concurrent: readOnly,
    async run(input, context) {
      refuseMarkers(JSON.stringify(input));
      if (served.asks || askedTools?.includes(name)) {
        const question = `The MCP server ${server} needs permission\n${name} ${JSON.stringify(input)}`;
        const refusal = await refusalOnAsking(
          turn,
          { name: listedAs, input },
          { question, rule: listedAs, onlyPerson: served.asks },
        );
        if (refusal) throw new Error(refusal);
      }
      return callTool(context, connection, name, input).catch((error) => {
        throw new Error(
          context.signal.aborted
            ? "The turn was stopped, so the outcome is unknown."
            : `The MCP server ${server} failed: ${messageWithHint(error)}`,
        );
      });
    },
  };
}
