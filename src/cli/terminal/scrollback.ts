import { plural } from "../../model/base/text.js";
import { numberTurns } from "../../model/session/describe-entries.js";
import { type Entry, repliesOf, turnsOf } from "../../model/session/entry.js";
import type { EntryEvent, LiveEntry } from "../../model/session/live-entry.js";
import { type Meter, meterAfter } from "../../model/session/spending.js";
import { EntryView, entryLines } from "../../render/terminal/entry-view.js";
import { loadGrammarsFor } from "../../render/terminal/markdown.js";
import { wrap } from "../../render/terminal/wrap.js";
import { dim, type Printable, type Styled } from "../../render/text/styled.js";
import type { Terminal } from "./terminal.js";

/** Opening a session costs the same however long it is. */
const REPLAYED = { entries: 20, lines: 1000 };

/** What the scrollback holds of one session, and the entry that is being added to it. */
export class Scrollback {
  readonly #terminal: Pick<Terminal, "print" | "redraw" | "width">;
  #entries: readonly Entry[] = [];
  readonly #shown = new Set<string>();
  #live: { entry: LiveEntry; view: EntryView } | undefined;
  #latestText = "";
  #meter: Meter | undefined;
  #meterWith: ReturnType<typeof meterAfter> | undefined;
  /** What has been printed since the record was last read, to print again on coming back. */
  #recent: Printable[] = [];
  /** The person is looking at another session. */
  hidden = false;

  constructor(terminal: Pick<Terminal, "print" | "redraw" | "width">) {
    this.#terminal = terminal;
  }

  get entries(): readonly Entry[] {
    return this.#entries;
  }

  get isLive(): boolean {
    return this.#live !== undefined;
  }

  get meter(): Meter {
    this.#meterWith ??= meterAfter(this.#entries);
    this.#meter ??= this.#meterWith(this.#live?.entry);
    return this.#meter;
  }

  /** Prints after all that the running entry has settled, so that the order holds. */
  print(lines: readonly Printable[]): void {
    const all = [...(this.#live?.view.take() ?? []), ...lines];
    for (const line of all) this.#recent.push(line);
    if (this.#recent.length > 2 * REPLAYED.lines) this.#recent = this.#recent.slice(-REPLAYED.lines);
    if (!this.hidden) this.#terminal.print(all);
  }

  /** Prints the session again under `title`, up to where its running work has got. */
  reveal(title: readonly Printable[]): void {
    this.hidden = false;
    this.#terminal.print([...title, ...this.#replay(this.#entries, this.#entries), ...this.#recent]);
  }

  /** Settles what it can of the running entry, and returns the rest. */
  tail(): Styled[] {
    this.print([]);
    return this.#live?.view.tail() ?? [];
  }

  /** Takes in the session as the record has it, and prints the entries not shown yet that are `wanted`. */
  async catchUp(entries: readonly Entry[], wanted: (entry: Entry) => boolean = () => true): Promise<void> {
    const unseen = entries.filter((entry) => !this.#shown.has(entry.id) && wanted(entry));
    for (const { text } of turnsOf(unseen.slice(-REPLAYED.entries)).flatMap(repliesOf))
      await loadGrammarsFor(text);
    this.print(this.#replay(entries, unseen));
    this.#recent = [];
    for (const { id } of entries) this.#shown.add(id);
    this.#hold(entries);
  }

  #replay(entries: readonly Entry[], wanted: readonly Entry[]): Printable[] {
    const { width } = this.#terminal;
    const numbers = numberTurns(entries);
    const unseen = [...wanted];
    let lines: Styled[] = [];
    for (let count = 0; count < REPLAYED.entries && lines.length < REPLAYED.lines; count++) {
      const entry = unseen.pop();
      if (entry) lines = [...entryLines(entry, numbers, width), ...lines];
    }
    const skipped = turnsOf(unseen).length;
    if (skipped === 0) return lines;
    return ["", ...wrap(dim(`… ${plural(skipped, "earlier turn")}; see /turns and /show`), width), ...lines];
  }

  #hold(entries: readonly Entry[]): void {
    this.#entries = entries;
    this.#meterWith = undefined;
    this.#meter = undefined;
  }

  /** Counts as printed all that the other has. */
  skip(other: Scrollback): void {
    for (const id of other.#shown) this.#shown.add(id);
  }

  forget(): void {
    this.#shown.clear();
    this.#hold([]);
  }

  apply(event: EntryEvent, entry: LiveEntry): void {
    if (event.kind === "begin") {
      this.end();
      this.#recent = [];
      this.#shown.add(entry.id);
      const view = new EntryView(entry, turnsOf(this.#entries).length + 1, () => this.#terminal.width);
      this.#live = { entry, view };
    } else this.#live?.view.apply(event);
    if (event.kind === "text") {
      // A fence's name may be split between two pieces.
      this.#latestText = this.#latestText.slice(-30) + event.text;
      void loadGrammarsFor(this.#latestText);
    }
    if (event.kind === "begin" || event.kind === "step") this.#meter = undefined;
    if (!this.hidden) this.#terminal.redraw();
  }

  /** Stops showing the running entry, which has not ended. */
  drop(): void {
    if (this.#live) this.#shown.delete(this.#live.entry.id);
    this.#live = undefined;
  }

  end(): void {
    if (!this.#live) return;
    this.#live.view.end(this.#live.entry);
    this.print([]);
    this.#hold([...this.#entries, this.#live.entry]);
    this.#live = undefined;
    this.#recent = [];
  }
}
