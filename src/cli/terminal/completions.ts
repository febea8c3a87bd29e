import type { Snapshot } from "fuzzysort";
import fuzzysort from "fuzzysort";
import { oneLine } from "../../model/base/text.js";
import { formatMention, MENTION_START } from "../../model/session/message.js";
import type { SlashChoice, SlashCommand } from "../../runner/chat/slash-command.js";

export interface MenuItem {
  label: string;
  state?: string;
  note?: string;
  /** What takes the place of the text from `from` to `to`. */
  text: string;
}

export interface Menu {
  kind: "command" | "argument" | "file" | "history";
  from: number;
  to: number;
  items: MenuItem[];
}

export interface CompletionSources {
  commands(): Promise<SlashCommand[]>;
  choices(command: SlashCommand): Promise<readonly SlashChoice[]>;
  files(): Promise<string[]>;
  /** Something that an earlier menu lacked has arrived. */
  onLoaded(): void;
}

interface FileIndex {
  paths: string[];
  index: Snapshot;
  latest?: { typed: string; items: MenuItem[] };
}

const OPEN_MENTION = new RegExp(`^.*${MENTION_START}(\\S*)$`, "s");
const MOST_ITEMS = 100;
/** Letters scattered thinly over a long path are no match. */
const WEAKEST_MATCH = 0.2;

/** What the word at the cursor could become. Sources load on first use, and typing never waits for them. */
export class Completions {
  readonly #sources: CompletionSources;
  #loaded = new Map<string, unknown>();

  constructor(sources: CompletionSources) {
    this.#sources = sources;
  }

  /** Call when files, agents or sessions may have changed. */
  forget(): void {
    this.#loaded = new Map();
  }

  menuFor(text: string, cursor: number): Menu | undefined {
    const before = text.slice(0, cursor);
    // Sessions start and end meanwhile, so each use of a command lists its choices afresh.
    if (!text.startsWith("/"))
      for (const key of this.#loaded.keys()) if (key.startsWith("/")) this.#loaded.delete(key);
    const to = cursor + (/^\S*/.exec(text.slice(cursor))?.[0].length ?? 0);
    const [, name, argument] = /^\/([^\s/]*)(?: +(\S*))?$/.exec(before) ?? [];
    const mention = text.startsWith("!") ? undefined : OPEN_MENTION.exec(before.slice(-500))?.[1];
    const menu = (kind: Menu["kind"], typed: string, items: MenuItem[]) =>
      items.length > 0 ? { kind, from: cursor - typed.length, to, items } : undefined;
    if (mention !== undefined) return menu("file", `@${mention}`, this.#files(mention));
    if (name === undefined) return undefined;
    return argument === undefined
      ? menu("command", before, this.#commandsLike(name))
      : menu("argument", argument, this.#arguments(name, argument));
  }

  command(name: string): SlashCommand | undefined {
    return this.#commands().find((command) => command.name === name);
  }

  #commands(): SlashCommand[] {
    return this.#load("commands", this.#sources.commands) ?? [];
  }

  #commandsLike(typed: string): MenuItem[] {
    const commands = this.#commands();
    const ranked = [
      ...commands.filter(({ name }) => name === typed),
      ...commands.filter(({ name, minor }) => name.startsWith(typed) && !minor),
      ...(typed
        ? fuzzysort.go(typed, commands, { key: "name", limit: MOST_ITEMS }).map(({ obj }) => obj)
        : []),
    ];
    return [...new Set(ranked)].map(({ name, usage, summary }) => ({
      label: usage ? `/${name} ${usage}` : `/${name}`,
      note: summary,
      text: `/${name} `,
    }));
  }

  #arguments(name: string, typed: string): MenuItem[] {
    const command = this.command(name);
    const choices = command && this.#load(`/${name}`, () => this.#sources.choices(command));
    const items = (choices ?? []).map((choice) => {
      const { value, note = "", state } = typeof choice === "string" ? { value: choice } : choice;
      return { label: value, state, note, text: `${value} ` };
    });
    if (!typed) return items.slice(0, MOST_ITEMS);
    const found = fuzzysort
      .go(typed, items, { keys: ["label", "note"], limit: MOST_ITEMS })
      .map(({ obj }) => obj);
    return [
      ...new Set([
        ...items
          .filter(({ label }) => label.startsWith(typed))
          .sort((a, b) => a.label.length - b.label.length),
        ...found,
      ]),
    ];
  }

  #files(typed: string): MenuItem[] {
    const files = this.#load("files", async (): Promise<FileIndex> => {
      const paths = await this.#sources.files();
      return { paths, index: fuzzysort.snapshot(paths) };
    });
    if (!files) return [];
    // The menu is asked for with every frame, and a large repository takes a while to search.
    if (files.latest?.typed !== typed) files.latest = { typed, items: pathsLike(typed, files) };
    return files.latest.items;
  }

  #load<T>(key: string, load: () => Promise<T>): T | undefined {
    const loaded = this.#loaded;
    if (!loaded.has(key)) {
      loaded.set(key, undefined);
      // A source that fails leaves no menu; using what was typed then gives the error.
      load().then(
        (value) => {
          loaded.set(key, value);
          this.#sources.onLoaded();
        },
        () => {},
      );
    }
    return loaded.get(key) as T | undefined;
  }
}

function pathsLike(typed: string, files: FileIndex): MenuItem[] {
  const options = { limit: MOST_ITEMS, threshold: WEAKEST_MATCH };
  const paths = typed
    ? fuzzysort.go(typed, files.index, options).map(({ target }) => target)
    : files.paths.slice(0, MOST_ITEMS);
  // A folder is completed without a space, so that the menu goes on inside it.
  return paths.map((path) => ({
    label: path,
    text: `${formatMention(path)}${path.endsWith("/") ? "" : " "}`,
  }));
}

/** Earlier messages that hold every word typed, the latest first. */
export function historyMenu(messages: readonly string[], typed: string): Menu {
  const words = typed.toLowerCase().split(/\s+/);
  const found = messages.filter((message) => words.every((word) => message.toLowerCase().includes(word)));
  const items = found.slice(-MOST_ITEMS).map((text) => ({ label: oneLine(text, 200), text }));
  return { kind: "history", from: 0, to: typed.length, items: items.reverse() };
}
