import { usageError } from "../base/errors.js";
import { dropUsage, type Entry, effectiveEntries, type Turn, turnsOf } from "../session/entry.js";
import type { Session } from "../session/session.js";

/** Turn `number` of a session, counting from 1. */
export function turnAt({ header, entries }: Pick<Session, "header" | "entries">, number: number): Turn {
  const turns = turnsOf(entries);
  const turn = turns[number - 1];
  if (turn) return turn;
  throw usageError(
    "unknown-turn",
    `session ${header.id} has no turn ${number}; its last is ${turns.length}`,
    `see \`skein session show ${header.id}\``,
  );
}

/** How many entries the session had when that turn ended. Turn 0 is its beginning. */
export function lengthAtTurn(session: Pick<Session, "header" | "entries">, number: number): number {
  return number === 0 ? 0 : session.entries.indexOf(turnAt(session, number)) + 1;
}

export const snapshotsOf = (entry: Entry) => ("snapshots" in entry ? entry.snapshots : undefined);

/** The files that another tool changed. Its turns have a patch, but no snapshots to commit or go back from. */
export const importedFiles = (entries: readonly Entry[]) => [
  ...new Set(turnsOf(entries).flatMap(({ imported, files = [] }) => (imported ? files : []))),
];

export const lastCommitOf = (entries: readonly Entry[]) =>
  entries.map((entry) => ("commit" in entry ? entry.commit : undefined)).findLast(Boolean);

/**
 * The copy of a conversation that a fork starts with. Ids stay, since compactions refer to them.
 * Private runs are left behind, and so is usage, which the parent has already paid for.
 */
export function carryEntries(entries: readonly Entry[]): Entry[] {
  const kept = structuredClone(
    effectiveEntries(entries).filter((entry) => !(entry.kind === "shell" && entry.private)),
  );
  kept.forEach((entry, index) => {
    entry.parent = kept[index - 1]?.id ?? null;
    if ("receipt" in entry) delete entry.receipt;
    dropUsage(entry);
    for (const step of entry.kind === "turn" ? entry.steps : []) if ("sessions" in step) delete step.sessions;
  });
  return kept;
}
