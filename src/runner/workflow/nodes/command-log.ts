import { envFilesIn, learnEnvFiles } from "../../../gitstore/secrets.js";
import { CappedText } from "../../../model/capped-text.js";
import { RUN_LIMITS } from "../../../model/run/limits.js";
import { alreadyRedacted, type Redacted } from "../../../model/secrets/redacted.js";
import { StreamRedactor } from "../../../model/secrets/stream-redactor.js";
import type { ActiveAttempt } from "../active-run.js";

/** Both streams in the order they came, redacted and journalled as they do. */
export class CommandLog {
  readonly #active: ActiveAttempt;
  readonly #streams: [StreamRedactor, StreamRedactor];
  readonly #shown = new CappedText(RUN_LIMITS.log);
  /** Past the live limit only this is kept, and redacted once. */
  readonly #rest = new CappedText(RUN_LIMITS.log);
  #length = 0;

  constructor(active: ActiveAttempt, folders: readonly string[]) {
    this.#active = active;
    this.#streams = [new StreamRedactor(active.redactor), new StreamRedactor(active.redactor)];
    learnEnvFiles(active.redactor, [...new Set(folders)].flatMap(envFilesIn));
  }

  add(stream: 0 | 1, text: string): void {
    if (this.#length > RUN_LIMITS.liveLog) this.#rest.append(text);
    else this.#show(this.#streams[stream].push(text));
    this.#length += text.length;
  }

  finish(): Redacted {
    // What was held back may be the first half of a secret that the rest completes.
    this.#show(this.#streams[0].push(this.#rest.toString()));
    for (const stream of this.#streams) this.#show(stream.flush());
    return alreadyRedacted(this.#shown.toString());
  }

  #show(text: Redacted): void {
    this.#shown.append(text);
    this.#active.owned.log(this.#active.attempt, text);
  }
}
