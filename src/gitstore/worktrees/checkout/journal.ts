import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { newId } from "../../../model/base/ids.js";
import { nameSome } from "../../../model/base/text.js";
import { git, nulSeparated, tryGit } from "../../git/git.js";
import { commitOf } from "../../git/object-graph.js";
import type { Repository } from "../../git/repository.js";
import { journalFolder } from "../../live/local-state.js";
import type { Project } from "../../record/project.js";
import { ifPresent, readTextIfPresent, writeAtomically } from "../../system/files.js";
import { type Release, tryLock } from "../../system/lock.js";
import { applyEdits, type FileContent, type FileEdit, isSameContent, readContent } from "../file-edit.js";
import { EMPTY_TREE } from "../snapshots/snapshot-store.js";
import type { Checkout, RefMove } from "./checkout-state.js";
import {
  draftIndex,
  type IndexEdit,
  indexLocked,
  lockIndex,
  replaceIndex,
  unlockIndex,
  waitForIndex,
} from "./index-edit.js";

/** What is to change in one checkout, all of it or none. */
export interface CheckoutChange {
  checkout: Checkout;
  /** One whose two sides are the same only insists that the file stays so. */
  files?: readonly FileEdit[];
  index?: readonly IndexEdit[];
  move?: RefMove;
}

export interface Intent<Sequel> {
  changes: readonly CheckoutChange[];
  /** Plain data from which the caller, or the next command, records what was done. */
  sequel?: Sequel;
}

/** Before `begun` nothing has changed, and from `applied` on nothing is rolled back. */
type Stage = "begun" | "applied";

/** A folder that holds an intent, and each file's bytes before and after, until the change is recorded or undone. */
export class Journal<Sequel> {
  readonly id: string;
  readonly #folder: string;
  /** Leaves the journal for the next command. */
  readonly release: Release;

  private constructor(id: string, folder: string, release: Release) {
    this.id = id;
    this.#folder = folder;
    this.release = release;
  }

  /** Undefined while a living process has it. */
  static take<Sequel>(repo: Repository, id = newId()): Journal<Sequel> | undefined {
    const folder = join(journalFolder(repo), id);
    const release = tryLock(`${folder}.lock`);
    return release && new Journal(id, folder, release);
  }

  /** The name under which a file is written beside its place. */
  get draftName(): string {
    return `.skein-${this.id}.tmp`;
  }

  indexDraft(position: number): string {
    return join(this.#folder, `index-${position}`);
  }

  /** The intent and its bytes are on the disk before any of the person's files is touched. */
  write(intent: Intent<Sequel>): void {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    const parts: Uint8Array[] = [];
    let end = 0;
    const text = JSON.stringify(intent, (_key, content?: FileContent) => {
      if (!content?.bytes) return content;
      parts.push(content.bytes);
      end += content.bytes.length;
      return { ...content, bytes: undefined, stored: [end - content.bytes.length, end] };
    });
    writeFileSync(join(this.#folder, "bytes"), Buffer.concat(parts), { flush: true });
    writeAtomically(join(this.#folder, "intent.json"), text, undefined, { flush: true });
  }

  read(): Intent<Sequel> | undefined {
    const text = readTextIfPresent(join(this.#folder, "intent.json"));
    if (!text) return undefined;
    const bytes = readFileSync(join(this.#folder, "bytes"));
    return JSON.parse(text, (_key, value?: { stored?: [number, number] }) =>
      value?.stored ? { ...value, bytes: bytes.subarray(...value.stored) } : value,
    );
  }

  reach(stage: Stage): void {
    writeFileSync(join(this.#folder, stage), "", { flush: true });
  }

  hasReached(stage: Stage): boolean {
    return existsSync(join(this.#folder, stage));
  }

  close(): void {
    // The intent goes first, so that a half-deleted journal is never acted on.
    rmSync(join(this.#folder, "intent.json"), { force: true });
    rmSync(this.#folder, { recursive: true, force: true });
    this.release();
  }
}

/** True if a change that was cut short is whole after all. Otherwise what it wrote is rolled back. */
export async function settleJournal(
  project: Project,
  journal: Journal<unknown>,
  { changes }: Intent<unknown>,
): Promise<boolean> {
  if (journal.hasReached("applied")) return true;
  for (const [position, { checkout }] of changes.entries())
    unlockIndex(checkout, journal.indexDraft(position));
  if (!journal.hasReached("begun")) return false;
  const moved = await Promise.all(changes.map(hasMoved));
  if (moved.includes(true) && !moved.includes(false)) return true;
  for (const [position, change] of changes.entries())
    if (!moved[position] && existsSync(change.checkout.path))
      await rollBack(project, journal, change, position);
  return false;
}

/** The ref moves last, so it speaks for the files. Undefined if there is none to move. */
async function hasMoved({ checkout, move }: CheckoutChange): Promise<boolean | undefined> {
  if (!move || move.from === move.to) return undefined;
  return (await tryGit(checkout.path, ["merge-base", "--is-ancestor", move.to, move.ref])).status === 0;
}

/** Touches a file, or its entry in the index, only if it still holds what skein wrote. */
async function rollBack(
  project: Project,
  journal: Journal<unknown>,
  change: CheckoutChange,
  position: number,
): Promise<void> {
  const { checkout, files = [], index = [] } = change;
  const adopted = await committedSince(change);
  const reverse = <Side>(edits: readonly { path: string; expected: Side; wanted: Side }[]) =>
    edits
      .filter(({ path }) => !adopted.has(path))
      .map(({ path, expected, wanted }) => ({ path, expected: wanted, wanted: expected }));
  for (const folder of new Set(files.map(({ path }) => dirname(path))))
    ifPresent(() => rmSync(join(checkout.path, folder, journal.draftName), { force: true }));
  const due = reverse(files).filter(
    ({ path, wanted }) => !isSameContent(readContent(checkout.path, path), wanted),
  );
  const edited = applyEdits(checkout.path, due, journal.draftName);
  if (edited.length > 0)
    project.warn(
      `${nameSome(edited)} stayed as you saved it, and may hold part of a change that was given up`,
    );
  if (index.length === 0) return;
  await waitForIndex(checkout);
  const draft = await draftIndex(checkout, reverse(index), journal.indexDraft(position));
  if (!lockIndex(checkout, draft)) throw indexLocked(checkout);
  replaceIndex(checkout, draft);
  unlockIndex(checkout, draft.file);
}

/** Once a person has committed a file, what it holds is theirs. */
async function committedSince({ checkout, move }: CheckoutChange): Promise<Set<string>> {
  const head = move && (await commitOf(checkout.path, "HEAD"));
  if (!head || head === move.from) return new Set();
  const diff = ["diff-tree", "-r", "-z", "--name-only", move.from ?? EMPTY_TREE, head];
  return new Set(nulSeparated(await git(checkout.path, diff)));
}
