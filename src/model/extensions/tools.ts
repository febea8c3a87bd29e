// The build reads this file alone to compile the tools' validators and types, so it imports nothing.

interface ToolRow {
  /** What Claude Code calls it. Hooks are given the first. */
  aliases?: readonly string[];
  /** `default`: an agent without a list has it. `read-only`: a reviewer has it, so it must change no file. */
  sets?: readonly ToolSet[];
  /** The JSON Schema of its arguments, as the model is sent it. */
  parameters: { type: "object"; properties: object; required?: readonly string[] };
}

type ToolSet = "default" | "read-only";

export const DEFAULT_BASH_SECONDS = 120;

const string = { type: "string" } as const;
const boolean = { type: "boolean" } as const;
const object = { type: "object" } as const;

/** skein's own tools, in the order that a model is offered them. A new row fails to compile in runner/tools/registry.ts. */
export const TOOLS = {
  read: {
    aliases: ["Read"],
    sets: ["default", "read-only"],
    parameters: {
      type: "object",
      properties: {
        file_path: string,
        offset: { type: "integer", description: "First line, from 1" },
        limit: { type: "integer", description: "Number of lines" },
        column: { type: "integer", description: "To go on in a long line" },
      },
      required: ["file_path"],
    },
  },
  write: {
    aliases: ["Write"],
    sets: ["default"],
    parameters: {
      type: "object",
      properties: { file_path: string, content: string },
      required: ["file_path", "content"],
    },
  },
  edit: {
    aliases: ["Edit", "MultiEdit"],
    sets: ["default"],
    parameters: {
      type: "object",
      properties: { file_path: string, old_string: string, new_string: string, replace_all: boolean },
      required: ["file_path", "old_string", "new_string"],
    },
  },
  bash: {
    aliases: ["Bash"],
    sets: ["default"],
    parameters: {
      type: "object",
      properties: {
        command: string,
        timeout: { type: "number", description: `Seconds; default ${DEFAULT_BASH_SECONDS}` },
        unsandboxed: { type: "boolean", description: "Only after a refusal; asks the user" },
      },
      required: ["command"],
    },
  },
  grep: {
    aliases: ["Grep"],
    sets: ["read-only"],
    parameters: {
      type: "object",
      properties: {
        pattern: { type: "string", description: "Perl syntax" },
        path: { type: "string", description: "A file, folder or pattern such as *.ts" },
        ignore_case: boolean,
      },
      required: ["pattern"],
    },
  },
  glob: {
    aliases: ["Glob", "LS"],
    sets: ["read-only"],
    parameters: { type: "object", properties: { pattern: string }, required: ["pattern"] },
  },
  diff: {
    sets: ["read-only"],
    parameters: {
      type: "object",
      properties: {
        base: { type: "string", description: "A commit or branch; default: where this work started" },
        path: { type: "string", description: "Only this file or folder" },
      },
    },
  },
  "read-workflows": { parameters: { type: "object", properties: { name: string } } },
  "write-workflows": {
    parameters: {
      type: "object",
      properties: {
        name: string,
        title: string,
        spec: string,
        worktree: { type: "string", description: "new, current, or a worktree's name" },
        inputs: object,
        policy: object,
        slices: object,
        nodes: object,
      },
      required: ["name"],
    },
  },
  delegate: {
    aliases: ["Agent", "Task"],
    sets: ["default"],
    parameters: {
      type: "object",
      properties: {
        tasks: {
          type: "array",
          items: {
            type: "object",
            properties: {
              prompt: string,
              agent: { type: "string", description: "Default: the same as you" },
              isolate: { type: "boolean", description: "Work on a new branch, for you to merge" },
            },
            required: ["prompt"],
          },
        },
      },
      required: ["tasks"],
    },
  },
  todo: {
    aliases: ["TodoWrite"],
    sets: ["default"],
    parameters: {
      type: "object",
      properties: {
        todos: {
          type: "array",
          items: {
            type: "object",
            properties: {
              content: string,
              status: { type: "string", enum: ["pending", "in_progress", "completed"] },
            },
            required: ["content", "status"],
          },
        },
      },
      required: ["todos"],
    },
  },
  ask: {
    aliases: ["AskUserQuestion"],
    sets: ["default"],
    parameters: {
      type: "object",
      properties: { question: string, options: { type: "array", items: string } },
      required: ["question"],
    },
  },
  skill: {
    aliases: ["Skill"],
    sets: ["default", "read-only"],
    parameters: { type: "object", properties: { skill: string, args: string }, required: ["skill"] },
  },
} as const satisfies Record<string, ToolRow>;

export type ToolName = keyof typeof TOOLS;

export const BUILT_IN_TOOLS = Object.keys(TOOLS) as readonly ToolName[];

const rows = new Map<string, ToolRow>(Object.entries(TOOLS));
const toolsIn = (set: ToolSet) => BUILT_IN_TOOLS.filter((name) => rows.get(name)?.sets?.includes(set));

/** `mcp` is every MCP tool. */
export const DEFAULT_TOOLS: readonly string[] = [...toolsIn("default"), "mcp"];

export const READ_ONLY_TOOLS: readonly string[] = toolsIn("read-only");

/** For an agent whose shell can write nothing. */
export const LOOKING_TOOLS: readonly string[] = [...READ_ONLY_TOOLS, "bash"];

/** What an agent's file may list, the usual ones first. */
export const TOOL_NAMES: readonly string[] = [...new Set([...DEFAULT_TOOLS, ...BUILT_IN_TOOLS])];

export function aliasesOf(tool: string): string[] {
  if (/^mcp__.+__mcp_resources$/.test(tool)) return [tool, "ReadMcpResourceTool", "ListMcpResourcesTool"];
  return [...(rows.get(tool)?.aliases ?? []), tool];
}

/** skein's name for a tool as someone listed it, if skein has it. */
export function toolNamed(listed: string): string | undefined {
  if (listed === "mcp__*") return "mcp";
  if (listed.startsWith("mcp__")) return listed.replace(/__\*$/, "");
  return TOOL_NAMES.find((tool) =>
    aliasesOf(tool).some((alias) => alias.toLowerCase() === listed.toLowerCase()),
  );
}
