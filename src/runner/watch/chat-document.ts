import { existsSync } from "node:fs";
import { join } from "node:path";
import { deskGuard } from "../../gitstore/config/desk-folder.js";
import {
  chatFilesFolder,
  chatNames,
  keepOverwritten,
  livingWatcher,
  readChatState,
  writeChatState,
} from "../../gitstore/desk/chat-store.js";
import {
  deskText,
  hasUnsavedEdits,
  readDeskFile,
  replaceSharedFile,
} from "../../gitstore/desk/desk-files.js";
import { layOutDesk } from "../../gitstore/desk/reconcile-desk.js";
import type { Repository } from "../../gitstore/git/repository.js";
import { keepMessage } from "../../gitstore/live/local-state.js";
import type { Project } from "../../gitstore/record/project.js";
import { readSession } from "../../gitstore/sessions/read-session.js";
import { writeAtomically } from "../../gitstore/system/files.js";
import { type ChatFileSettings, formatChatHead } from "../../model/session/chat-settings.js";
import { newChatState } from "../../model/session/chat-state.js";
import { type ChatText, fileProblemOf, joinChatText, splitChatText } from "../../model/session/chat-text.js";
import type { ChatFileNotice } from "../../render/markdown/chat-file.js";

const CHAT_BYTES = 50_000_000;

/** A chat file's bytes, which an editor and skein both write. skein only ever replaces what it has read. */
export class ChatDocument {
  readonly #repo: Repository;
  readonly #name: string;
  readonly #onLateSave: (keptAt?: string) => void;
  /** The file as last taken in or written. */
  #known: { bytes: Buffer; text: ChatText } | undefined;
  #written: ChatText | undefined;
  #saves = 0;

  /** `onLateSave` follows a save that crossed a rewrite: it is back in the file or, if that changed too, at `keptAt`. */
  constructor(repo: Repository, name: string, onLateSave: (keptAt?: string) => void) {
    this.#repo = repo;
    this.#name = name;
    this.#onLateSave = onLateSave;
  }

  get #path(): string {
    return join(chatFilesFolder(this.#repo), this.#name);
  }

  /** Undefined if the file is missing. */
  read(): Buffer | undefined {
    return readDeskFile(this.#repo, `chat/${this.#name}`, CHAT_BYTES);
  }

  isKnown(bytes: Buffer): boolean {
    return this.#known?.bytes.equals(bytes) ?? false;
  }

  parse(bytes: Buffer, token: string | undefined): ChatText {
    return splitChatText(deskText(`chat/${this.#name}`, bytes), token);
  }

  /** Says that nothing in these bytes would be lost by replacing them. */
  takeIn(bytes: Buffer, text: ChatText): void {
    this.#known = { bytes, text };
    this.#saves++;
  }

  /** Whether rewriting it now would get in the way of a person's next save, and it already has this token. */
  isBeingEdited(token: string): boolean {
    return this.#known?.text.token === token && hasUnsavedEdits(chatFilesFolder(this.#repo), this.#name);
  }

  /** Keeps the editor's line ends and byte order mark. False if there is a save to take in first. */
  write(text: ChatText): boolean {
    if (!this.#known) return false;
    const { bytes: before, text: current } = this.#known;
    const newView = text.view !== this.#written?.view && this.#written !== undefined;
    const sameView = text.view === current.view || (!newView && sameWords(text.view, current.view));
    if (
      sameView &&
      text.token === current.token &&
      text.draft === current.draft &&
      text.head === current.head
    ) {
      this.#written = text;
      return true;
    }
    if (
      current.view &&
      current !== this.#written &&
      !sameWords(current.view, this.#written?.view ?? text.view)
    )
      keepOverwritten(this.#repo, this.#name, current.view);

    const mark = before[0] === 0xef && before[1] === 0xbb ? "\ufeff" : "";
    const plain = joinChatText(text);
    const bytes = Buffer.from(
      mark + (before[before.indexOf(10) - 1] === 13 ? plain.replaceAll("\n", "\r\n") : plain),
    );
    const saves = this.#saves;
    if (!replaceSharedFile(this.#path, before, bytes, (late) => this.#rescue(late, saves))) return false;
    this.#known = { bytes, text };
    this.#written = text;
    return true;
  }

  #rescue(late: Buffer, saves: number): void {
    const untouched = saves === this.#saves && this.#known;
    if (untouched && replaceSharedFile(this.#path, untouched.bytes, late, (later) => this.#rescue(later, -1)))
      this.#onLateSave();
    else this.#onLateSave(keepMessage(splitChatText(late.toString()).draft, {}).path);
  }
}

/** An editor that trims spaces on saving must not be answered with a rewrite each time. */
function sameWords(a: string, b: string): boolean {
  return a === b || a.replace(/\s+/g, "") === b.replace(/\s+/g, "");
}

export function errorNotice(error: unknown): string {
  const { message, hint } = fileProblemOf(error);
  return hint ? `error: ${message}\nhint: ${hint}` : `error: ${message}`;
}

const KEPT = 5;

/** What a chat file shows beside its transcript, until the next message. */
export class Notices {
  all: readonly ChatFileNotice[] = [];
  readonly #onChange: () => void;

  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  add(notice: ChatFileNotice): void {
    const kept = this.all.filter(({ running }) => !running).slice(1 - KEPT);
    this.#show([...this.all.filter((item) => item.running || kept.includes(item)), notice]);
  }

  withdraw(notice: ChatFileNotice): void {
    this.#show(this.all.filter((item) => item !== notice));
  }

  clearFinished(): void {
    this.#show(this.all.filter(({ running }) => running));
  }

  #show(notices: readonly ChatFileNotice[]): void {
    this.all = notices;
    this.#onChange();
  }
}

/** The path of a session's chat file, which is made if it has none; or of a chat file for a new session. */
export async function openChatFile(
  project: Project,
  target: ChatFileSettings["session"] = {},
): Promise<string> {
  const { repo } = project;
  const session = typeof target === "string" ? await readSession(project, target) : undefined;
  const id = session?.header.id;
  await layOutDesk(project);
  const { chatHistory, chatView } = await import("../../render/markdown/chat-file.js");
  const view = chatView({ transcript: session && chatHistory(session) });
  const names = chatNames(repo);
  const pathOf = (name: string) => join(chatFilesFolder(repo), name);
  const open =
    id &&
    names.find((name) => readChatState(repo, name)?.settings?.session === id && existsSync(pathOf(name)));
  const name = open || freeName(session?.header.title ?? "", names);
  await deskGuard(repo)(`chat/${name}`);
  if (!open) {
    const state = newChatState(formatChatHead({ session: id ?? target }));
    writeChatState(repo, name, { ...state, settings: id ? { session: id } : undefined });
    writeAtomically(pathOf(name), joinChatText({ ...state, view, draft: "" }));
  } else if (!livingWatcher(repo)) {
    const document = new ChatDocument(repo, name, () => {});
    const [bytes = Buffer.alloc(0), token] = [document.read(), readChatState(repo, name)?.token];
    const text = document.parse(bytes, token);
    document.takeIn(bytes, text);
    if (text.token === token) document.write({ ...text, view });
  }
  return pathOf(name);
}

function freeName(title: string, names: readonly string[]): string {
  const words = title
    .toLowerCase()
    .normalize()
    .match(/[\p{L}\p{M}\d]+/gu) ?? ["chat"];
  const stem = [...words.slice(0, 6).join("-")].slice(0, 48).join("");
  const taken = new Set(names.map((name) => name.toLowerCase().normalize()));
  for (let number = 1; ; number++) {
    const name = `${stem}${number > 1 ? `-${number}` : ""}.md`;
    if (!taken.has(name)) return name;
  }
}
