import { agentFiles, nameIn, placesOf } from "../../../gitstore/config/extension-files.js";
import { readExtensionFile, shortPath } from "../../../gitstore/config/extension-text.js";
import { isFetched, settleMarks } from "../../../gitstore/config/fetched-marks.js";
import { defaultAgent } from "../../../gitstore/config/workspaces.js";
import { type Desk, syncDesk } from "../../../gitstore/desk/sync-desk.js";
import { type Project, warnOnce } from "../../../gitstore/record/project.js";
import { SETTINGS_FILE } from "../../../gitstore/record/record-view.js";
import { configFolder } from "../../../gitstore/system/files.js";
import { didYouMean } from "../../../model/base/did-you-mean.js";
import { UserError, usageError } from "../../../model/base/errors.js";
import { nameSome } from "../../../model/base/text.js";
import { type Agent, USUAL_AGENT } from "../../../model/extensions/agent.js";
import { pickNamed } from "../../../model/extensions/catalogue.js";
import { LOOKING_TOOLS, READ_ONLY_TOOLS } from "../../../model/extensions/tools.js";
import { untrusted } from "../../../model/extensions/trust.js";
import { noticeOnce } from "../notice-once.js";
import coder from "./coder.md?text";
import planner from "./planner.md?text";
import reviewer from "./reviewer.md?text";

export type { Agent };

/** The agent as it is configured right now; without a name, the default one. */
export async function loadAgent(project: Project, requested?: string): Promise<Agent> {
  const name = requested ?? defaultAgent();
  const desk = await syncDesk(project);
  const broken = desk.problems.find(({ path }) => path === SETTINGS_FILE);
  if (broken) warnOnce(project, `${broken.error.message}; the last version in the record applies`);
  const agents = await agentsIn(project, desk);
  if (requested === undefined && !agents.some((listed) => listed.name === name)) {
    const hint = "name one with --agent, or change the default with `skein workspace agent`";
    throw usageError("unknown-agent", `the workspace's default agent, ${name}, is not in this project`, hint);
  }
  const agent = pickAgent(agents, name);
  if (agent.state === "untrusted")
    throw untrusted(`the agent ${name} is in ${agent.source}, which you have not trusted`);
  if (agent.problem) throw agent.problem;
  if (agent.disabled) {
    const hint = `choose another with --agent, or remove \`disabled\` from ${agent.source}`;
    throw usageError("agent-disabled", `the agent ${name} is disabled`, hint);
  }
  if (agent.missingTools)
    noticeOnce(
      project,
      `the agent ${name} goes without ${agent.missingTools.join(", ")}, which skein does not have`,
    );
  return agent;
}

export function pickAgent(agents: readonly AgentListing[], name: string): AgentListing {
  const agent = pickNamed(agents, name);
  if (agent) return agent;
  const names = agents.map((listed) => listed.name);
  const hint = didYouMean(name, names) ?? `the agents are ${nameSome(names, 20)}`;
  throw usageError("unknown-agent", `no agent is named "${name}"`, hint);
}

export interface AgentListing extends Agent {
  /** Its file, or "built in". */
  source: string;
  state: "ready" | "disabled" | "untrusted" | "invalid";
  /** Why it is invalid. */
  problem?: UserError;
}

/** One agent for each name: the project's, else the user's, else the built-in one. */
export async function listAgents(project: Project): Promise<AgentListing[]> {
  return agentsIn(project, await syncDesk(project));
}

export async function agentsIn(project: Project, desk: Desk): Promise<AgentListing[]> {
  const hasFiles =
    desk.problems.length > 0 || placesOf(project, "agents").length > 0 || (await desk.view.find("agents"));
  const agents = hasFiles ? await readAgents(project, desk) : BUILT_IN_AGENTS;
  return agents.toSorted((a, b) => (a.name < b.name ? -1 : 1));
}

const AGENTS: readonly Agent[] = [
  { name: USUAL_AGENT, description: "Changes code and checks its work", prompt: coder },
  {
    name: "reviewer",
    description: "Reviews changes; cannot alter files",
    prompt: reviewer,
    tools: LOOKING_TOOLS,
    readOnly: true,
  },
  {
    name: "planner",
    description: "Writes a workflow for a job",
    prompt: planner,
    tools: [...READ_ONLY_TOOLS, "read-workflows", "write-workflows", "ask"],
  },
];

export const BUILT_IN_AGENTS = AGENTS.map(
  (agent): AgentListing => ({ ...agent, source: "built in", state: "ready" }),
);

/** The agents of files, with the built-in ones that none of them hides. */
async function readAgents(project: Project, { view, problems }: Desk): Promise<AgentListing[]> {
  const { parseAgentFile, parseClaudeAgent } = await import("../../../model/extensions/parse-agent.js");
  const stored = (await view.list("agents")).filter(({ name }) => name.endsWith(".md"));
  if (stored.length > 0) await settleMarks(project);
  const inRecord = stored.map(async ({ name, oid }) => {
    const source = `.skein/agents/${name}`;
    const text = await view.objects.text(oid);
    const file = { name: name.slice(0, -3), source, inert: isFetched(project, `agents/${name}`) };
    return listing(file, () => parseAgentFile(source, text));
  });
  const { fillFolders } = await import("../../../model/extensions/skill-template.js");
  const onDisk = agentFiles(project).map((file): AgentListing => {
    const parse = file.path.startsWith(configFolder()) ? parseAgentFile : parseClaudeAgent;
    const { source, ofProject, plugin } = file;
    const agent = listing(file, () => parse(source, readExtensionFile(file)));
    const prompt = fillFolders(agent.prompt, {
      CLAUDE_PLUGIN_ROOT: plugin && shortPath(project.repo.root, plugin.root),
    });
    return {
      ...agent,
      name: nameIn(file, agent.name),
      prompt,
      origin: { source, ofProject, env: plugin?.env },
    };
  });
  const notTakenIn = problems.flatMap(({ path, error }): AgentListing[] => {
    const name = /^agents\/([^/]+)\.md$/.exec(path)?.[1];
    return name ? [{ name, prompt: "", source: `.skein/${path}`, state: "invalid", problem: error }] : [];
  });
  const all = [...notTakenIn, ...(await Promise.all(inRecord)), ...onDisk, ...BUILT_IN_AGENTS];
  const byName = new Map<string, AgentListing>();
  for (const agent of all) {
    const first = byName.get(agent.name);
    // A repository's untrusted file hides no other agent, so that a fresh clone cannot shut off `coder`.
    const givesWay = first?.state === "untrusted" && onDisk.includes(first);
    if (givesWay)
      warnOnce(project, `${first.source} replaces the agent ${agent.name} only after \`skein trust\``);
    if (!first || givesWay) byName.set(agent.name, agent);
  }
  // A file with settings and no prompt adjusts the built-in agent of its name.
  return [...byName.values()].map((agent) => {
    const base = agent.prompt ? undefined : BUILT_IN_AGENTS.find(({ name }) => name === agent.name);
    if (!base) return agent;
    const { description = base.description, tools = base.tools } = agent;
    // The reviewer's tools include a shell only because that can write nothing.
    const readOnly = agent.tools ? undefined : base.readOnly;
    return { ...agent, prompt: base.prompt, description, tools, readOnly };
  });
}

function listing(file: { name: string; source: string; inert?: boolean }, parse: () => Agent): AgentListing {
  const { name, source, inert } = file;
  try {
    const agent = parse();
    if (agent.tools?.length === 0 && agent.missingTools) {
      const problem = usageError(
        "invalid-file",
        `${source}: skein has none of its tools (${nameSome(agent.missingTools, 5)})`,
        "list tools such as Read, Edit and Bash, or remove `tools` to give it the usual ones",
      );
      return { ...agent, source, state: inert ? "untrusted" : "invalid", problem };
    }
    const state = agent.disabled ? "disabled" : "ready";
    return { ...agent, source, state: inert ? "untrusted" : state };
  } catch (problem) {
    if (!(problem instanceof UserError)) throw problem;
    return { name, prompt: "", source, state: inert ? "untrusted" : "invalid", problem };
  }
}
