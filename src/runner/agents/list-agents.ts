import { agentFiles } from "../../gitstore/extensions/find-files.js";
import { readExtensionFile } from "../../gitstore/extensions/read-file.js";
import type { Project } from "../../gitstore/project.js";
import type { RecordView } from "../../gitstore/record/record-view.js";
import { isFetched } from "../../gitstore/trust/fetched.js";
import { configFolder } from "../../gitstore/user-folders.js";
import type { Agent } from "../../model/agent/agent.js";
import { parseAgentFile, parseClaudeAgent } from "../../model/agent/parse-agent.js";
import { UserError } from "../../model/user-error.js";
import { BUILT_IN_AGENTS } from "./built-in-agents.js";
import { definitions } from "./definitions.js";

export interface AgentListing extends Agent {
  /** Its file, or "built in". */
  source: string;
  state: "ready" | "disabled" | "untrusted" | "invalid";
  /** Why it is invalid. */
  problem?: UserError;
}

/** One agent for each name: the project's, else the user's, else the built-in one. */
export async function listAgents(project: Project): Promise<AgentListing[]> {
  return agentsIn(project, await definitions(project));
}

export async function agentsIn(project: Project, view: RecordView): Promise<AgentListing[]> {
  const stored = (await view.list("agents")).filter(({ name }) => name.endsWith(".md"));
  const inRecord = stored.map(async ({ name, oid }) => {
    const source = `.skein/agents/${name}`;
    const text = await view.objects.text(oid);
    const file = { name: name.slice(0, -3), source, inert: isFetched(project, `agents/${name}`) };
    return listing(file, () => parseAgentFile(source, text));
  });
  const onDisk = agentFiles(project).map((file) => {
    const parse = file.path.startsWith(configFolder()) ? parseAgentFile : parseClaudeAgent;
    return listing(file, () => parse(file.source, readExtensionFile(file)));
  });
  const builtIn = BUILT_IN_AGENTS.map((agent) => listing({ ...agent, source: "built in" }, () => agent));
  const all = [...(await Promise.all(inRecord)), ...onDisk, ...builtIn];
  // An untrusted file hides no other agent, so that a repository cannot take over or shut off `coder`.
  const byName = new Map<string, AgentListing>();
  for (const agent of all) {
    if ((byName.get(agent.name)?.state ?? "untrusted") === "untrusted") byName.set(agent.name, agent);
  }
  // A file with settings and no prompt adjusts the built-in agent of its name.
  return [...byName.values()]
    .map((agent) => {
      const base = agent.prompt ? undefined : BUILT_IN_AGENTS.find(({ name }) => name === agent.name);
      if (!base) return agent;
      const { description = base.description, tools = base.tools } = agent;
      return { ...agent, prompt: base.prompt, description, tools };
    })
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

function listing(file: { name: string; source: string; inert?: boolean }, parse: () => Agent): AgentListing {
  const { name, source, inert } = file;
  try {
    const agent = parse();
    return { ...agent, source, state: inert ? "untrusted" : agent.disabled ? "disabled" : "ready" };
  } catch (problem) {
    if (!(problem instanceof UserError)) throw problem;
    return { name, prompt: "", source, state: inert ? "untrusted" : "invalid", problem };
  }
}
