import { projectInstructions } from "../agents/project-instructions.js";
import { bash } from "../tools/bash.js";
import { edit } from "../tools/edit.js";
import { read } from "../tools/read.js";
import type { Tool } from "../tools/tool.js";
import { write } from "../tools/write.js";
import type { ActiveTurn } from "./active-turn.js";

export interface Equipment {
  system: string;
  tools: readonly Tool[];
}

/** Nothing in the system prompt changes by itself, such as a date, so that prompt caches keep hitting. */
export async function equipTurn(turn: ActiveTurn): Promise<Equipment> {
  const { agent, worktree, session } = turn;
  const parts = [
    agent.prompt.trim(),
    `The working folder is ${turn.cwd}; use paths relative to it. [secret:…] stands for a hidden value: keep it as it is when editing its file.`,
    ...projectInstructions(worktree.path, session.header.folder),
  ];
  const standard: Tool[] = [read, write, edit, bash];
  return {
    system: turn.redactor.redact(parts.join("\n\n")),
    tools: standard.filter(({ name }) => agent.tools?.includes(name) ?? true),
  };
}
