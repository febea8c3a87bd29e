import { compareEntries } from "../../../gitstore/changes/change-trees.js";
import type { Project } from "../../../gitstore/record/project.js";
import { withSession } from "../../../gitstore/sessions/owned-session.js";
import { readSession } from "../../../gitstore/sessions/read-session.js";
import { discardWorktree } from "../../../gitstore/worktrees/create-worktree.js";
import { forget, markUnfinished, register } from "../../../gitstore/worktrees/registry.js";
import type { Snapshot } from "../../../gitstore/worktrees/snapshots/take-snapshot.js";
import { headOf, refOf, type Worktree } from "../../../gitstore/worktrees/worktree.js";
import { messageOf, usageError } from "../../../model/base/errors.js";
import { CappedText } from "../../../model/base/limits.js";
import { plural } from "../../../model/base/text.js";
import type { ReplayComparison, ReplayRow } from "../../../model/changes/replay-comparison.js";
import { carryEntries } from "../../../model/changes/turn-position.js";
import { safe } from "../../../model/secrets/redacted.js";
import { type Entry, effectiveEntries } from "../../../model/session/entry.js";
import {
  effortOf,
  type ReplayCheck,
  type ReplayScript,
  replayScript,
} from "../../../model/session/replay.js";
import type { Session } from "../../../model/session/session.js";
import { Confinement } from "../../tools/confinement.js";
import { chooseSandbox } from "../../tools/sandbox-choice.js";
import { chooseSpeaker } from "../../turn/agents/speaker.js";
import { forkWorktree } from "../../turn/new-worktree.js";
import { newSessionHeader } from "../../turn/open-session.js";
import { changedFiles } from "../changes/diff.js";
import { filesAt } from "../changes/fork.js";
import { changeStatus } from "../changes/status.js";
import { resetSession } from "./conversation.js";
import { inspectSession } from "./find.js";
import { sendMessage } from "./send.js";

export interface ReplayOptions {
  /** Each model is tried with each agent. Default: those of the recorded turns. */
  models?: readonly string[];
  agents?: readonly string[];
  /** A command that judges the files, the original's too. It runs in the sandbox, since an agent wrote them. */
  check?: string;
  /** Aborting it ends the replay that is running, and starts no more. */
  signal?: AbortSignal;
  /** Told of each step that may take long. */
  onProgress?(doing: string): void;
}

type Speaker = { model?: string; agent?: string };

const CHECK_OUTPUT_KEPT = 4000;

/** Sends each session's messages again, from its start and in a new worktree, and sets the results beside it. */
export async function replaySessions(
  project: Project,
  prefixes: readonly string[],
  options: ReplayOptions = {},
): Promise<ReplayComparison[]> {
  const { models = [undefined], agents = [undefined], signal } = options;
  const speakers = agents.flatMap((agent) => models.map((model) => ({ agent, model })));
  // Every mistake is found before any money is spent.
  for (const speaker of speakers)
    if (speaker.agent ?? speaker.model) await chooseSpeaker({ project, entries: [] }, speaker);
  const originals = await Promise.all(prefixes.map((prefix) => prepare(project, prefix)));
  const comparisons: ReplayComparison[] = [];
  for (const original of originals) {
    if (signal?.aborted) break;
    const { id, title } = original.session.header;
    const rows = [await rowOf(project, id, await checkOriginal(project, original.session, options))];
    for (const speaker of speakers)
      if (!signal?.aborted) rows.push(await replay(project, original, speaker, options));
    comparisons.push({ session: id, title, rows });
  }
  return comparisons;
}

interface Original {
  session: Session;
  script: ReplayScript;
  start: Snapshot;
}

async function prepare(project: Project, prefix: string): Promise<Original> {
  const session = await readSession(project, prefix);
  const { id, start: commit } = session.header;
  const script = replayScript(session);
  const refuse = (lack: string) =>
    usageError("not-replayable", `session ${id} has no ${lack}`, "choose another from `skein session list`");
  if (script.messages.length === 0) throw refuse("message to a model");
  if (!commit) throw refuse("start commit");
  if (script.leftOut > 0)
    project.warn(`the replay of ${id} leaves out ${plural(script.leftOut, "command")} that a person ran`);
  const start = (await filesAt(project, session, script.inherited.length)) ?? { tree: commit, head: commit };
  return { session, script, start };
}

async function replay(
  project: Project,
  { session, script, start }: Original,
  speaker: Speaker,
  options: ReplayOptions,
): Promise<ReplayRow> {
  const { signal, onProgress } = options;
  const { id: replayed, title: name, folder } = session.header;
  const title = `Replay of ${name}`;
  const worktree = await forkWorktree(project, session.header.worktree, {
    label: title,
    snapshot: start,
    signal,
  });
  register(project.repo, refOf(worktree), { replay: true });
  const origin = { kind: "replay" as const, session: replayed };
  const header = await newSessionHeader(project, title, { title, worktree: worktree.id, folder, origin });
  const { id } = header;
  await withSession(project, header, (owned) =>
    owned.append(carryEntries(script.inherited), safe`${header.title}`),
  );
  for (const [index, { text, afresh, agent, model, ...recorded }] of script.messages.entries()) {
    const chosen = speaker.agent ? speaker : { agent, model: speaker.model ?? model };
    onProgress?.(
      `${id}: message ${index + 1} of ${script.messages.length} to ${chosen.model ?? chosen.agent}`,
    );
    if (afresh) await resetSession(project, id);
    const sent = await sendMessage(project, text, {
      ...recorded,
      ...chosen,
      session: id,
      literal: true,
      signal,
    }).catch((error) => project.warn(`the replay ${id} ended early: ${messageOf(error)}`));
    if (sent?.status !== "completed")
      return { ...(await rowOf(project, id)), status: sent?.status ?? "failed" };
  }
  return rowOf(project, id, await runCheck(project, worktree, options));
}

/** In a worktree of its own, since the session's may have moved on or be the user's checkout. */
async function checkOriginal(project: Project, session: Session, options: ReplayOptions) {
  if (options.check === undefined) return undefined;
  const { id, worktree: ref, start = "HEAD" } = session.header;
  let worktree: Worktree;
  try {
    const snapshot = (await filesAt(project, session, session.entries.length)) ?? {
      tree: start,
      head: start,
    };
    worktree = await forkWorktree(project, ref, { label: "check", snapshot, signal: options.signal });
  } catch (error) {
    project.warn(`the check was not run on ${id}: ${messageOf(error)}`);
    return undefined;
  }
  const release = markUnfinished(project.repo, worktree.id);
  try {
    return await runCheck(project, worktree, options);
  } finally {
    await discardWorktree(project.repo, worktree, await headOf(worktree));
    forget(project.repo, worktree.id);
    release?.();
  }
}

async function runCheck(
  project: Project,
  worktree: Worktree,
  { check: command, signal, onProgress }: ReplayOptions,
): Promise<ReplayCheck | undefined> {
  if (command === undefined) return undefined;
  onProgress?.(`Running ${command} in the worktree ${worktree.name}`);
  const output = new CappedText(CHECK_OUTPUT_KEPT);
  const [cwd, sandbox] = [worktree.path, chooseSandbox({}, project)];
  const wayOut = "More can be allowed under `sandbox:` in config.yaml.";
  const confinement = new Confinement({ project, worktree, cwd, sandbox, wayOut });
  const end = await confinement.run({ command, cwd, signal, onStdout: (text) => output.append(text) });
  await confinement.finish();
  if (end.kind !== "exited") return undefined;
  const { exitCode } = end;
  return { passed: exitCode === 0, exitCode, output: (await project.redactor()).redact(output.toString()) };
}

async function rowOf(project: Project, id: string, check?: ReplayCheck): Promise<ReplayRow> {
  const { entries, header, row } = await inspectSession(project, id);
  const { inherited } = replayScript({ header, entries });
  const own = effectiveEntries(entries).filter((entry) => !inherited.includes(entry));
  const { agent, model, cost } = row;
  return { session: id, agent, model, ...effortOf(own), cost, files: await filesOf(project, id, own), check };
}

/** Its branch stands in for snapshots that are in another clone. */
function filesOf(project: Project, id: string, entries: readonly Entry[]): Promise<ReplayRow["files"]> {
  return compareEntries(project.repo, id, entries)
    .then(changedFiles)
    .catch(async () => (await changeStatus(project, id)).files)
    .catch(() => undefined);
}
