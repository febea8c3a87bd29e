import { existsSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import {
  brokenHooksWarning,
  checkProjectHook,
  type DeclaredHooks,
  type HookSettings,
  readHookSettings,
} from "../../../gitstore/config/hook-files.js";
import { digestOf } from "../../../gitstore/config/trust-store.js";
import { keptById } from "../../../gitstore/live/local-state.js";
import { type Project, warnOnce, withProgress } from "../../../gitstore/record/project.js";
import { liveSessionFiles } from "../../../gitstore/sessions/read-session.js";
import { listIfPresent, writeAtomically } from "../../../gitstore/system/files.js";
import { messageOf, UserError } from "../../../model/base/errors.js";
import { newId } from "../../../model/base/ids.js";
import { claudeTranscript } from "../../../model/extensions/hook-calls.js";
import { matches } from "../../../model/extensions/hook-matching.js";
import { failedVerdict, type HookVerdict, hookVerdictOf } from "../../../model/extensions/hook-protocol.js";
import type { Hook, HookEvent } from "../../../model/extensions/hook-settings.js";
import { secretValues } from "../../../model/secrets/secret-variables.js";
import { contextOf } from "../../../model/session/context.js";
import type { Entry } from "../../../model/session/entry.js";
import { noticeOnce } from "../notice-once.js";
import type { Occasion } from "./occasions.js";
import { type HookSite, runAction } from "./run-action.js";
import { keepUnbilled } from "./unbilled.js";

/** Throws rather than go on without a gate that a typing error took away. */
export function loadHookSettings(
  { project, redactor }: Pick<HookSite, "project" | "redactor">,
  declared: readonly DeclaredHooks[] = [],
): HookSettings {
  const settings = readHookSettings(project, declared);
  for (const { error, mayGate } of settings.broken) {
    if (mayGate)
      throw new UserError(
        error.code,
        `${error.message}; no turn runs without its hooks`,
        error.hint,
        error.kind,
      );
    warnOnce(project, brokenHooksWarning(error));
  }
  for (const { env } of settings.hooks) redactor.learn(secretValues(env));
  for (const notice of settings.notices) noticeOnce(project, redactor.redact(notice));
  return settings;
}

/** For an event that is not part of a turn. */
export async function fireOnce(
  project: Project,
  event: HookEvent,
  fields: object,
  { id, names, entries = [], cwd = project.repo.root, signal = new AbortController().signal }: Occasion,
): Promise<HookVerdict[]> {
  const onAsked: HookSite["onAsked"] = (whom, usage) => keepUnbilled(project, id, { whom, usage });
  const site = { project, id, cwd, signal, onAsked, env: {}, redactor: await project.redactor() };
  const { hooks } = loadHookSettings(site);
  // Another process may be running a turn of this session, with a transcript of its own.
  const folder = keptById(project.repo, "hook-transcripts", newId());
  try {
    return await new HookRunner(site, folder, () => entries).fire(hooks, event, fields, names);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

const STALE_MS = 3_600_000;

/** Removes a session's transcript, and any that a crash left. */
export function removeTranscripts({ repo }: Project, session: string): void {
  for (const id of listIfPresent(keptById(repo, "hook-transcripts"))) {
    const folder = keptById(repo, "hook-transcripts", id);
    // One that no session owns may belong to a hook outside any turn.
    const isStale = Date.now() - (statSync(folder, { throwIfNoEntry: false })?.mtimeMs ?? 0) > STALE_MS;
    if (id === session || (isStale && !liveSessionFiles(repo, id).owner()))
      rmSync(folder, { recursive: true, force: true });
  }
}

/** Runs hooks side by side, in Claude Code's protocol, and passes on what they tell the person. */
export class HookRunner {
  readonly transcript: string;
  readonly #site: HookSite;
  readonly #entries: () => readonly Entry[];
  #transcriptWritten = false;

  constructor(site: HookSite, folder: string, entries: () => readonly Entry[]) {
    this.#site = site;
    this.#entries = entries;
    this.transcript = join(folder, "transcript.jsonl");
  }

  /** `names` are what matchers are compared with, and `input` is a call's. Throws if stopped meanwhile. */
  async fire(
    hooks: readonly Hook[],
    event: HookEvent,
    fields: object,
    names?: string[],
    input?: Record<string, unknown>,
    signal = this.#site.signal,
  ): Promise<HookVerdict[]> {
    const { id, cwd, project } = this.#site;
    const named = hooks.filter(
      (hook) =>
        hook.event === event &&
        (!names || matches(hook.matcher, names)) &&
        !(hook.once && existsSync(this.#doneFile(hook))),
    );
    const fitting: Hook[] = [];
    for (const hook of named)
      if (!hook.condition || (names && input && (await this.#site.fits?.(hook.condition, names, input))))
        fitting.push(hook);
    const distinct = [...new Map(fitting.map((hook) => [identityOf(hook), hook])).values()];
    if (distinct.length === 0) return [];
    // Writing it for every call would take time in the square of the turn's length.
    if (!input || !this.#transcriptWritten)
      writeAtomically(this.transcript, claudeTranscript(id, contextOf(this.#entries())), 0o600);
    this.#transcriptWritten = true;
    const common = { session_id: id, transcript_path: this.transcript, cwd, permission_mode: "default" };
    const given = { ...common, hook_event_name: event, ...fields };
    const run = () => Promise.all(distinct.map((hook) => this.#run(hook, given, signal)));
    const status = distinct.find((hook) => hook.status && !hook.background)?.status;
    const verdicts = await (status ? withProgress(project, status, run) : run());
    for (const verdict of verdicts) this.report(verdict);
    return verdicts;
  }

  report({ failure, message }: Pick<HookVerdict, "failure" | "message">): void {
    const { project, redactor } = this.#site;
    for (const text of [failure, message]) if (text) project.warn(redactor.redact(text));
  }

  async #run(hook: Hook, given: object, signal: AbortSignal): Promise<HookVerdict> {
    // Checked each time, since the agent may have edited the script a step ago.
    const checked = hook.ofProject ? checkProjectHook(this.#site.project, hook) : { hook };
    if ("waiting" in checked) {
      const shut = { ...hook, failsShut: hook.failsShut || hook.event === "PreToolUse" };
      return failedVerdict(shut, "is new or has changed, and waits for a person to run `skein trust`");
    }
    const limit = AbortSignal.timeout(Math.min(Math.ceil(hook.seconds * 1000), 2 ** 31 - 1));
    const site = { ...this.#site, signal: AbortSignal.any([signal, limit]) };
    const verdict = await runAction(site, checked.hook, given, identityOf(hook)).then(
      (run) => hookVerdictOf(hook, run),
      (error) =>
        failedVerdict(
          hook,
          limit.aborted ? `timed out after ${hook.seconds} s` : `failed: ${messageOf(error)}`,
        ),
    );
    signal.throwIfAborted();
    if (hook.once && !verdict.failure && verdict.decision !== "block")
      writeAtomically(this.#doneFile(hook), "");
    return verdict;
  }

  #doneFile(hook: Hook): string {
    return join(
      keptById(this.#site.project.repo, "hook-env", this.#site.id),
      `${hook.event}-${identityOf(hook)}`,
    );
  }
}

/** The same hook in several files runs once. */
export const identityOf = ({ action, background, failsShut, env }: Hook) =>
  digestOf(action, background, failsShut, env);
