import { placesOf } from "../../gitstore/config/extension-files.js";
import { enabledPlugins } from "../../gitstore/config/plugins.js";
import { warnOnce } from "../../gitstore/record/project.js";
import { DEFAULT_TOOLS } from "../../model/extensions/tools.js";
import { type TrustItem, trustBanner } from "../../model/extensions/trust.js";
import { standingSurroundings } from "../../model/session/surroundings.js";
import type { Subagents } from "../tools/delegate.js";
import { recallTool } from "../tools/recall.js";
import { builtInTools } from "../tools/registry.js";
import type { Tool, TurnContext } from "../tools/tool.js";
import type { ActiveTurn } from "./active-turn.js";
import { askPerson } from "./ask-person.js";
import { watchedSettings } from "./hooks/occasions.js";
import type { HookedCall, TurnHooks } from "./hooks/turn-hooks.js";
import { standingInstructions } from "./instructions.js";
import type { TurnServers } from "./mcp/turn-servers.js";
import type { TurnSkills } from "./turn-skills.js";

export interface Equipment {
  /** It changes only when the conversation is compacted, or a slow MCP server brings instructions. */
  readonly system: string;
  /** It grows when a slow MCP server gets ready, and at the first clearing. */
  readonly tools: readonly Tool[];
  /** MCP tools that can be called but are not sent with requests. */
  readonly shelved: readonly Tool[];
  toolContext: TurnContext;
  hooks?: TurnHooks;
  skills?: TurnSkills;
  /** Why the permission rules or the person will not have a call run, if so. */
  refusalOf(call: HookedCall): Promise<string | undefined>;
  close(): void;
}

/** Gathers a turn's system prompt, tools, hooks and MCP servers. */
export async function equipTurn(turn: ActiveTurn, subagents: Subagents | undefined): Promise<Equipment> {
  const { agent, project, workflowTools } = turn;
  const skills = await skillsOf(turn, subagents);
  const { hooks, inert } = await hooksOf(turn, skills, subagents);
  const untrusted: Pick<TrustItem, "kind">[] = Array(skills?.untrusted ?? 0).fill({ kind: "skill" });
  const own = await builtInTools({
    project,
    agent,
    subagents,
    ask: turn.attended ? (question, choices) => askPerson(turn, question, choices) : undefined,
    workflowTools,
    skill: skills?.tool,
  });
  const recall = recallTool(turn.context.stubs);
  const system = await systemPrompt(turn, skills);
  const servers = await serversOf(turn);
  untrusted.unshift(...inert, ...(servers?.inert ?? []));
  if (untrusted.length > 0) warnOnce(project, `${trustBanner(untrusted)}; run \`skein trust\` to decide`);

  const { session, worktree, cwd, env, redactor, signal, beforeChange } = turn;
  const envFiles = () => hooks?.envFiles() ?? [];
  return {
    get system() {
      // Last, so that sessions share the cache for all that comes before.
      return [
        system,
        ...(servers?.current().instructions ?? []),
        standingSurroundings([...session.entries, turn.entry]),
      ]
        .filter(Boolean)
        .join("\n\n");
    },
    get tools() {
      return [...own, ...(servers?.current().offered ?? []), ...(turn.context.hasCleared ? [recall] : [])];
    },
    get shelved() {
      return servers?.current().shelved ?? [];
    },
    toolContext: {
      project,
      session: session.header,
      worktree,
      cwd,
      env,
      redactor,
      signal,
      beforeChange,
      envFiles,
      runCommand: async (command, options) => (await turn.confinement()).run(command, options),
      prepareShell: () =>
        turn
          .confinement()
          .then((confinement) => confinement.prepare())
          .catch(() => {}),
      reach: async (path, access) => (await turn.confinement()).reach(path, access),
      hiddenPaths: async () => (await turn.confinement()).hiddenPaths(),
    },
    hooks,
    skills,
    refusalOf: async (call) => (await turn.permissions()).refusalOf(call.name, call.input),
    close() {
      servers?.release();
      hooks?.close();
    },
  };
}

/** Nothing in it changes by itself, such as a date, so that prompt caches keep hitting. */
async function systemPrompt(turn: ActiveTurn, skills: TurnSkills | undefined): Promise<string> {
  const { agent, redactor, cwd } = turn;
  const parts = [
    redactor.redact(agent.prompt.trim()),
    `The working folder is ${redactor.redact(cwd)}; use paths relative to it. [secret:…] stands for a hidden value: keep it as it is when editing its file.`,
    ...[...(await standingInstructions(turn)), ...(skills?.preloaded ?? [])].map((text) =>
      redactor.redact(text),
    ),
  ];
  return parts.join("\n\n").trim();
}

async function skillsOf(turn: ActiveTurn, subagents: Subagents | undefined): Promise<TurnSkills | undefined> {
  const { project, agent } = turn;
  if (placesOf(project, "skills").length + placesOf(project, "commands").length === 0 && !agent.skills)
    return undefined;
  const { turnSkills } = await import("./turn-skills.js");
  return turnSkills(turn, subagents);
}

async function hooksOf(
  turn: ActiveTurn,
  skills: TurnSkills | undefined,
  subagents: Subagents | undefined,
): Promise<{ hooks?: TurnHooks; inert: TrustItem[] }> {
  const gated = skills?.gated ?? [];
  // The file that held a ConfigChange hook may be gone, which is a change too.
  const isWatched = watchedSettings.has(turn.session.header.id);
  if (
    placesOf(turn.project, "hooks").length + gated.length === 0 &&
    turn.agent.hooks === undefined &&
    !isWatched
  )
    return { inert: [] };
  const { loadHooks } = await import("./hooks/load-hooks.js");
  return loadHooks(turn, gated, subagents);
}

async function serversOf(turn: ActiveTurn): Promise<TurnServers | undefined> {
  const wanted = (turn.agent.tools ?? DEFAULT_TOOLS).some((name) => name.startsWith("mcp"));
  const { project } = turn;
  const sources = [
    placesOf(project, "servers"),
    enabledPlugins(project).plugins,
    Object.keys(project.mcpServers ?? {}),
  ];
  if (!wanted || sources.flat().length === 0) return undefined;
  const { turnServers } = await import("./mcp/turn-servers.js");
  return turnServers(turn);
}
