import { once, setMaxListeners } from "node:events";
import { lstatSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { pathToFileURL } from "node:url";
import { watch } from "chokidar";
import { deskFolder, isDefinitionPath } from "../../gitstore/config/desk-folder.js";
import { schedulesOf } from "../../gitstore/config/enabled-schedules.js";
import { joinWorkspace } from "../../gitstore/config/workspaces.js";
import {
  becomeWatcher,
  chatFilesFolder,
  chatNames,
  isChatName,
  watcherLockFile,
} from "../../gitstore/desk/chat-store.js";
import { layOutDesk } from "../../gitstore/desk/reconcile-desk.js";
import { cloneId } from "../../gitstore/live/local-state.js";
import { type Project, warnOnce } from "../../gitstore/record/project.js";
import { DEFINITION_FOLDERS } from "../../gitstore/record/record-view.js";
import { listRuns } from "../../gitstore/runs/read-run.js";
import { ifPresent } from "../../gitstore/system/files.js";
import { UserError } from "../../model/base/errors.js";
import type { RunSummary } from "../../model/run/run.js";
import { fileProblemOf } from "../../model/session/chat-text.js";
import { STOPPED_STATUS, statusText } from "../../render/markdown/status-file.js";
import type { CommandLine } from "../chat/slash-command.js";
import { recoverAbandonedWork } from "../operations/recovery/recover.js";
import type { Fired } from "../operations/schedules/tick.js";
import { StatusReader } from "../operations/status/read-status.js";
import { keepMcpConnections } from "../turn/mcp/connection.js";
import { ChatFile } from "./chat-file.js";
import { DefinitionChecker } from "./definition-checker.js";
import { handEditFinder } from "./hand-edits.js";
import type { SiteBuilder } from "./site-builder.js";
import { type ActivityMarks, changedIds, readActivity, writeStatus } from "./status.js";
import { Chore, type WatchContext, type WatchEvent } from "./watch-context.js";

export interface WatchOptions {
  /** Aborting it stops the watcher. Running work is recorded as interrupted, and queued messages wait. */
  signal: AbortSignal;
  onEvent?(event: WatchEvent): void;
  /** Without it, chat files have only the chat's own slash commands and the project's. */
  commandLine?: CommandLine;
  /** Called whenever the site may be out of date. */
  site?: SiteBuilder;
  /** Also import each turn that Claude Code, Codex or pi finishes in this project. */
  import?: boolean;
}

/** How often it looks at what other processes are doing. Saves do not wait for this. */
const LOOK_MS = 250;
const IMPORT_MS = 1000;
const EDITS_MS = 2000;
const RECOVERY_MS = 5000;

/** Answers chat files, commits and checks definitions, and keeps status.md and the site current, until stopped. */
export async function watchDesk(project: Project, options: WatchOptions): Promise<void> {
  const releases = [becomeWatcher(project.repo), keepMcpConnections()];
  const watcher = new Watcher(project, options);
  try {
    await watcher.run();
  } finally {
    await watcher.stop();
    for (const release of releases) release();
  }
}

class Watcher {
  readonly #context: WatchContext;
  readonly #stopper = new AbortController();
  readonly #chats = new Map<string, ChatFile>();
  readonly #work = new Set<Promise<unknown>>();
  readonly #definitions: DefinitionChecker;
  readonly #chores: Record<"look" | "definitions" | "status" | "survey" | "site" | "import" | "edits", Chore>;
  readonly #reader: StatusReader;
  #activity: ActivityMarks;
  #desk: { inode: number | undefined; close(): Promise<void> } | undefined;
  #site: string | undefined;
  #recovered = 0;
  #minute = 0;
  #failure: UserError | undefined;

  constructor(project: Project, options: WatchOptions) {
    const signal = AbortSignal.any([options.signal, this.#stopper.signal]);
    setMaxListeners(0, signal);
    const emit = options.onEvent ?? (() => {});
    let lastProblem = "";
    const onError = (error: unknown, file?: string) => {
      const { message, hint } = fileProblemOf(error);
      if (message !== lastProblem) emit({ kind: "problem", file, message, hint });
      lastProblem = message;
    };
    this.#context = {
      project,
      signal,
      emit,
      commandLine: options.commandLine,
      changed: () => this.#chores.status.request(),
      track: (work, file) => {
        const settled = work.catch((error) => onError(error, file)).finally(() => this.#work.delete(settled));
        this.#work.add(settled);
      },
    };
    this.#definitions = new DefinitionChecker(this.#context);
    this.#activity = readActivity(project.repo);
    this.#reader = new StatusReader({ ...project, warn: (text) => warnOnce(project, text), progress() {} });
    const standBy = runStandby(this.#context);
    const importNew = options.import ? importer(this.#context, onError) : undefined;
    const findEdits = handEditFinder(project, signal);
    this.#chores = {
      edits: new Chore({ delayMs: EDITS_MS, onError }, async () => {
        if (!(await findEdits().finally(() => this.#chores.edits.request()))) return;
        this.#chores.site.request();
        this.#chores.survey.request();
      }),
      import: new Chore({ delayMs: IMPORT_MS, rest: 10, onError }, async () => {
        if (importNew) await importNew().finally(() => this.#chores.import.request());
      }),
      look: new Chore({ delayMs: LOOK_MS, onError }, () => this.#look()),
      // Long enough for an editor that empties a file to have filled it again.
      definitions: new Chore({ delayMs: 120, onError }, async () => {
        const before = JSON.stringify(this.#definitions.findings);
        await this.#definitions.check();
        // A save that was refused does not move the record.
        if (JSON.stringify(this.#definitions.findings) !== before) this.#chores.site.request();
      }),
      status: new Chore({ delayMs: 150, rest: 10, onError }, async () => {
        const runs = await listRuns(project);
        standBy(runs);
        await this.#writeStatus(runs);
      }),
      survey: new Chore({ delayMs: 1000, rest: 10, onError }, async () => {
        await this.#reader.survey();
        this.#chores.status.request();
      }),
      site: new Chore({ delayMs: 500, rest: 3, onError: (error) => signal.aborted || onError(error) }, () =>
        this.#buildSite(options.site),
      ),
    };
  }

  async run(): Promise<void> {
    const { project, signal, emit } = this.#context;
    await Promise.all([this.#openDesk(), joinWorkspace(project.repo), warmUp(project)]);
    await this.#chores.definitions.run();
    await this.#chores.status.run();
    this.#chores.look.request();
    this.#chores.survey.request();
    this.#chores.import.request();
    this.#chores.edits.request();
    this.#chores.site.request();
    emit({ kind: "ready", desk: deskFolder(project.repo) });
    if (!signal.aborted) await once(signal, "abort");
    if (this.#failure) throw this.#failure;
  }

  async stop(): Promise<void> {
    this.#stopper.abort();
    await Promise.all(Object.values(this.#chores).map((chore) => chore.stop()));
    await this.#desk?.close();
    while (this.#work.size > 0) await Promise.all(this.#work);
    await Promise.all([...this.#chats.values()].map((chat) => chat.stop()));
    if (this.#failure || !this.#desk) return;
    if (this.#site) await this.#chores.site.run();
    await writeStatus(this.#context.project, STOPPED_STATUS).catch(() => {});
  }

  #deskInode(): number | undefined {
    return ifPresent(() => lstatSync(chatFilesFolder(this.#context.project.repo)).ino);
  }

  /** Also after `git clean` has removed the desk. */
  async #openDesk(): Promise<void> {
    const { project, track } = this.#context;
    await this.#desk?.close();
    await layOutDesk(project);
    const close = await listenToDesk(deskFolder(project.repo), {
      chat: (name) => this.#noticeChat(name),
      definition: () => this.#chores.definitions.request(),
      error: (error) => track(Promise.reject(error)),
    });
    this.#desk = { inode: this.#deskInode(), close };
    for (const name of chatNames(project.repo)) this.#noticeChat(name);
    this.#chores.status.request();
  }

  #noticeChat(name: string): void {
    this.#chats.get(name)?.noticeSave();
    if (this.#chats.has(name) || this.#context.signal.aborted) return;
    const start = async () => {
      const chat = new ChatFile(this.#context, name, () => this.#chats.delete(name));
      this.#chats.set(name, chat);
      await chat.start();
    };
    this.#context.track(start());
  }

  async #look(): Promise<void> {
    const { project } = this.#context;
    const { look, definitions, status, survey, site } = this.#chores;
    look.request();
    if (!ifPresent(() => lstatSync(watcherLockFile(project.repo)))) {
      const message = `${project.repo.localDir} was moved or deleted`;
      this.#failure = new UserError(
        "repository-gone",
        message,
        "start the watcher again where the repository is",
      );
      return this.#stopper.abort();
    }
    if (this.#deskInode() !== this.#desk?.inode) await this.#openDesk();
    const [before, after] = [this.#activity, readActivity(project.repo)];
    this.#activity = after;
    const moved = before.record !== after.record;
    const ids = changedIds(before, after);
    for (const chat of this.#chats.values()) if (moved || ids.has(chat.session ?? "")) chat.refresh();
    if (moved) definitions.request();
    if (moved || ids.size > 0) site.request();
    const minute = Math.floor(Date.now() / 60_000);
    if (moved || ids.size > 0 || minute !== this.#minute) status.request();
    if (moved || minute !== this.#minute) survey.request();
    if (minute !== this.#minute) this.#context.track(fireSchedules(this.#context));
    this.#minute = minute;
    if (after.live.size === 0 || Date.now() - this.#recovered < RECOVERY_MS) return;
    this.#recovered = Date.now();
    await recoverAbandonedWork(project);
  }

  async #writeStatus(runs: readonly RunSummary[]): Promise<void> {
    const { project } = this.#context;
    const chats = [...this.#chats.values()];
    const findings = [...this.#definitions.findings, ...chats.flatMap(({ problem }) => problem ?? [])];
    const status = await this.#reader.read(runs);
    const desk = { pid: process.pid, now: new Date(), status, chats, runs, findings, site: this.#site };
    await writeStatus(project, statusText(desk));
  }

  async #buildSite(build: SiteBuilder | undefined): Promise<void> {
    if (!build) return;
    // A first build may be long, so stopping does not wait for it.
    const { page } = await build(this.#site ? undefined : this.#context.signal);
    if (!this.#site) this.#chores.status.request();
    this.#site = pathToFileURL(page).href;
  }
}

/** What the first message would otherwise wait for. Any fault here shows when that is sent. */
function warmUp(project: Project): Promise<unknown> {
  return Promise.allSettled([project.redactor(), import("../providers/chat-completions.js")]);
}

async function fireSchedules({ project, signal, emit }: WatchContext): Promise<void> {
  if (schedulesOf(project.repo).every(({ off }) => off)) return;
  const { tickSchedules } = await import("../operations/schedules/tick.js");
  const tell = (fired: readonly Fired[]) => {
    for (const { workflow: title, run, status, problem } of fired)
      if (run && status) emit({ kind: "run", run, title, status });
      else if (problem) project.warn(`${title} was due, and did not start: ${problem}`);
  };
  const fired = await tickSchedules(project, { signal, onStarted: tell });
  tell(fired.filter(({ run }) => run));
}

function importer({ project, signal, emit }: WatchContext, onError: (error: unknown) => void) {
  let follow: (() => Promise<void>) | undefined;
  return async () => {
    const { transcriptFollower } = await import("../operations/import/follow-transcripts.js");
    follow ??= transcriptFollower(project, signal, (result) => {
      if (result.status === "failed") onError(result.error);
      if (result.status !== "imported" && result.status !== "updated") return;
      const { session, title, source, turns } = result;
      emit({ kind: "imported", session, title, source, turns });
    });
    await follow();
  };
}

/** Takes over this clone's runs that wait at a gate with no process, so that an approval carries them on. */
function runStandby({ project, signal, track, emit }: WatchContext): (runs: readonly RunSummary[]) => void {
  // Each state of a run is tried once, so that one which cannot be taken over is not tried for ever.
  let tried = new Map<string, string>();
  const standBy = async ({ header }: RunSummary) => {
    const { resumeRun } = await import("../operations/runs/steer-run.js");
    const { state } = await resumeRun(project, header.id, { unattended: true, waitAtGates: true, signal });
    if (state.status !== "waiting")
      emit({ kind: "run", run: header.id, title: header.title, status: state.status });
  };
  return (runs) => {
    const idle = runs.filter(
      (run) => run.status === "waiting" && !run.live && run.owner === cloneId(project.repo),
    );
    for (const run of idle) if (!signal.aborted && tried.get(run.header.id) !== run.tree) track(standBy(run));
    tried = new Map(idle.map(({ header, tree }) => [header.id, tree]));
  };
}

interface DeskListener {
  chat(name: string): void;
  definition(): void;
  error(error: unknown): void;
}

/** Says which files on the desk may have changed. Resolves, with the way to stop, once it is listening. */
async function listenToDesk(desk: string, listener: DeskListener): Promise<() => Promise<void>> {
  const chatIn = (path: string) =>
    path === `chat/${basename(path)}` && isChatName(basename(path)) ? basename(path) : "";
  const matters = (path: string) =>
    ["", "chat", ...DEFINITION_FOLDERS].includes(path) || isDefinitionPath(path) || chatIn(path);
  const notice = (file: string) => {
    const path = relative(desk, file);
    if (chatIn(path)) listener.chat(chatIn(path));
    else if (matters(path)) listener.definition();
  };
  const watcher = watch(desk, {
    ignoreInitial: true,
    followSymlinks: false,
    atomic: false,
    ignored: (file) => !matters(relative(desk, file)),
  });
  watcher.on("all", (_event, file) => notice(file)).on("error", listener.error);
  // chokidar drops a change that follows another within 50 ms, and a save may follow a rewrite that closely.
  watcher.on("raw", (_event, name, details) => {
    const { watchedPath } = details as { watchedPath?: string };
    if (watchedPath && name) notice(basename(watchedPath) === name ? watchedPath : join(watchedPath, name));
  });
  await once(watcher, "ready").catch(() => {});
  return () => watcher.close();
}
