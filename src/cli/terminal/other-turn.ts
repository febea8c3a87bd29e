import { EntryProgress } from "../../model/session/live-entry.js";
import type { Project } from "../../runner/operations/project.js";
import { attachSession } from "../../runner/operations/sessions/attach.js";
import type { Scrollback } from "./scrollback.js";

/** A turn that another process runs in the session in view, shown as the chat's own would be. */
export class OtherTurn {
  readonly #scrollback: Scrollback;
  readonly #leaving = new AbortController();
  #progress: EntryProgress | undefined;

  constructor(scrollback: Scrollback) {
    this.#scrollback = scrollback;
  }

  get question(): string | undefined {
    return this.#progress?.question ?? undefined;
  }

  get choices(): readonly string[] | undefined {
    return this.#progress?.choices;
  }

  /** Resolves when the turn has ended or was left. */
  async follow(project: Project, session: string): Promise<void> {
    const { signal } = this.#leaving;
    await attachSession(project, session, {
      signal,
      onEvent: (event) => {
        if (event.kind === "begin" && !this.#scrollback.entries.some(({ id }) => id === event.entry.id))
          this.#progress = new EntryProgress(event.entry);
        if (!this.#progress || signal.aborted) return;
        this.#progress.apply(event);
        this.#scrollback.apply(event, this.#progress.entry);
      },
    });
    if (!signal.aborted) this.#scrollback.end();
  }

  /** The turn goes on, and is printed again when it is in the record. */
  leave(): void {
    this.#leaving.abort();
    this.#scrollback.drop();
  }
}
