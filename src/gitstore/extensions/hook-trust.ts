import { isAbsolute } from "node:path";
import { parse } from "shell-quote";
import type { Hook } from "../../model/hooks/hook-settings.js";
import type { TrustItem } from "../../model/trust-item.js";
import type { Project } from "../project.js";
import { digestOf, isTrusted } from "../trust/trust-store.js";
import { scriptOf } from "./script-of.js";

/** The command to run for a project's hook, or what must be trusted first. Its scripts are read on each call. */
export function checkProjectHook(project: Project, hook: Hook): { command: string } | { waiting: TrustItem } {
  const { root } = project.repo;
  const { event, matcher, condition, background, command, source } = hook;
  const limits = [matcher, condition && `if ${condition}`, background && "async"].filter(Boolean).join(", ");
  const detail = `${event}${limits && `(${limits})`}: ${command}`;
  const scripts = commandsIn(root, command).flatMap((words) => scriptOf(root, words) ?? []);
  const digest = digestOf(detail, ...scripts.map(({ text }) => text));
  if (!isTrusted(project, digest)) return { waiting: { kind: "hook", source, detail, digest } };
  const relative = scripts.map(({ word }) => word).filter((word) => !isAbsolute(word));
  return {
    command: command.replace(/[^\s|&;]+/g, (written) =>
      relative.includes(written.replace(/["']/g, "")) ? `"$CLAUDE_PROJECT_DIR"/${written}` : written,
    ),
  };
}

/** The words of each command of a pipeline or list, as far as they start in the project's folder. */
function commandsIn(root: string, line: string): string[][] {
  const commands: string[][] = [[]];
  let redirected = false;
  for (const token of tokensOf(root, line)) {
    if (typeof token === "string") {
      if (!redirected) commands.at(-1)?.push(token);
    } else if ("op" in token && ["|", "&&", "||", ";"].includes(token.op)) {
      commands.push([]);
      redirected = false;
    } else redirected = true;
  }
  const leaves = commands.findIndex(([program, folder]) => program === "cd" && folder !== root);
  return leaves < 0 ? commands : commands.slice(0, leaves);
}

function tokensOf(root: string, line: string) {
  try {
    return parse(line, { CLAUDE_PROJECT_DIR: root });
  } catch {
    // Bash knows substitutions that this parser does not.
    return [];
  }
}
