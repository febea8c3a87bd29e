import { setTimeout as sleep } from "node:timers/promises";
import { schedulesOf } from "../../../gitstore/config/enabled-schedules.js";
import { mainCheckout, projectName } from "../../../gitstore/git/repository.js";
import { cloneId, unreadSessions } from "../../../gitstore/live/local-state.js";
import type { Project } from "../../../gitstore/record/project.js";
import { changeSignalFile } from "../../../gitstore/record/record-store.js";
import { listRuns, readDecisions, readRun } from "../../../gitstore/runs/read-run.js";
import { listSessions } from "../../../gitstore/sessions/list-sessions.js";
import { headerPath, readLiveSessions, readSession } from "../../../gitstore/sessions/read-session.js";
import { readTextIfPresent } from "../../../gitstore/system/files.js";
import { registrationOf } from "../../../gitstore/worktrees/registry.js";
import { messageOf } from "../../../model/base/errors.js";
import type { ProjectStatus, StatusItem } from "../../../model/run/overview.js";
import type { Decision, RunSummary } from "../../../model/run/run.js";
import { openGates } from "../../../model/run/run-queries.js";
import { closedStateOf, isStartedByPerson } from "../../../model/session/session.js";
import { listChanges } from "../changes/list.js";
import { passOver, readEachProject } from "../open-workspace.js";
import { describeQueue } from "../queue.js";
import { recoverAbandonedWork } from "../recovery/recover.js";
import {
  currentStep,
  endedSessionItem,
  liveSessionItem,
  runItem,
  runningRunItem,
  scheduleItems,
  waitingRunItems,
} from "./items.js";

const UNREAD_SHOWN = 10;

/** What waits for a person, what runs, what ended unread, and the open change sets. */
export async function projectStatus(project: Project): Promise<ProjectStatus> {
  const reader = new StatusReader(project);
  await reader.survey();
  return reader.read();
}

/** The same for each project of the current workspace. One that cannot be read is reported and passed over. */
export function workspaceStatus(options: Pick<Project, "warn">): Promise<ProjectStatus[]> {
  return readEachProject(options, projectStatus);
}

const latestFirst = (items: StatusItem[]) =>
  items.sort((a, b) => (b.since ?? "").localeCompare(a.since ?? ""));

/** Reads a project's status again and again. `read` is quick, and has the slow parts as the last `survey` found them. */
export class StatusReader {
  readonly #project: Project;
  #surveyed: Pick<ProjectStatus, "changes" | "queue" | "waiting"> = { changes: [], waiting: [] };
  #unread: { key: string; ids: string[]; items: StatusItem[] } | undefined;

  constructor(project: Project) {
    this.#project = project;
  }

  /** Differs whenever the record does. */
  get recordMark(): string {
    return readTextIfPresent(changeSignalFile(this.#project.repo)) ?? "";
  }

  /** Looks at the worktrees, the schedules and the queue. */
  async survey(): Promise<void> {
    const project = this.#project;
    const schedules = async () =>
      schedulesOf(project.repo).length > 0
        ? (await import("../schedules/schedules.js")).listSchedules(project)
        : [];
    const [changes, queue, rows] = await Promise.all([
      listChanges(project),
      describeQueue(project),
      schedules().catch(passOver(project, "a schedule")),
    ]);
    this.#surveyed = {
      changes: changes.filter(({ files, problem }) => files > 0 || problem),
      queue,
      waiting: rows.flatMap(scheduleItems),
    };
  }

  /** `runs` saves listing them again. */
  async read(known?: readonly RunSummary[]): Promise<ProjectStatus> {
    const { repo } = this.#project;
    const { items: sessions, steps } = await this.#liveSessions();
    const unread = unreadSessions(repo);
    // A run whose work was merged or set aside needs nobody any more.
    const isOpen = ({ header }: RunSummary) => !closedStateOf(registrationOf(repo, header.worktree.id) ?? {});
    const runs = known ?? (await listRuns(this.#project));
    const isOver = ({ status }: RunSummary) => ["succeeded", "failed", "cancelled"].includes(status);
    const going = runs.filter((run) => !isOver(run) && (run.status === "running" || isOpen(run)));
    const ended = runs.filter((run) => isOver(run) && unread.has(run.header.id) && isOpen(run));
    const idle = await this.#unreadSessions([...unread].filter((id) => !steps.has(id)));
    const held: StatusItem[] = [];
    for (const run of going)
      held.push(...waitingRunItems(run, run.owner === cloneId(repo), await this.#decidedGates(run)));
    const { waiting: schedules, ...surveyed } = this.#surveyed;
    return {
      name: projectName(repo),
      path: mainCheckout(repo) ?? repo.root,
      waiting: latestFirst([...sessions.filter(({ state }) => state === "asks"), ...held, ...schedules]),
      running: latestFirst([
        ...sessions.filter(({ state }) => state === "running"),
        ...going.filter(({ status }) => status === "running").map((run) => runningRunItem(run, steps)),
      ]),
      unread: latestFirst([...idle.items, ...ended.map(runItem)]).slice(0, UNREAD_SHOWN),
      unreadCount: idle.ids.length + ended.length,
      ...surveyed,
    };
  }

  /** The decisions on its open gates that were made away from the run's owner. */
  async #decidedGates({ header, gates }: RunSummary): Promise<Map<string, Decision>> {
    const decisions = gates.length > 0 ? await readDecisions(this.#project, header.id) : [];
    if (decisions.length === 0) return new Map();
    const byAttempt = new Map(decisions.toReversed());
    return new Map(
      openGates((await readRun(this.#project, header.id)).state).flatMap(({ node, number }) => {
        const decision = byAttempt.get(number);
        return decision ? [[node, decision] as const] : [];
      }),
    );
  }

  /** Sessions that ask, and running ones that are not just a part of something else; and the step of every one. */
  async #liveSessions(): Promise<{ items: StatusItem[]; steps: Map<string, string> }> {
    const items: StatusItem[] = [];
    const steps = new Map<string, string>();
    for (const [id, { liveness, progress, header: unsaved }] of readLiveSessions(this.#project.repo)) {
      if (liveness === "idle" || !progress) continue;
      steps.set(id, progress.question ? "waits for an answer" : currentStep(progress));
      // The header alone, since this runs all through a reply and the transcript may be long.
      const stored = await (await this.#project.record.view()).readText(headerPath(id));
      const header =
        stored === undefined
          ? unsaved
          : (await import("../../../model/session/parse-entry.js")).parseHeader(headerPath(id), stored);
      if (header && (progress.question || isStartedByPerson(header)))
        items.push(liveSessionItem(id, header.title, progress));
    }
    return { items, steps };
  }

  async #unreadSessions(marked: readonly string[]): Promise<{ ids: string[]; items: StatusItem[] }> {
    const key = `${this.recordMark} ${marked}`;
    if (this.#unread?.key === key) return this.#unread;
    const isMarked = new Set(marked);
    const ids = (marked.length > 0 ? await listSessions(this.#project) : [])
      .map(({ header }) => header)
      .filter((header) => isMarked.has(header.id) && isStartedByPerson(header))
      .filter((header) => header.status !== "archived" && !header.merged)
      .map(({ id }) => id);
    const sessions = await Promise.all(
      ids.slice(0, UNREAD_SHOWN).map((id) => readSession(this.#project, id)),
    );
    this.#unread = { key, ids, items: sessions.map(endedSessionItem) };
    return this.#unread;
  }
}

const LOOK_MS = 400;
const SURVEY_MS = 5000;
/** After taking a millisecond, a look rests for this many, so that watching a large project leaves the machine free. */
const REST = 5;

/** Keeps a project's status current until `signal` is aborted. A failure is a warning, and it tries again. */
export class StatusFeed {
  readonly #project: Project;
  readonly #reader: StatusReader;
  readonly #onStatus: (status: ProjectStatus) => void;
  #surveyed = { mark: "", at: 0, cost: 0 };

  constructor(project: Project, onStatus: (status: ProjectStatus) => void) {
    this.#project = project;
    this.#reader = new StatusReader(project);
    this.#onStatus = onStatus;
  }

  /** The status as of now. With `survey`, the change sets are too. */
  async refresh({ survey = false } = {}): Promise<ProjectStatus> {
    if (survey) await this.#survey();
    const status = await this.#reader.read();
    this.#onStatus(status);
    return status;
  }

  async follow(signal: AbortSignal, isPaused: () => boolean): Promise<void> {
    const repeat = async (work: () => Promise<unknown>) => {
      while (!signal.aborted) {
        const began = Date.now();
        if (!isPaused()) await work().catch((error) => this.#project.warn(messageOf(error)));
        const rest = Math.min(Math.max(LOOK_MS, REST * (Date.now() - began)), SURVEY_MS);
        await sleep(rest, undefined, { signal }).catch(() => {});
      }
    };
    const surveyIfDue = async () => {
      const { mark, at, cost } = this.#surveyed;
      const isStale = Date.now() - at > Math.max(SURVEY_MS, REST * cost);
      if (isStale || mark !== this.#reader.recordMark) await this.refresh({ survey: true });
    };
    await Promise.all([repeat(() => this.refresh()), repeat(surveyIfDue)]);
  }

  async #survey(): Promise<void> {
    const [mark, began] = [this.#reader.recordMark, Date.now()];
    await recoverAbandonedWork(this.#project);
    await this.#reader.survey();
    this.#surveyed = { mark, at: Date.now(), cost: Date.now() - began };
  }
}
