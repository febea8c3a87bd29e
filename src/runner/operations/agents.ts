import { existsSync } from "node:fs";
import { join } from "node:path";
import { deskFolder } from "../../gitstore/config/desk-folder.js";
import { layOutDesk } from "../../gitstore/desk/reconcile-desk.js";
import { writeDefinitions } from "../../gitstore/desk/write-definitions.js";
import type { Project } from "../../gitstore/record/project.js";
import { configFolder, writeAtomically } from "../../gitstore/system/files.js";
import { usageError } from "../../model/base/errors.js";
import { toolsOf, USUAL_AGENT } from "../../model/extensions/agent.js";
import { formatFrontMatter } from "../../model/files/yaml-file.js";
import { loadAgent } from "../turn/agents/load-agent.js";

export { shortPath } from "../../gitstore/config/extension-text.js";
export { warnOfUnloadedPlugins } from "../../gitstore/config/plugins.js";

export interface NewAgent {
  /** The agent to start from. Default: coder. */
  from?: string;
  /** For all of this user's projects, instead of in this project's record. */
  user?: boolean;
}

/** Writes a copy of an agent under a new name, and returns the path to edit. */
export async function createAgent(
  project: Project,
  name: string,
  { from = USUAL_AGENT, user }: NewAgent = {},
): Promise<string> {
  if (!/^[\p{L}\p{N}][\p{L}\p{N}_-]{0,63}$/u.test(name))
    throw usageError(
      "invalid-name",
      `"${name}" cannot name an agent`,
      "use up to 64 letters, digits, - and _",
    );
  const source = await loadAgent(project, from);
  const { description, model, reasoning, prompt } = source;
  if (source.hooks !== undefined) project.warn(`the copy does not have the hooks of ${from}`);
  let allowed = source.deniedTools ? toolsOf(source) : source.tools;
  if (source.readOnly) {
    allowed = toolsOf(source).filter((tool) => tool !== "bash");
    project.warn(`the copy has no bash: unlike that of ${from}, its shell could change files`);
  }
  const text = formatFrontMatter(
    { description: description ?? name, model, thinking: reasoning, tools: allowed },
    `\n${prompt.trim()}\n`,
  );
  if (!user) await layOutDesk(project);
  const path = join(user ? configFolder() : deskFolder(project.repo), "agents", `${name}.md`);
  if (existsSync(path)) throw usageError("agent-exists", `${path} exists`, "edit it, or choose another name");
  if (user) writeAtomically(path, text);
  else await writeDefinitions(project, `Add agents/${name}.md`, new Map([[`agents/${name}.md`, text]]));
  return path;
}
