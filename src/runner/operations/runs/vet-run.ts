import { rmSync } from "node:fs";
import { basename, join } from "node:path";
import { assertDefinitionTrusted } from "../../../gitstore/config/fetched-marks.js";
import {
  digestOf,
  isTrusted,
  refuseInsideAgentShell,
  storeTrust,
} from "../../../gitstore/config/trust-store.js";
import { nulSeparated, tryGit } from "../../../gitstore/git/git.js";
import { cloneId, hasFetchedGraph, keptById } from "../../../gitstore/live/local-state.js";
import type { Project } from "../../../gitstore/record/project.js";
import { verifyApprover } from "../../../gitstore/runs/signatures.js";
import { currentWorktree, homeCheckout } from "../../../gitstore/worktrees/worktree.js";
import { UserError } from "../../../model/base/errors.js";
import type { TrustItem } from "../../../model/extensions/trust.js";
import { formatYaml } from "../../../model/files/yaml-file.js";
import { callsAround } from "../../../model/run/node-states.js";
import type { NodeState } from "../../../model/run/run.js";
import type { Run } from "../../../model/run/run-state.js";
import { entryNeeds } from "../../../model/workflow/calls.js";
import { loadWorkflow, type WorkflowTarget } from "../../workflow/load-workflow.js";
import { RunValues, readsDiff } from "../../workflow/nodes/run-values.js";
import { YAML } from "../../workflow/workflow-files.js";
import { graphFor } from "./update-run.js";

// Anyone who can push to the remote can write a run's graph and events, so neither is believed as it stands.

/** Throws unless this user knows the graph that the run would follow. */
export async function assertRunTrusted(
  project: Project,
  run: Run,
  confirm?: (item: TrustItem) => Promise<boolean> | boolean,
): Promise<void> {
  const { header, state } = run;
  if (header.clone === cloneId(project.repo) && !hasFetchedGraph(project.repo, header.id)) return;
  // The graph is what executes. The source that lies beside it in the record could say anything.
  const content = formatYaml({ ...state.definition, state: undefined, values: state.inputs });
  const digest = digestOf("run's workflow", content);
  if (!isTrusted(project, digest) && !(await equalsKnownWorkflow(project, run))) {
    const item: TrustItem = {
      kind: "workflow file",
      source: `run ${header.id}`,
      detail: header.workflow,
      content,
      digest,
    };
    if ((await confirm?.(item)) !== true)
      throw new UserError(
        "untrusted",
        `the workflow of run ${header.id} came from another clone, and equals none that is committed here or that you trust`,
        `\`skein run resume ${header.id} --take\` shows it; add --yes to run it`,
      );
    refuseInsideAgentShell("trusting a run's workflow");
    storeTrust(project, digest, `workflow of run ${header.id}`);
  }
  rmSync(keptById(project.repo, "fetched-graphs", header.id), { force: true });
}

async function equalsKnownWorkflow(project: Project, run: Run): Promise<boolean> {
  const targets: WorkflowTarget[] = [
    ...(await committedFiles(project, run)),
    { stored: run.header.workflow },
  ];
  for (const target of targets) {
    try {
      const loaded = await loadWorkflow(project, target);
      for (const path of loaded.sources.stored)
        await assertDefinitionTrusted(project, await project.record.view(), path);
      if (!(await graphFor(run, loaded)).differs) return true;
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
    }
  }
  return false;
}

/** The files of the workflow's name that are as HEAD has them. Not in a skein worktree, which may hold fetched code. */
async function committedFiles({ repo }: Project, { header }: Run): Promise<string[]> {
  const here = currentWorktree(repo);
  const { path: root } = here.branch ? homeCheckout(repo) : here;
  const list = async (...args: string[]) => nulSeparated((await tryGit(root, args)).stdout);
  const tracked = await list("ls-tree", "-r", "-z", "--name-only", "HEAD");
  const named = tracked.filter(
    (path) => YAML.test(path) && basename(path).replace(YAML, "") === header.workflow,
  );
  if (named.length === 0) return [];
  const edited = await list("--literal-pathspecs", "diff", "-z", "--name-only", "HEAD", "--", ...named);
  return named.filter((path) => !edited.includes(path)).map((path) => join(root, path));
}

/** Throws if the events let the run past a gate with approvers, and none of them signed that. `except` is being asked again. */
export async function assertApprovalsSigned(project: Project, run: Run, except?: string): Promise<void> {
  const { id } = run.header;
  const skips = await rightfulSkips(project, run);
  for (const [name, state] of run.state.nodes) {
    const problem =
      state.node.approvers && name !== except && (await problemWith(project, run, state, skips));
    if (!problem) continue;
    throw new UserError(
      "unsigned-decision",
      `run ${id} has gone past ${name}, but that does not count: ${problem}`,
      `\`skein run rerun ${id} ${name}\` asks again`,
    );
  }
}

/** The skipped nodes that this clone would have skipped too. */
async function rightfulSkips(project: Project, run: Run): Promise<Set<NodeState>> {
  const skips = new Set<NodeState>();
  const skipped = [...run.state.nodes.values()].filter(({ status }) => status === "skipped");
  if (skipped.length === 0) return skips;
  const values = new RunValues(project, run, async () => "");
  await values.loadFor(run.workflow);
  const mayBeFalse = (state: NodeState) => {
    try {
      // A diff, or a value that only another clone has, cannot be read as it was then.
      return readsDiff(state.node.if) || !values.holds(state);
    } catch (error) {
      if (error instanceof UserError) return true;
      throw error;
    }
  };
  const holdsBack = (need: NodeState) =>
    need.status === "failed" || (need.result !== "succeeded" && skips.has(need));
  // Each comes after its needs.
  for (const state of skipped) {
    const levels = [...callsAround(state), state];
    const hasReason = (level: NodeState) =>
      level.called?.declined === "failed" ||
      entryNeeds(level.node).some((id) => holdsBack(run.state.node(id))) ||
      mayBeFalse(level);
    const passes = state.result === "succeeded";
    if (passes ? levels.some(({ node }) => node.disabled) : levels.some(hasReason)) skips.add(state);
  }
  return skips;
}

async function problemWith(
  project: Project,
  run: Run,
  state: NodeState,
  skips: ReadonlySet<NodeState>,
): Promise<string | undefined> {
  const UNDECIDED = "nobody decided it";
  const { node, result, attempts, dependents } = state;
  if (state.status === "skipped" && !skips.has(state)) return UNDECIDED;
  if (result !== "succeeded") {
    const waits = ({ node }: NodeState) => (node.join ?? "all") === "all" && !node.after;
    const wentOn = (next: NodeState) => next.units || (result ? next.result === "succeeded" : next.result);
    return dependents.some((next) => waits(next) && wentOn(next)) ? UNDECIDED : undefined;
  }
  if (state.status === "skipped") return undefined;
  const attempt = attempts.at(-1);
  const decision = attempt && run.state.isCurrent(attempt) && attempt.end?.decision;
  if (!decision) return UNDECIDED;
  if (decision.verdict !== "approved" && node.revise?.exhausted !== "continue") return "it was rejected";
  const verified = await verifyApprover(project, run.header.id, { ...attempt, definition: node }, decision);
  return verified?.kind === "signed" ? undefined : verified?.problem;
}
