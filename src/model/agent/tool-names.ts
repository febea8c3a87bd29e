import type { Agent } from "./agent.js";

/** `mcp` is every MCP tool. */
export const DEFAULT_TOOLS: readonly string[] = ["read", "write", "edit", "bash", "delegate", "skill", "mcp"];

/** With these alone an agent cannot change a file. */
export const READ_ONLY_TOOLS: readonly string[] = ["read", "grep", "glob", "diff", "skill"];

export const TOOL_NAMES: readonly string[] = [
  ...new Set([...DEFAULT_TOOLS, ...READ_ONLY_TOOLS, "read-workflows", "write-workflows"]),
];

/** What Claude Code calls each tool, the name that hooks are given first. */
const CLAUDE_NAMES: Readonly<Record<string, readonly string[]>> = {
  read: ["Read"],
  write: ["Write"],
  edit: ["Edit", "MultiEdit"],
  bash: ["Bash"],
  grep: ["Grep"],
  glob: ["Glob", "LS"],
  skill: ["Skill"],
  delegate: ["Agent", "Task"],
};

export function aliasesOf(tool: string): string[] {
  return [...(CLAUDE_NAMES[tool] ?? []), tool];
}

/** skein's name for a tool as someone listed it, if skein has it. */
export function toolNamed(listed: string): string | undefined {
  if (listed.startsWith("mcp__")) return listed.replace(/__\*$/, "");
  return TOOL_NAMES.find((tool) =>
    aliasesOf(tool).some((alias) => alias.toLowerCase() === listed.toLowerCase()),
  );
}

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
