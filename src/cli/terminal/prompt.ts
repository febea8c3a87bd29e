import { holdsMarker } from "../../model/secrets/redacted.js";
import type { Entry } from "../../model/session/entry.js";
import { type Completions, historyMenu, type Menu } from "./completions.js";
import { Composer } from "./composer.js";

/** Commands that are mostly typed to choose from a list, which Enter alone therefore opens. */
const PICKERS = /^\/(agent|model|mode|reasoning|resume|rewind|in)$/;
/** Anywhere else, Tab is text, as it is in a line that was pasted unmarked. */
const COMPLETABLE = /^[/!]|@|^$/;

/** The composer with its history and menu: all that keys do short of sending. */
export class Prompt {
  readonly composer = new Composer();
  readonly history = new History();
  readonly #completions: Pick<Completions, "menuFor">;
  #state: "completing" | "dismissed" | "searching" = "completing";
  /** Undefined until the person moves in the menu. */
  #chosen: number | undefined;

  constructor(completions: Pick<Completions, "menuFor">) {
    this.#completions = completions;
  }

  get menu(): (Menu & { selected: number }) | undefined {
    const { text, cursor } = this.composer;
    if (this.#state === "dismissed") return undefined;
    const menu =
      this.#state === "searching"
        ? historyMenu(this.history.messages, text)
        : this.#completions.menuFor(text, cursor);
    return menu && { ...menu, selected: Math.min(this.#chosen ?? 0, menu.items.length - 1) };
  }

  /** Changes the text, which starts the menu afresh. */
  edit(change: (composer: Composer) => void): void {
    const { text } = this.composer;
    change(this.composer);
    if (this.composer.text === text) return;
    if (this.#state === "dismissed") this.#state = "completing";
    this.#chosen = undefined;
  }

  /** Puts a whole message in the composer, with no menu over it. */
  show(message: string): void {
    this.composer.set(message);
    this.#state = "dismissed";
    this.#chosen = undefined;
  }

  /** Closes the menu; false if there is none. */
  dismiss(): boolean {
    const open = this.menu !== undefined;
    // Left standing, the command would take the next message for its argument.
    if (open && PICKERS.test(this.composer.text.replace(/ $/, ""))) this.composer.set("");
    if (open) this.#state = "dismissed";
    return open;
  }

  /** Returns the message when the key sends it. `width` is the composer's. */
  press(key: string, width: number): string | undefined {
    const { composer, menu } = this;
    const by = ({ up: -1, "ctrl+p": -1, down: 1, "ctrl+n": 1 } as const)[key];
    if (key === "enter") return this.#enter();
    if (key === "ctrl+r" && this.#state !== "searching") {
      this.#state = "searching";
      this.#chosen = undefined;
    } else if (menu && (by || key === "ctrl+r"))
      this.#chosen = (menu.selected + (by ?? 1) + menu.items.length) % (menu.items.length || 1);
    else if (by) {
      const recalled = composer.moveRow(by, width) ? undefined : this.history.step(by, composer.message);
      if (recalled !== undefined) this.show(recalled);
    } else if (key === "tab" && menu) this.#accept(menu);
    else if (key === "tab" && COMPLETABLE.test(composer.text)) this.#state = "completing";
    else if (key === "tab") this.edit(() => composer.insert("\t"));
    else if (key === "newline" || key === "alt+enter") this.edit(() => composer.insert("\n"));
    else this.edit(() => composer.press(key));
    return undefined;
  }

  #enter(): string | undefined {
    const { composer, menu } = this;
    const { text, cursor } = composer;
    const picked = this.#chosen !== undefined;
    const typedInFull = menu?.items.some((item) => item.text.trim() === text.slice(menu.from, menu.to));
    // A model or workflow need not be on the list, so Enter leaves alone one that only resembles an item.
    const unlisted =
      menu?.kind === "argument" &&
      /^\/(model|run|rewind) /.test(text) &&
      !menu.items[0]?.text.startsWith(text.slice(menu.from, menu.to));
    if (menu && (menu.kind === "history" || picked || !(typedInFull || unlisted))) {
      this.#accept(menu);
      // Enter sends what it completed only when the person chose it, or was choosing from a whole list.
      const chose =
        menu.kind === "argument" &&
        (picked || menu.from === menu.to) &&
        PICKERS.test(text.split(" ")[0] ?? "");
      return chose ? composer.message : undefined;
    }
    if (PICKERS.test(text)) this.edit(() => composer.replace(text.length, text.length, " "));
    else if (text[cursor - 1] === "\\") this.edit(() => composer.replace(cursor - 1, cursor, "\n"));
    else if (text.replace(/^\s*!{1,2}/, "").trim()) return composer.message;
    return undefined;
  }

  #accept({ kind, from, to, items, selected }: Menu & { selected: number }): void {
    const item = items[selected];
    if (kind === "history") this.show(item?.text ?? this.composer.message);
    else if (item) this.edit((composer) => composer.replace(from, to, item.text));
    this.#chosen = undefined;
  }
}

/** Earlier messages, oldest first. They come from the record, so there is no second copy to leak or purge. */
class History {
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
  const steps = entry.kind === "turn" ? entry.steps : [];
  const messages = [entry.user, ...steps.flatMap((step) => (step.kind === "steer" ? step.text : []))];
  return messages.map((message) => message.replace(/^\s*(?=[!/])/, "\\"));
}
