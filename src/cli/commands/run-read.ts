import { setTimeout as sleep } from "node:timers/promises";
import { Option } from "commander";
import { codeOf, usageError } from "../../model/base/errors.js";
import { withMembers } from "../../model/run/node-states.js";
import { findNode } from "../../model/run/requests.js";
import { type Attempt, RUN_STATUSES } from "../../model/run/run.js";
import { attemptLabel } from "../../model/run/run-queries.js";
import type { Run } from "../../model/run/run-state.js";
import { statusWord } from "../../render/terminal/run-lines.js";
import { runSummary, runTable } from "../../render/terminal/run-view.js";
import { bold, dim, styled } from "../../render/text/styled.js";
import type { Project } from "../../runner/operations/project.js";
import {
  fitsFilter,
  gateDiff,
  latestRun,
  listRuns,
  markRunRead,
  type RunFilter,
  readAttemptLog,
  readRun,
  worktreePaths,
} from "../../runner/operations/runs/read-runs.js";
import { wholeNumber } from "../io/arguments.js";
import type { Io } from "../io/io.js";
import { gateDiffView, runResult, runRowJson } from "../io/print-run.js";
import { defineCommand } from "./define-command.js";

const NO_RUNS =
  "No runs. Start one with `skein run NAME`, or fetch shared ones with `skein sync --pull --remote NAME`.\n";

const POLL_MS = 200;

/** Prints what is new of each attempt, with a heading whenever the speaker changes. */
class LogPrinter {
  readonly #io: Io;
  readonly #printed = new Map<number, number>();
  #current: number | undefined;
  #midLine = false;

  constructor(io: Io) {
    this.#io = io;
  }

  isDone({ number }: Attempt): boolean {
    return this.#printed.get(number) === Infinity;
  }

  print(attempt: Attempt, log: string): void {
    const { number, end, status } = attempt;
    const text = log.slice(this.#printed.get(number) ?? 0);
    this.#printed.set(number, end ? Infinity : Math.max(log.length, this.#printed.get(number) ?? 0));
    if (!text && !end?.reason) return;
    if (this.#current !== number) {
      this.endLine();
      this.#io.out(styled`${bold(`== ${attemptLabel(attempt)}`)} ${dim(`attempt ${number}`)}\n`);
    }
    this.#current = number;
    this.#io.out(text);
    if (text) this.#midLine = !text.endsWith("\n");
    if (!end?.reason) return;
    this.endLine();
    this.#io.out(styled`-- ${statusWord(status)}: ${end.reason}\n`);
  }

  endLine(): void {
    if (this.#midLine) this.#io.out("\n");
    this.#midLine = false;
  }
}

/** A run cannot end while one of its own commands waits for that. */
const isOwnRun = ({ header }: Run) => process.env.SKEIN_RUN === header.id;

/** One word that is no run's id may be a node of the latest run. */
async function findLogs(project: Project, id: string | undefined, node: string | undefined) {
  try {
    return { run: await readRun(project, id ?? (await latestRun(project))), node };
  } catch (error) {
    if (id === undefined || node !== undefined || codeOf(error) !== "unknown-run") throw error;
    const run = await latestRun(project).then(
      (latest) => readRun(project, latest),
      () => undefined,
    );
    if (!run?.state.nodes.has(id)) throw error;
    return { run, node: id };
  }
}

export const commands = {
  "run list": defineCommand({
    example: "skein run list --status waiting",
    json: "print the runs as JSON",
    declare: (command) =>
      command
        .addOption(new Option("--status <status>", "only this status").choices(RUN_STATUSES))
        .option("--workflow <name>", "only runs of this workflow")
        .option("--worktree <name>", "only runs in this worktree")
        .option("--limit <count>", "show this many", wholeNumber),
    async run(io, { limit, ...filter }: RunFilter & { limit?: number }) {
      const all = await listRuns(await io.project());
      const runs = all.filter((run) => fitsFilter(run, filter)).slice(0, limit || undefined);
      const data = runs.map(runRowJson);
      if (runs.length > 0) return { data, view: () => io.out(runTable(runs, Date.now())) };
      return { data, note: all.length > 0 ? "No run fits.\n" : NO_RUNS };
    },
  }),

  "run show": defineCommand({
    example: `skein run show kxqz
skein run show kxqz ship --diff`,
    json: "print the run as JSON",
    declare: (command) =>
      command
        .argument("[run]", "a run's id, or the start of it (default: the latest)")
        .argument("[gate]", "with --diff: the gate, if several are open")
        .option("--diff", "show the changes that an open gate asks about"),
    async run(io, id: string | undefined, gate: string | undefined, options: { diff?: boolean }) {
      const project = await io.project();
      const run = await readRun(project, id ?? (await latestRun(project)));
      if (options.diff) {
        const patch = await gateDiff(project, run, gate);
        return { data: { id: run.header.id, patch }, view: gateDiffView(patch) };
      }
      if (gate !== undefined)
        throw usageError(
          "extra-argument",
          `"${gate}" cannot follow the run's id`,
          `add --diff for a gate's changes, or see \`skein run logs ${run.header.id} ${gate}\``,
        );
      return {
        ...runResult(project, run),
        view: () => io.out(runSummary(run, Date.now(), worktreePaths(project))),
        after: () => markRunRead(project, run),
      };
    },
  }),

  "run logs": defineCommand({
    example: `skein run logs kxqz test
skein run logs kxqz --follow`,
    json: "print the logs as JSON",
    declare: (command) =>
      command
        .argument("[run]", "a run's id, or the start of it (default: the latest)")
        .argument("[node]", "only this node")
        .addOption(new Option("-f, --follow", "keep printing while the run works").conflicts("json")),
    async run(
      io,
      id: string | undefined,
      given: string | undefined,
      options: { follow?: boolean; json?: boolean },
    ) {
      const project = await io.project();
      let { run, node } = await findLogs(project, id, given);
      const attemptsOf = (run: Run) =>
        node === undefined
          ? run.state.attempts
          : [...withMembers([findNode(run, node)])]
              .flatMap(({ attempts }) => attempts)
              .sort((a, b) => a.number - b.number);
      if (options.json) {
        const rows = attemptsOf(run).map(async (attempt) => {
          const { number, node, item, status, end } = attempt;
          return {
            attempt: number,
            node,
            item,
            status,
            reason: end?.reason,
            log: await readAttemptLog(project, run, attempt),
          };
        });
        return { data: await Promise.all(rows) };
      }
      const printer = new LogPrinter(io);
      for (let began = Date.now(); ; ) {
        markRunRead(project, run);
        for (const attempt of attemptsOf(run))
          if (!printer.isDone(attempt)) printer.print(attempt, await readAttemptLog(project, run, attempt));
        if (!options.follow || !run.live || isOwnRun(run) || io.signal.aborted) {
          if (attemptsOf(run).length === 0) io.err(node ? `${node} has not run.\n` : "No node has run.\n");
          return printer.endLine();
        }
        // Each look replays the run, so a large one is looked at less often, and keeps most of the processor.
        await sleep(Math.max(POLL_MS, 4 * (Date.now() - began)), undefined, { signal: io.signal }).catch(
          () => {},
        );
        began = Date.now();
        run = await readRun(project, run.header.id);
      }
    },
  }),
};
