import { dirname, join, relative } from "node:path";
import ignore from "ignore";
import { didYouMean } from "../base/did-you-mean.js";
import { usageError } from "../base/errors.js";
import { aliasesOf, TOOL_NAMES } from "./tools.js";

/** In the order in which they win. */
export const VERBS = ["deny", "ask", "allow"] as const;
export type Verb = (typeof VERBS)[number];

/** One of Claude Code's permission rules, such as `Bash(git push *)`. */
export interface Rule {
  verb: Verb;
  text: string;
  /** The file that it is in, to show. */
  source: string;
  tool: string;
  /** Without one, the rule is about every use of the tool. */
  pattern?: string;
  /** Set for a rule of the user's own: the folder of its file. */
  userFolder?: string;
}

/** What a path in a rule is relative to. Each folder is listed in all its spellings. */
export interface RuleFolders {
  homes: readonly string[];
  /** The agent's worktree and working folder, and the checkout that the settings came from. */
  projects: readonly string[];
}

/** Not a tool: running a command outside the sandbox. */
export const UNSANDBOXED = "Unsandboxed";

const KNOWN_TOOLS = [...TOOL_NAMES.flatMap(aliasesOf), UNSANDBOXED, "WebFetch", "WebSearch", "NotebookEdit"];

export function readRule(text: string): Pick<Rule, "tool" | "pattern"> | undefined {
  const [, tool, inside] = /^([\w*.-]+)\s*(?:\((.*)\))?$/s.exec(text.trim()) ?? [];
  const pattern = inside
    ?.trim()
    .replace(/^(?:"([^"]*)"|'([^']*)')$/, "$1$2")
    .replace(/\\([()])/g, "$1");
  return tool ? { tool, pattern: pattern === "*" ? undefined : pattern || undefined } : undefined;
}

/** Throws for a deny or ask rule that could never hold. An allow rule like that only allows nothing. */
export function parseRules(
  lists: Partial<Record<Verb, string | readonly string[]>>,
  origin: Pick<Rule, "source" | "userFolder">,
): Rule[] {
  return VERBS.flatMap((verb) =>
    [lists[verb] ?? []].flat().flatMap((written) => {
      const text = written.trim();
      const parts = readRule(text);
      if (parts) return { ...origin, verb, text, ...parts };
      if (verb === "allow" || text === "") return [];
      throw usageError(
        "invalid-file",
        `${origin.source}: "${text}" in permissions.${verb} is not a rule`,
        'write it as Tool or Tool(pattern), such as "Bash(git push *)"',
      );
    }),
  );
}

/** Says so if a deny or ask rule seems to misspell its tool. Other products' tools are passed over. */
export function misspelling({ verb, tool, text, source }: Rule): string | undefined {
  if (verb === "allow" || tool.startsWith("mcp__") || namesTool({ tool }, KNOWN_TOOLS)) return undefined;
  const suggestion = didYouMean(tool, KNOWN_TOOLS);
  return suggestion && `the ${verb} rule ${text} in ${source} names no tool; ${suggestion}`;
}

/** Letter case never opens a gate. `mcp__SERVER` names all of that server's tools. */
export function namesTool({ tool }: Pick<Rule, "tool">, names: readonly string[]): boolean {
  const pattern = tool.toLowerCase();
  return names.some((name) =>
    [pattern, `${pattern}__*`].some((form) => fitsWildcards(form, name.toLowerCase())),
  );
}

/** `*` is any text. Unlike a regular expression, this never goes back. */
export function fitsWildcards(pattern: string, text: string): boolean {
  const [first = "", ...middle] = pattern.split("*");
  const last = middle.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const part of middle) {
    at = text.indexOf(part, at);
    if (at < 0) return false;
    at += part.length;
  }
  return text.length - last.length >= at && text.endsWith(last);
}

/** A closing ` *` or `:*` stands for any arguments, or none. */
export function fitsWords(pattern: string, text: string): boolean {
  const spaced = pattern.replace(/\s+/g, " ");
  const start = /^(.*)[ :]\*$/.exec(spaced)?.[1];
  const forms = start === undefined ? [spaced] : [spaced, start, `${start} *`];
  return forms.some((form) => fitsWildcards(form, text));
}

const WRITERS = ["Edit", "Write", "MultiEdit"];

/** Whether the rule is about reading, or about writing. What may not be read may not be overwritten either. */
export function governs(rule: Rule, access: "read" | "write"): boolean {
  if (access === "read") return namesTool(rule, ["Read"]);
  return rule.pattern !== undefined && namesTool(rule, rule.verb === "deny" ? [...WRITERS, "Read"] : WRITERS);
}

/** A pattern as in .gitignore, and the folder that such a file would lie in. */
export interface PathPattern {
  folder: string;
  glob: string;
}

/** No shell reads a settings file, but people write its paths as if one did. */
export const homeAsTilde = (path: string) => path.replace(/^\$(HOME|\{HOME\})(?=\/|$)/, "~");

/** `//` starts at the root, `~/` at home, and anything else in the project. */
export function pathPatterns(rule: Rule, folders: RuleFolders): PathPattern[] {
  const { verb, userFolder } = rule;
  const pattern = homeAsTilde(rule.pattern ?? "");
  const at = (bases: readonly string[], glob: string) => bases.map((folder) => ({ folder, glob }));
  if (pattern.startsWith("//")) return at(["/"], pattern.slice(1));
  if (/^~(\/|$)/.test(pattern)) return at(folders.homes, pattern.slice(1) || "/**");
  if (pattern.startsWith("../"))
    return folders.projects.map((folder) => ({ folder: "/", glob: join(folder, pattern) }));
  if (!pattern.startsWith("/")) return at(folders.projects, pattern.replace(/^\.\//, "/"));
  // Claude Code starts these beside the settings. People also mean the project, or the root.
  if (verb === "allow") return at(userFolder ? [userFolder] : folders.projects, pattern);
  const fromRoot = dirname(pattern) !== "/" && !/^\/[^/]*[*?[]|^\/[^/]+\/\*\*$/.test(pattern);
  return at([...folders.projects, ...(userFolder ? [userFolder] : []), ...(fromRoot ? ["/"] : [])], pattern);
}

/** Tests an absolute path, which ends in a slash if it is a folder. */
export function pathTest({ folder, glob }: PathPattern): (path: string) => boolean {
  const patterns = ignore({ allowRelativePaths: true }).add(glob.replace(/^[#!]/, "\\$&").normalize());
  return (path) => {
    const inside = relative(folder, path).normalize();
    return (
      inside !== "" &&
      !/^\.\.(\/|$)/.test(inside) &&
      patterns.ignores(inside + (path.endsWith("/") ? "/" : ""))
    );
  };
}
