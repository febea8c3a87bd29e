import { countEach } from "../base/collections.js";
import { UserError } from "../base/errors.js";
import { plural } from "../base/text.js";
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

export type TrustKind =
  | "hook"
  | "server"
  | "allow rule"
  | "set-up command"
  | "skill"
  | "agent"
  | "command"
  | "workflow file"
  | "unsigned values"
  | "fetched file";

/** Something of a project's that stays inert until the person has seen it. */
export interface TrustItem {
  kind: TrustKind;
  /** The file that defines it. */
  source: string;
  /** What would run, or its name. */
  detail: string;
  /** The whole text of a fetched file or a workflow file. */
  content?: string;
  /** What trust is given to, for the kinds that ask again when they change. */
  digest?: string;
}

export function trustBanner(items: readonly Pick<TrustItem, "kind">[]): string {
  const counts = countEach(items.map(({ kind }) => kind));
  const listed = Array.from(counts, ([kind, count]) => plural(count, kind)).join(", ");
  return `this project has ${listed} that you have not trusted, so ${items.length === 1 ? "it is" : "they are"} off`;
}

export function untrusted(message: string): UserError {
  return new UserError("untrusted", message, "run `skein trust` to read it and decide");
}
