import { type Command, Option } from "commander";
import { usageError } from "../../model/base/errors.js";
import { isId } from "../../model/base/ids.js";
import { validWorkflow } from "../../model/workflow/check-workflow.js";
import { resolveInputs } from "../../model/workflow/values.js";
import { planView, problemLines } from "../../render/terminal/workflow-view.js";
import { findId } from "../../runner/operations/names.js";
import type { Project } from "../../runner/operations/project.js";
import { checkRoot, saveRoot } from "../../runner/operations/runs/choose-root.js";
import { type LoadedWorkflow, loadWorkflow } from "../../runner/workflow/load-workflow.js";
import { rootForChat, startRun } from "../../runner/workflow/start-run.js";
import { collect, readInputs } from "../io/arguments.js";
import { type FollowOptions, followRun, verboseOption } from "../io/follow-run.js";
import type { Io, Result } from "../io/io.js";
import { defineCommand } from "./define-command.js";

interface StartFlags extends FollowOptions {
  input?: string[];
  worktree?: string;
  /** Set by `/run`. */
  chatWorktree?: string;
  from?: string;
  base?: string;
  agent?: string;
  model?: string;
  session?: string;
  dryRun?: boolean;
}

export const commands = {
  "run start": defineCommand({
    example: `skein run implement --input task="Add a --quiet flag"
skein run ./ci.yaml --worktree current`,
    json: "print the run as JSON",
    detaches: true,
    streams: true,
    offersModel: true,
    declare: (command) =>
      command
        .argument("<workflow>", "a workflow's name, or a YAML file")
        .allowExcessArguments()
        .option("-i, --input <name=value>", "set an input (repeatable)", collect)
        .option("--worktree <name>", "work in new, current or a named worktree")
        .addOption(new Option("--chat-worktree <name>").hideHelp())
        .option("--from <ref>", "work in a new worktree that starts here")
        .option("--base <ref>", "the branch that reviews compare with")
        .option("--agent <name>", "the agent for nodes that name none")
        .option("--model <provider/model>", "the model for nodes that name none")
        .option("--session <id>", "tell this session how the run went")
        .option("--dry-run", "print the order and the filled-in prompts, and run nothing")
        .addOption(verboseOption()),
    async run(io, target: string, options: StartFlags, command: Command) {
      refuseMoreWords(command.args);
      const project = await io.project();
      const inputs = readInputs(options.input);
      const loaded = await loadWorkflow(project, target);
      const workflow = validWorkflow(loaded);
      const warnings = loaded.problems.filter(({ message }) => !message.startsWith("no root worktree"));
      if (warnings.length > 0) io.err(problemLines(warnings));
      const values = resolveInputs(workflow, inputs);
      if (options.chatWorktree) options.worktree ??= rootForChat(project, workflow, options.chatWorktree);
      if (options.dryRun) return dryRun(project, loaded, values, options.worktree);
      const { from, base, agent, model } = options;
      const chosen = workflow.worktree !== undefined || from !== undefined;
      const worktree = options.worktree ?? (chosen ? undefined : await askForRoot(io, project, loaded));
      const session = options.session && (await findId(project, "sessions", options.session));
      const run = await followRun(io, options, (controls) =>
        startRun(project, loaded, { inputs, worktree, from, base, agent, model, session, ...controls }),
      );
      if (!session) return;
      const { noteRunInSession } = await import("../../runner/operations/runs/note-run.js");
      await noteRunInSession(project, run);
      return undefined;
    },
  }),
};

/** `skein run WORD …` lands here for any word that is not a verb of `run`. */
function refuseMoreWords([target, extra]: readonly string[]): void {
  if (extra === undefined) return;
  const hint = isId(extra.padEnd(12, "k"))
    ? `to see a run, write \`skein run show ${extra}\`; \`skein run --help\` lists the other verbs`
    : "give each input as --input NAME=VALUE";
  throw usageError("extra-argument", `"${extra}" cannot follow \`skein run ${target}\``, hint);
}

async function askForRoot(io: Io, project: Project, loaded: LoadedWorkflow): Promise<string | undefined> {
  const question = `Where should ${loaded.name} work? new (its own branch), current (this checkout), or a worktree's name [new]: `;
  const answer = (await io.ask(question))?.trim();
  if (answer === undefined) return undefined;
  const root = answer || "new";
  await saveRoot(project, loaded, root);
  io.err(`Saved \`worktree: ${root}\` in ${loaded.file}.\n`);
  return root;
}

async function dryRun(
  project: Project,
  loaded: LoadedWorkflow,
  inputs: Record<string, unknown>,
  root: string | undefined,
): Promise<Result> {
  if (root !== undefined) checkRoot(project, root);
  const { planRun } = await import("../../model/run/plan-run.js");
  const plan = planRun(validWorkflow(loaded), inputs);
  return {
    data: plan.map(({ step, node: { id, kind, needs }, text, env }) => ({
      step,
      id,
      kind,
      needs,
      text,
      env,
    })),
    view: planView(plan),
  };
}
