import { contextOf } from "../../model/session/context.js";
import type { ActiveTurn } from "./active-turn.js";

/** Tells the model something, in the middle of a turn. */
export function addNote(turn: ActiveTurn, source: string, text: string): void {
  turn.emit({ kind: "step", step: { kind: "note", source, text: turn.redactor.redact(text) } });
}

/** The same, unless the context holds that text already. */
export function addNoteOnce(turn: ActiveTurn, source: string, text: string): void {
  const redacted = turn.redactor.redact(text);
  const context = contextOf([...turn.session.entries, turn.entry]);
  if (!context.some((message) => message.role === "user" && message.text === redacted))
    addNote(turn, source, text);
}
