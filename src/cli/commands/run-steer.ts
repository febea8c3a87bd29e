import type { Command } from "commander";
import { usageError } from "../../model/base/errors.js";
import type { TrustItem } from "../../model/extensions/trust.js";
import type { Attempt, Verdict } from "../../model/run/run.js";
import { amendmentPlanView } from "../../render/terminal/run-lines.js";
import { trustItems } from "../../render/terminal/workflow-view.js";
import { latestRun, readRun } from "../../runner/operations/runs/read-runs.js";
import {
  cancelRun,
  decideGate,
  isOwnedHere,
  pauseRun,
  rerunNode,
  resumeRun,
} from "../../runner/operations/runs/steer-run.js";
import type { UpdateOptions } from "../../runner/operations/runs/update-run.js";
import { collect, readInputs } from "../io/arguments.js";
import { type FollowOptions, followRun, verboseOption } from "../io/follow-run.js";
import { confirmed, EXIT, type Io, printWarning, type Result } from "../io/io.js";
import { runResult } from "../io/print-run.js";
import { defineCommand } from "./define-command.js";

export const commands = {
  "run approve": decisionCommand("approved", "skein run approve kxqz ship"),

  "run reject": decisionCommand(
    "rejected",
    'skein run reject kxqz ship --comment "Keep the old flag working"',
  ),

  "run pause": defineCommand({
    example: "skein run pause kxqz",
    json: "print the run as JSON",
    declare: (command) => command.argument("<run>", "a run's id, or the start of it"),
    async run(io, id: string) {
      const project = await io.project();
      return runResult(project, await pauseRun(project, id));
    },
  }),

  "run resume": defineCommand({
    example: `skein run resume kxqz
skein run resume --update
skein run resume kxqz --budget '$10'`,
    json: "print the run as JSON",
    detaches: true,
    streams: true,
    declare: (command) =>
      withUpdateOptions(command)
        .argument("[run]", "a run's id, or the start of it (default: the latest)")
        .option("--budget <amount>", "a new total for the run, such as '$10' or '2M tokens'")
        .option("--take", "take the run over from another clone: pull, and claim it on the remote")
        .option("--force", "with --take: also from a clone that died without syncing")
        .addOption(verboseOption()),
    async run(
      io,
      given: string | undefined,
      options: UpdateFlags & { budget?: string; take?: boolean; force?: boolean },
    ) {
      const { budget, take, force } = options;
      const id = given ?? (await latestRun(await io.project()));
      const update = updateFrom(io, take && !options.update ? { ...options, yes: undefined } : options);
      const confirmWorkflow = (item: TrustItem) => {
        io.err(trustItems([item]));
        const risk =
          item.kind === "unsigned values" ? "decides whether an approver is asked" : "runs commands as you";
        return options.yes || confirmed(io, `This came from another clone, and ${risk}. Run it?`);
      };
      const onInputs = (inputs: Readonly<Record<string, unknown>>) => {
        for (const [name, value] of Object.entries(inputs))
          io.err(`Input ${name}: ${JSON.stringify(value)}\n`);
      };
      if (update && options.dryRun) return showPlan(io, id, update);
      const onRemote = (doing: string) => io.err(`${doing}\n`);
      await followRun(io, options, async (controls) =>
        resumeRun(await io.project(), id, {
          budget,
          take,
          force,
          onRemote,
          onInputs,
          confirmWorkflow,
          update,
          ...controls,
        }),
      );
      return undefined;
    },
  }),

  "run cancel": defineCommand({
    example: "skein run cancel kxqz",
    json: "print the run as JSON",
    declare: (command) => command.argument("<run>", "a run's id, or the start of it"),
    async run(io, id: string) {
      const project = await io.project();
      return runResult(project, await cancelRun(project, id));
    },
  }),

  "run rerun": defineCommand({
    example: "skein run rerun kxqz test",
    json: "print the run as JSON",
    detaches: true,
    streams: true,
    declare: (command) =>
      withUpdateOptions(command)
        .argument("<run>", "a run's id, or the start of it")
        .argument("<node>", "the first node to do again")
        .addOption(verboseOption()),
    async run(io, id: string, node: string, options: UpdateFlags) {
      const update = updateFrom(io, options);
      if (update && options.dryRun) return showPlan(io, id, { ...update, node });
      await followRun(io, options, async (controls) =>
        rerunNode(await io.project(), id, node, { update, ...controls }),
      );
      return undefined;
    },
  }),
};

interface UpdateFlags extends FollowOptions {
  update?: boolean;
  input?: string[];
  yes?: boolean;
  dryRun?: boolean;
}

function withUpdateOptions(command: Command): Command {
  return command
    .option("--update", "take the workflow as it is now, and keep the finished nodes that it does not change")
    .option("-i, --input <name=value>", "with --update: give an input a new value (repeatable)", collect)
    .option("-y, --yes", "with --update: agree to what it does to gates; with --take: trust its workflow")
    .option("--dry-run", "with --update: only show what would be kept and what would run again");
}

function updateFrom(io: Io, { update, input, yes, dryRun }: UpdateFlags): UpdateOptions | undefined {
  if (!update && (input || yes || dryRun))
    throw usageError(
      "conflicting-options",
      "--input, --yes and --dry-run are about an update",
      "add --update",
    );
  if (!update) return undefined;
  return {
    inputs: readInputs(input),
    async onPlan(plan) {
      io.err(amendmentPlanView(plan));
      return plan.weakened.length === 0 || yes || confirmed(io, "Go ahead with weaker gates?");
    },
  };
}

async function showPlan(io: Io, id: string, options: UpdateOptions & { node?: string }): Promise<Result> {
  const { planUpdate } = await import("../../runner/operations/runs/update-run.js");
  const plan = await planUpdate(await io.project(), id, options);
  return { data: plan, view: amendmentPlanView(plan) };
}

/** `run approve` and `run reject` differ only in their verdict. */
function decisionCommand(verdict: Verdict, example: string) {
  return defineCommand({
    example,
    json: "print the run as JSON",
    detaches: true,
    streams: true,
    declare: (command) =>
      command
        .argument("<run>", "a run's id, or the start of it")
        .argument("[node]", "the gate; may be left out when only one is open")
        .option("-m, --comment <text>", "recorded with the decision; a revision gets it as its findings")
        .addOption(verboseOption()),
    async run(io, id: string, node: string | undefined, options: FollowOptions & { comment?: string }) {
      const project = await io.project();
      const began = new Date().toISOString();
      const answer = { verdict, comment: options.comment };
      if (!isOwnedHere(project, await readRun(project, id))) {
        const run = await decideGate(project, id, node, answer);
        return {
          ...runResult(project, run),
          view: undefined,
          after: () =>
            io.err(
              `Recorded as ${verdict}. Another clone owns this run: \`skein sync\` sends it the decision.\n`,
            ),
        };
      }
      const run = await followRun(io, options, (controls) => decideGate(project, id, node, answer, controls));
      if (!run.state.attempts.some(isDecidedSince(began, node))) {
        printWarning(io, "the files changed after the gate asked, so it is not approved and asks again");
        io.exitCode = EXIT.waiting;
      }
      return undefined;
    },
  });
}

/** By this command, or by another that came to the same verdict a moment sooner. */
const isDecidedSince =
  (time: string, gate: string | undefined) =>
  ({ node, end }: Attempt) =>
    end?.decision !== undefined && end.at >= time && node === (gate ?? node);
