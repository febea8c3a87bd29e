import { realpathSync, statSync } from "node:fs";
import { dirname, join, posix, relative } from "node:path";
import { worktreeOf } from "../../../gitstore/changes/change-set.js";
import { isAtOrBelow } from "../../../gitstore/changes/choose-paths.js";
import { addDesignBranch, findDesignBranch } from "../../../gitstore/changes/design-branch.js";
import { assertTakenIn, readSettings, syncDesk } from "../../../gitstore/desk/sync-desk.js";
import { tryGit } from "../../../gitstore/git/git.js";
import type { Project } from "../../../gitstore/record/project.js";
import type { OwnedSession } from "../../../gitstore/sessions/owned-session.js";
import { readSession } from "../../../gitstore/sessions/read-session.js";
import { ifPresent } from "../../../gitstore/system/files.js";
import { commitEntryWork, commitWorktree } from "../../../gitstore/worktrees/commits/commit-worktree.js";
import { pendingWork } from "../../../gitstore/worktrees/commits/merge-worktree.js";
import { recordWork } from "../../../gitstore/worktrees/snapshots/record-work.js";
import { snapshotOf } from "../../../gitstore/worktrees/snapshots/take-snapshot.js";
import { WorkWatcher } from "../../../gitstore/worktrees/snapshots/watch-work.js";
import { pathsOf, readStatus } from "../../../gitstore/worktrees/status.js";
import { headOf, type Worktree } from "../../../gitstore/worktrees/worktree.js";
import { messageOf, UserError, usageError } from "../../../model/base/errors.js";
import { newId } from "../../../model/base/ids.js";
import { nameSome } from "../../../model/base/text.js";
import type { ProjectSettings } from "../../../model/generated/project.js";
import { sessionsOf } from "../../../model/run/run-queries.js";
import type { Run } from "../../../model/run/run-state.js";
import { safe } from "../../../model/secrets/redacted.js";
import { briefingFor } from "../../../model/session/briefing.js";
import {
  currentConversation,
  type Mode,
  nextLink,
  type Turn,
  turnsOf,
} from "../../../model/session/entry.js";
import { validWorkflow } from "../../../model/workflow/check-workflow.js";
import { workflowPath } from "../../../model/workflow/workflow.js";
import { runEventLine } from "../../../render/terminal/run-lines.js";
import { runOutcome } from "../../../render/terminal/run-view.js";
import { toPlain } from "../../../render/text/styled.js";
import type { TurnEnding, TurnOptions } from "../../turn/active-turn.js";
import { chooseSpeaker } from "../../turn/agents/speaker.js";
import { type EntryOutcome, recordEntry, workplaceOf } from "../../turn/record-entry.js";
import { type LoadedWorkflow, loadWorkflow, workflowNames } from "../load-workflow.js";
import { startRun } from "../start-run.js";
import feature from "./feature.yaml?text";
import refactor from "./refactor.yaml?text";

/**
 * A Feature or Refactor conversation: one turn, whose reply is the progress and outcome of a run in the
 * session's worktree. It takes no part as a writer, since the run's nodes commit and its gates wait for those.
 */
export async function runMode(
  session: OwnedSession,
  mode: LoadedMode,
  message: string,
  options: TurnOptions,
): Promise<EntryOutcome> {
  const { project, header, entries } = session;
  const [{ agent, model }, workplace] = await Promise.all([
    chooseSpeaker(session, options),
    workplaceOf(session),
  ]);
  const { worktree, redactor } = workplace;
  const author = redactor.redact(project.record.identity.name);
  if (turnsOf(currentConversation(entries)).length > 0)
    await session.append([{ kind: "reset", ...nextLink(entries), author }]);
  const { attachments, receipt, reasoning } = options;
  const draft: Turn = {
    kind: "turn",
    ...nextLink(entries),
    status: "interrupted",
    author,
    agent: agent.name,
    model: model.ref,
    reasoning,
    mode: mode.name,
    run: newId(),
    receipt,
    user: redactor.redact(message),
    attachments: attachments?.length ? attachments : undefined,
    steps: [],
  };
  return recordEntry(session, workplace, draft, options, async ({ emit, signal }) => {
    const design = await locateDesign(project, worktree, mode.settings);
    if (mode.name === "refactor" && design.missing)
      throw new UserError(
        "no-design-folder",
        `Refactor mode has no design to keep to: ${design.inputs.design} is not in ${worktree.name}`,
        "commit that folder, or correct `design.folder` in .skein/skein.yaml",
      );
    if (mode.name === "refactor" && design.uncommitted.length > 0)
      throw new UserError(
        "uncommitted-design",
        `Refactor mode cannot tell its own changes to the design from those in ${nameSome(design.uncommitted)}`,
        "commit those first",
      );
    const offered = {
      ...design.inputs,
      request: draft.user + (attachments ?? []).map(({ path }) => `\n[attached: ${path}]`).join(""),
      context: briefingFor(session) ?? "",
      check: mode.settings.check,
    };
    const declared = new Set(mode.workflow.workflow?.inputs.map(({ name }) => name));
    const inputs = Object.fromEntries(
      Object.entries(offered).filter(([name, value]) => declared.has(name) && value !== undefined),
    );
    const watcher = new WorkWatcher(project.repo, worktree, draft.id);
    const before = await watcher
      .beforeCommand()
      .then(() => snapshotOf(project.repo, worktree, { whenCrowded: async () => [] }))
      .catch((error) => project.warn(`changes to files will not be recorded: ${messageOf(error)}`));
    if (before) emit({ kind: "update", fields: { snapshots: { before: before.tree } } });

    let said = safe``;
    const say = (words: string) => {
      const text = redactor.redact(words);
      said = safe`${said}${text}`;
      if (text) emit({ kind: "text", text });
    };
    const endReply = () => {
      emit({ kind: "step", step: { kind: "reply", reasoning: safe``, text: said, calls: [] } });
      said = safe``;
    };
    const run = await startRun(project, mode.workflow, {
      id: draft.run,
      session: header.id,
      worktree: worktree.id,
      inputs,
      agent: agent.name,
      model: model.ref,
      thinking: reasoning,
      sandbox: options.sandbox,
      signal,
      onEvent: (event, current) => say(toPlain(runEventLine(event, current) ?? "")),
      onLog: (_attempt, text, isQuestion) => say(isQuestion ? text : ""),
    });
    endReply();
    say(summaryOf(run));
    endReply();

    if (design.worktree !== worktree) await commitEntryWork(design.project, session, design.worktree, draft);
    const changes = before ? await recordWork(project, worktree, draft.id, before, watcher.finish()) : {};
    const commit = worktree.branch && changes.files ? await headOf(worktree) : undefined;
    const overlapped = (changes.files && (await overlappedOthers(session, run))) || undefined;
    emit({ kind: "update", fields: { ...changes, commit, overlapped } });
    signal.throwIfAborted();
    return endingOf(run);
  });
}

/** The last agent's answer, then how the run stands. */
function summaryOf(run: Run): string {
  const answer = run.state.attempts.findLast(
    ({ assigned, end }) => assigned && typeof end?.output === "string",
  )?.end?.output;
  return `${answer ? `${answer}\n\n` : ""}${toPlain(runOutcome(run))}`;
}

async function overlappedOthers({ project }: OwnedSession, { state }: Run): Promise<boolean> {
  const sessions = await Promise.all(
    sessionsOf(state).map((id) => readSession(project, id).catch(() => undefined)),
  );
  return sessions.some((session) => turnsOf(session?.entries ?? []).some(({ overlapped }) => overlapped));
}

function endingOf({ header, state }: Run): TurnEnding {
  if (state.status === "succeeded") return { status: "completed" };
  const waiting = ["waiting", "paused", "blocked"].includes(state.status);
  const failed = [...state.nodes.values()].find(({ status }) => status === "failed");
  const log = failed?.attempts.at(-1)?.end?.log?.trim().slice(-1000);
  const message = failed
    ? `${failed.node.id} failed${log ? `: ${log}` : ""}`
    : `run ${header.id} is ${state.status}`;
  return {
    status: waiting ? "blocked" : "failed",
    error: new UserError(`run-${state.status}`, message, `see \`skein run show ${header.id}\``),
  };
}

export type WorkflowMode = Exclude<Mode, "chat" | "plan">;

export interface LoadedMode {
  name: WorkflowMode;
  workflow: LoadedWorkflow;
  settings: ProjectSettings;
}

const BUILT_IN: Record<WorkflowMode, string> = { feature, refactor };

/** A mode's workflow: the project's own of that name, else the built-in one. */
export async function loadMode(project: Project, name: WorkflowMode): Promise<LoadedMode> {
  const settings = await readSettings(project);
  const desk = await syncDesk(project);
  assertTakenIn(desk, workflowPath(name));
  const overridden = (await workflowNames(desk.view)).includes(name);
  const workflow = await loadWorkflow(
    project,
    overridden ? { stored: name } : { name, text: BUILT_IN[name] },
  );
  if (!validWorkflow(workflow).inputs.some((input) => input.name === "request"))
    throw usageError(
      "invalid-workflow",
      `${workflow.file} replaces ${name} mode, but has no input to take the message`,
      "declare `request` under its `inputs`",
    );
  return { name, workflow, settings };
}

export interface DesignLocation {
  project: Project;
  /** The code's own, or one in the design repository. */
  worktree: Worktree;
  /** What a mode's workflow is told. Paths are relative to the code's worktree. */
  inputs: { design: string; designRepository: string; designFolder: string; designStart: string };
  uncommitted: string[];
  /** The settings name a folder that is not there. */
  missing: boolean;
}

/** Where a session's design is, with pending work committed. A separate repository gets its branch on first use. */
async function locateDesign(
  project: Project,
  code: Worktree,
  { design = {} }: ProjectSettings,
): Promise<DesignLocation> {
  const { repository } = design;
  if (repository !== undefined && !code.branch)
    throw usageError(
      "not-isolated",
      "a separate design repository needs an isolated session, to hold a branch in each",
      "start one with `skein chat --isolate`, or fork this one",
    );
  let branch = await findDesignBranch(project, code.id);
  if (repository !== undefined && !branch) {
    await addDesignBranch(project, code, repository);
    branch = await findDesignBranch(project, code.id);
  }
  const place = branch
    ? { project: branch.project, worktree: worktreeOf(branch) }
    : { project, worktree: code };
  await commitWorktree(place.project, place.worktree, pendingWork());
  const designRepository = relative(code.path, place.worktree.path) || ".";
  const named = posix
    .join(design.folder?.replaceAll("\\", "/") ?? (branch ? "." : "docs/design"), ".")
    .replace(/\/$/, "");
  const found = await findFolder(place.worktree, named);
  const designFolder = found ?? named;
  const { head = "", files } = await readStatus(place.worktree.path);
  return {
    ...place,
    inputs: {
      design: posix.join(designRepository, designFolder),
      designRepository,
      designFolder,
      designStart: head,
    },
    missing: design.folder !== undefined && found === undefined,
    uncommitted: pathsOf(files).filter((path) => isAtOrBelow(path, designFolder === "." ? "" : designFolder)),
  };
}

/** The folder as git knows it, past any symlink. Git would report no changes behind one, or in another repository. */
async function findFolder(worktree: Worktree, folder: string): Promise<string | undefined> {
  const root = realpathSync.native(worktree.path);
  const real = ifPresent(() => realpathSync.native(join(root, folder)));
  if (real === undefined) return undefined;
  const top = await tryGit(statSync(real).isDirectory() ? real : dirname(real), [
    "rev-parse",
    "--show-toplevel",
  ]);
  if (top.stdout === `${root}\n`) return relative(root, real) || ".";
  throw usageError(
    "design-elsewhere",
    `the design folder ${folder} is a submodule or leads out of the repository, so its changes would be missed`,
    "name its repository as `design.repository` in .skein/skein.yaml",
  );
}
