import { type Entry, type Turn, turnsOf } from "../session/entry.js";
import type { Session } from "../session/session.js";
import { usageError } from "../user-error.js";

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

export const lastCommitOf = (entries: readonly Entry[]) =>
  entries.map((entry) => ("commit" in entry ? entry.commit : undefined)).findLast(Boolean);
