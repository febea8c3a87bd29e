import type { Attempt, RunEvent } from "../../model/run/run.js";
import type { Redacted } from "../../model/secrets/redacted.js";
import { messageOf, UserError } from "../../model/user-error.js";
import type { Claim } from "../live/claim.js";
import type { Project } from "../project.js";
import { collectArtifacts } from "./artifacts.js";
import type { JournalLine } from "./journal.js";
import type { StoredRun } from "./read-run.js";
import { commitRun } from "./write-run.js";

/** Events are safe in the journal at once; commits can wait, so that quick nodes share one. */
const COMMIT_EVERY_MS = 1000;

type WithoutTime<Event> = Event extends RunEvent ? Omit<Event, "at"> : never;
export type NewEvent = WithoutTime<RunEvent>;

export interface RunObserver {
  /** Called after each event is in the journal and in `run.state`. */
  onEvent?(event: RunEvent, run: StoredRun): void;
  /** What a running attempt prints, as it does. `asks` marks an agent's request for permission, which must be shown. */
  onLog?(attempt: Attempt, text: Redacted, asks: boolean): void;
}

/** A run that this process alone may add to. */
export class OwnedRun {
  readonly project: Project;
  readonly claim: Claim<JournalLine>;
  readonly run: StoredRun;
  readonly #observer: RunObserver;
  #timer: NodeJS.Timeout | undefined;
  #committing = Promise.resolve();

  constructor(project: Project, claim: Claim<JournalLine>, run: StoredRun, observer: RunObserver) {
    this.project = project;
    this.claim = claim;
    this.run = run;
    this.#observer = observer;
    run.live = true;
    if (run.frozen) claim.append({ frozen: run.frozen });
  }

  /** Journals the event before anything can act on it. */
  emit(fields: NewEvent): void {
    this.#assertOwner();
    const { state } = this.run;
    const event = { ...fields, at: new Date().toISOString() };
    this.claim.append({ position: state.events.length, event });
    state.apply(event);
    this.#timer ??= setTimeout(() => this.#commitInBackground(), COMMIT_EVERY_MS).unref();
    this.#observer.onEvent?.(event, this.run);
  }

  log(attempt: Attempt, text: Redacted, asks = false): void {
    if (text === "") return;
    try {
      this.claim.append({ attempt: attempt.number, text });
    } catch {
      // This runs in a stream's callback. The attempt's ending has the text too, and reports a full disk.
      return;
    }
    this.#observer.onLog?.(attempt, text, asks);
  }

  /** Commits all that is left. If that fails the journal stays, for the next command to recover. */
  async close(): Promise<void> {
    await this.stopCommitting();
    this.#assertOwner();
    await commitRun(this.project, this.run, await collectArtifacts(this.project, this.run.header.id));
    this.claim.clearJournal();
    this.run.live = false;
  }

  /** No commit may follow the release of the claim. */
  stopCommitting(): Promise<void> {
    clearTimeout(this.#timer);
    return this.#committing;
  }

  /** Another process recovers a run whose owner seems dead, and two histories of one run cannot be joined. */
  #assertOwner(): void {
    if (!this.claim.lost) return;
    const { id } = this.run.header;
    throw new UserError(
      "run-taken-over",
      `run ${id} was recorded as interrupted while this process was silent`,
      `run \`skein run resume ${id}\``,
    );
  }

  #commitInBackground(): void {
    this.#timer = undefined;
    if (this.claim.lost) return;
    this.#committing = this.#committing
      .then(() => commitRun(this.project, this.run))
      .catch((error) =>
        this.project.warn(`the run is journalled but not yet in the record: ${messageOf(error)}`),
      );
  }
}
