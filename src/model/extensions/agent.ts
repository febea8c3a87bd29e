import type { ReasoningLevel } from "../session/entry.js";
import { DEFAULT_TOOLS } from "./tools.js";

export interface Agent {
  name: string;
  description?: string;
  prompt: string;
  model?: string;
  reasoning?: ReasoningLevel;
  /** The tools it may use; without a list, the default ones. */
  tools?: readonly string[];
  /** Taken away from those. */
  deniedTools?: readonly string[];
  /** Its shell can write nothing. */
  readOnly?: boolean;
  disabled?: boolean;
  /** Skills whose text it starts with. */
  skills?: readonly string[];
  /** How many replies one turn may have. */
  maxTurns?: number;
  /** As a subagent, it works on a branch of its own. */
  isolated?: boolean;
  /** The tools in its list that skein does not have. */
  missingTools?: readonly string[];
  /** What its file asks for and skein does not do. */
  remarks?: readonly string[];
  /** @internal As written in its front matter. */
  hooks?: unknown;
  /** @internal Of the file that it comes from. `env` holds its plugin's variables. */
  origin?: { source: string; ofProject: boolean; env?: Record<string, string> };
}

/** The built-in agent that answers unless a workspace names another. */
export const USUAL_AGENT = "coder";

export function mayUse({ tools = DEFAULT_TOOLS, deniedTools = [] }: Agent, name: string): boolean {
  return isListed(tools, name) && !isListed(deniedTools, name);
}

/** Whether one of the listed names is this one, or `mcp` or `mcp__SERVER` above it. */
function isListed(listed: readonly string[], name: string): boolean {
  return listed.some((item) => item === name || name.startsWith(`${item}__`));
}

/** The agent's list of tools, or the default one, less those that it is denied. */
export function toolsOf({ tools = DEFAULT_TOOLS, deniedTools }: Agent): string[] {
  return tools.filter((tool) => !deniedTools?.includes(tool));
}

const CODE = /^[ \t]*(`{3,}|~{3,})[\s\S]*?(?:^[ \t]*\1|(?![\s\S]))|`[^`\n]*`/gm;

/** The paths that an instruction file names as `@path`, outside code. */
export function importsIn(markdown: string): string[] {
  const mentions = markdown.replace(CODE, " ").matchAll(/(?<=^|[\s(])@((?:\\ |\S)+)/g);
  return Array.from(mentions, ([, path = ""]) =>
    path.replace(/#.*|[.,;:!?)]{1,5}$/, "").replaceAll("\\ ", " "),
  );
}
