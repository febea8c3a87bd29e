import type { Project } from "../../gitstore/project.js";
import type { ReasoningLevel } from "../../model/session/entry.js";
import { usageError } from "../../model/user-error.js";
import coder from "./coder.md?text";

export interface Agent {
  name: string;
  prompt: string;
  model?: string;
  thinking?: ReasoningLevel;
  /** The tools it may use; without a list, the standard ones. */
  tools?: readonly string[];
}

/** The agent as it is configured right now; without a name, the default one. */
export async function loadAgent(_project: Project, name = "coder"): Promise<Agent> {
  if (name === "coder") return { name, prompt: coder };
  throw usageError("unknown-agent", `no agent is named "${name}"`, "see `skein agent list`");
}
