import type { Command } from "commander";
import { idsStartingWith } from "../gitstore/record/find-id.js";
import { listWorktrees } from "../gitstore/worktrees/worktree.js";
import { buildProgram } from "./execute.js";
import type { Io } from "./io.js";

/** What the last word could become, given the words before it. */
export async function completeWords(words: readonly string[], io: Io): Promise<string[]> {
  const last = words.at(-1) ?? "";
  // zsh and fish give `--option=value` as one word, and bash as three.
  const [, option, value = ""] = /^(--[\w-]+)=(.*)/.exec(last) ?? [];
  if (option)
    return (await completeWords([...words.slice(0, -1), option, value], io)).map(
      (word) => `${option}=${word}`,
    );
  const partial = last === "=" ? "" : last;
  const before = words.slice(0, -1).filter((word, index) => word !== "=" && (word !== "help" || index > 1));
  let command = await buildProgram(before, io);
  const path: string[] = [];
  for (const word of before) {
    const verb = command.commands.find((child) => child.name() === word);
    if (!verb) break;
    command = verb;
    path.push(word);
  }
  const found = await candidates(command, path, before, partial, io).catch(() => []);
  // A name from another clone must not become shell syntax on the command line.
  return found.filter((word) => word.startsWith(partial) && /^[\p{L}\p{N}_./:@-]+$/u.test(word));
}

async function candidates(
  command: Command,
  path: readonly string[],
  before: readonly string[],
  partial: string,
  io: Io,
): Promise<string[]> {
  // `skein run NAME` is short for `skein run start NAME`.
  const start =
    path.join() === "run" ? command.commands.find((child) => child.name() === "start") : undefined;
  const { options } = start ?? command;
  const option = options.find(
    ({ long, short, required }) => required && [long, short].includes(before.at(-1) ?? ""),
  );
  if (option) return option.argChoices ?? namesOf(option.name(), partial, io);
  if (partial.startsWith("-")) return [...options.flatMap(({ long }) => long ?? []), "--help"];
  const verbs = before.length === path.length ? command.commands.map((child) => child.name()) : [];
  if (start) return [...verbs, ...(await namesOf("workflow", partial, io).catch(() => []))];
  if (command.commands.length > 0) return verbs;
  const [group = "", verb] = path;
  const given = before.slice(path.length);
  const choices = command.registeredArguments[given.length]?.argChoices;
  if (choices) return choices;
  if (group === "completion") return ["bash", "zsh", "fish"];
  if (group === "run" && given.length === 1 && command.registeredArguments[1]?.name() === "node") {
    const { readRun } = await import("../gitstore/runs/read-run.js");
    return [...(await readRun(await io.project(), given[0] ?? "")).state.nodes.keys()];
  }
  if (verb === "new" || verb === "list" || verb === "search") return [];
  if (group === "change" || group === "report" || group === "sync") {
    const nouns = group === "change" ? ["worktree", "session", "run"] : ["session", "run"];
    return (await Promise.all(nouns.map((noun) => namesOf(noun, partial, io)))).flat();
  }
  return namesOf(verb === "start" ? "workflow" : verb === "agent" ? verb : group, partial, io);
}

async function namesOf(noun: string, partial: string, io: Io): Promise<string[]> {
  switch (noun) {
    case "session":
    case "run":
      return idsStartingWith(await io.project(), `${noun}s`, partial);
    case "workflow": {
      const files = await (await (await io.project()).record.view()).list("workflows");
      return files.flatMap(({ name }) => /^(.+)\.ya?ml$/.exec(name)?.[1] ?? []);
    }
    case "worktree":
      return listWorktrees((await io.project()).repo).map(({ name }) => name);
    case "agent":
      return (await (await import("../runner/agents/list-agents.js")).listAgents(await io.project())).map(
        ({ name }) => name,
      );
    case "model":
      return (await import("../runner/providers/list-models.js")).listModels().map(({ ref }) => ref);
    case "workspace":
      return (await import("../gitstore/workspaces.js")).readWorkspaces().workspaces.map(({ name }) => name);
    default:
      return [];
  }
}
