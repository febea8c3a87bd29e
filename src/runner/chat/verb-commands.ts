import type { Project } from "../../gitstore/record/project.js";
import { readSession } from "../../gitstore/sessions/read-session.js";
import { currentWorktree } from "../../gitstore/worktrees/worktree.js";
import { usageError } from "../../model/base/errors.js";
import { isId } from "../../model/base/ids.js";
import { oneLine, plural } from "../../model/base/text.js";
import { numberTurns } from "../../model/session/describe-entries.js";
import { effectiveEntries, turnsOf } from "../../model/session/entry.js";
import { dim } from "../../render/text/styled.js";
import { type ChatSettings, requireSession } from "./chat-session.js";
import type { CommandLine, CommandLineVerb, SlashCall, SlashChoice, SlashCommand } from "./slash-command.js";
import { splitWords } from "./typed-text.js";

/** The slash commands that stand for a command line. Every verb of `session` and `change` also works alone. */
export function verbCommands(commandLine: CommandLine): SlashCommand[] {
  const verbsOf = (name: string) => Object.entries(rowAt(commandLine, [name]).verbs ?? {});
  const choicesOf = (name: string) => verbsOf(name).map(([value, { summary }]) => ({ value, note: summary }));
  const verb = (...path: string[]) => verbCommand(commandLine, path);
  const group = (name: string) => ({ ...verb(name), usage: "VERB", choices: () => choicesOf(name) });
  const minor = [
    ...verbsOf("session").map(([word]) => verb("session", word)),
    // `/list` is the sessions', and `/status` the project's.
    ...verbsOf("change").flatMap(([word]) => (["list", "status"].includes(word) ? [] : verb("change", word))),
    verb("run", "approve"),
    verb("run", "reject"),
    group("workflow"),
    group("worktree"),
    group("schedule"),
    ...["usage", "models", "blame", "report", "doctor"].map((name) => verb(name)),
  ];
  return [
    { ...verb("change", "diff"), usage: "[--turn N]" },
    undoCommand(verb("session", "rewind")),
    { ...verb("session", "rewind"), usage: "[TURN]", choices: rewindChoices },
    verb("status"),
    verb("trust"),
    group("session"),
    group("change"),
    {
      ...verb("run"),
      usage: "NAME|VERB",
      summary: "Run a workflow, or steer a run",
      alongside: true,
      choices: async (project) => [...(await workflowChoices(project)), ...choicesOf("run")],
    },
    ...minor.map((command) => ({ ...command, minor: true })),
  ];
}

/** Named for the last word of `path`, and stands for `skein PATH… WORDS…`. */
export function verbCommand(commandLine: CommandLine, path: readonly string[]): SlashCommand {
  const argsOf = (text: string) => [...path, ...splitWords(text)];
  return {
    name: path.at(-1) ?? "",
    summary: rowAt(commandLine, path).summary,
    isCommandLine: true,
    duringTurn(text) {
      const { verbs, duringTurn = "queued" } = rowAt(commandLine, argsOf(text));
      // A group's name alone only shows its help or its list.
      return verbs && !text ? "now" : duringTurn;
    },
    async run(call) {
      const args = argsOf(call.text);
      const asks = rowAt(commandLine, args).asks ?? false;
      const exitCode = await commandLine.run(await fillIn(commandLine, args, call), { ...call, asks });
      return { kind: "exited", exitCode };
    },
  };
}

/** The deepest row that the first of these words name. */
function rowAt({ tree }: CommandLine, words: readonly string[]): CommandLineVerb {
  let row = tree;
  for (const word of words) {
    const next = row.verbs && Object.hasOwn(row.verbs, word) && row.verbs[word];
    if (!next) break;
    row = next;
  }
  return row;
}

function undoCommand(rewind: SlashCommand): SlashCommand {
  return {
    name: "undo",
    summary: "Take back the last turn, with its changes to files",
    isCommandLine: true,
    async run(call) {
      const result = (await rewind.run({ ...call, text: `--last ${call.text}` })) ?? undefined;
      if (result?.kind === "exited" && result.exitCode === 0)
        call.err(dim("/rewind --undo brings it back.\n"));
      return result;
    },
  };
}

/** The turns that still count, the latest first, but for one that the session is at already. */
async function rewindChoices(project: Project, settings: ChatSettings): Promise<SlashChoice[]> {
  const { entries } = await readSession(project, requireSession(settings));
  const numbers = numberTurns(entries);
  const turns = turnsOf(effectiveEntries(entries).slice(0, -1)).map(({ id, user, files }) => ({
    value: String(numbers.get(id)),
    note: `after “${oneLine(user, 48)}”${files?.length ? ` · ${plural(files.length, "file")}` : ""}`,
  }));
  const undo = entries.some(({ kind }) => kind === "rewind");
  return [
    ...turns.reverse(),
    { value: "0", note: "the beginning" },
    ...(undo ? [{ value: "--undo", note: "before the last rewind" }] : []),
  ];
}

async function workflowChoices(project: Project) {
  const { listWorkflows } = await import("../workflow/load-workflow.js");
  const workflows = await listWorkflows(project, await project.record.view());
  return workflows
    .filter(({ state }) => state !== "archived")
    .map(({ name, title }) => ({ value: name, note: title ?? "" }));
}

const ACROSS_SESSIONS = ["list", "search"];
/** These verbs take several ids, so their other words must be marked as not being ids. */
const LABELS: Record<string, (words: string[]) => string[]> = {
  rename: (words) => (words.length > 0 ? ["--", words.join(" ")] : []),
  tag: (words) => (words.some((word) => word.startsWith("-")) ? words : words.map((tag) => `--add=${tag}`)),
};

/** The arguments with what the chat knows filled in: its session and, for a run, its worktree. */
async function fillIn(commandLine: CommandLine, args: string[], call: SlashCall): Promise<string[]> {
  const [group = "", verb, ...rest] = args;
  const { verbs } = rowAt(commandLine, [group]);
  if (!verbs || args.includes("--help") || args.includes("-h")) return args;
  if (verb === undefined) return [group, group === "schedule" ? "list" : "--help"];
  const known = Object.hasOwn(verbs, verb);
  if (verb === "approve" || verb === "reject") {
    const namesRun = rest.length > 0 && !rest[0]?.startsWith("-");
    if (known && !namesRun) return [group, verb, ...(await onlyOpenGate(call.project, verb)), ...rest];
  }
  if (group === "run") return known && verb !== "start" ? args : [...args, ...(await runPlace(args, call))];
  if (!known || !["session", "change"].includes(group) || ACROSS_SESSIONS.includes(verb)) return args;
  const labels = LABELS[verb];
  if (labels && !isId(rest[0] ?? "")) return [group, verb, requireSession(call.settings), ...labels(rest)];
  if (await commandLine.namesTarget([group, verb], rest)) return args;
  return [group, verb, requireSession(call.settings), ...rest];
}

/** The run and node to decide, when only one gate is open. */
async function onlyOpenGate(project: Project, verb: string): Promise<string[]> {
  const { listRuns } = await import("../../gitstore/runs/read-run.js");
  const open = (await listRuns(project)).flatMap(({ header, gates }) =>
    gates.map(({ node }) => [header.id, node]),
  );
  if (open.length === 1) return open.flat();
  if (open.length === 0) throw usageError("no-gate", "no run is waiting for a decision", "see /run list");
  const lines = open.slice(0, 10).map((gate) => `\n  /run ${verb} ${gate.join(" ")}`);
  throw usageError("ambiguous-gate", `${open.length} gates are open`, `name one:${lines.join("")}`);
}

async function runPlace(args: readonly string[], call: SlashCall): Promise<string[]> {
  const { session } = call.settings;
  const chosen = args.some((word) => /^--(worktree|from)(=|$)/.test(word));
  return [
    ...(chosen ? [] : ["--chat-worktree", await worktreeOf(call)]),
    ...(typeof session === "string" ? ["--session", session] : []),
  ];
}

async function worktreeOf({ project, settings: { session } }: SlashCall): Promise<string> {
  if (typeof session === "string") return (await readSession(project, session)).header.worktree.name;
  if (session.isolate || session.from !== undefined) return "new";
  return session.worktree ?? currentWorktree(project.repo).name;
}
