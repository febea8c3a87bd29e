import { holdsMarker } from "../../model/secrets/redacted.js";
import type { Entry } from "../../model/session/entry.js";

/** Earlier messages, oldest first. They come from the record, so there is no second copy to leak or purge. */
export class History {
  #messages: string[] = [];
  /** How far back the composer is, and what it held before. */
  #recalled: { back: number; draft: string } | undefined;

  get messages(): readonly string[] {
    return this.#messages;
  }

  learn(entries: readonly Entry[]): void {
    // A message whose secret was masked would not do again what it did.
    const recorded = entries.flatMap(typedFor).filter((message) => !holdsMarker(message));
    this.#keepLatest([...recorded, ...this.#messages]);
  }

  add(message: string): void {
    this.#keepLatest([...this.#messages, message]);
    this.#recalled = undefined;
  }

  /** The message before or after the one in the composer; undefined at either end. */
  step(by: 1 | -1, current: string): string | undefined {
    const { back, draft } = this.#recalled ?? { back: 0, draft: current };
    const next = back - by;
    if (next < 0 || next > this.#messages.length) return undefined;
    this.#recalled = next === 0 ? undefined : { back: next, draft };
    return next === 0 ? draft : this.#messages.at(-next);
  }

  #keepLatest(messages: string[]): void {
    this.#messages = [...new Set(messages.reverse())].reverse();
  }
}

function typedFor(entry: Entry): string[] {
  if (entry.kind === "shell") return [`${entry.private ? "!!" : "!"}${entry.command}`];
  if (entry.kind !== "run" && (entry.kind !== "turn" || entry.annotates)) return [];
  // It was a message, so it must not come back as a command.
  return [entry.user.replace(/^\s*(?=[!/])/, "\\")];
}
