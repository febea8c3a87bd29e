import { cyan, dim, type Styled } from "../../render/terminal/styled.js";
import { definitionRows } from "../../render/terminal/wrap.js";

const KEYS = {
  Enter: "Send; during a turn, queue",
  "Ctrl-J": "New line (also Alt-Enter, or \\ then Enter)",
  Esc: "Stop the turn or command; close a menu",
  "Ctrl-C": "Stop, or clear the message; twice to leave",
  Tab: "Complete a /command or @file",
  "Up, Down": "Earlier messages; take back a queued one",
  "Ctrl-R": "Search earlier messages",
  "Shift-Tab": "Change the reasoning level",
  "Ctrl-O": "Unfold the last turn's steps",
  "Ctrl-G": "Write the message in $EDITOR",
  "Ctrl-_": "Undo; Ctrl-A, E, K, U, W and Y edit as in a shell",
  "Ctrl-D": "Leave",
};

export function keyHelp(width: number): Styled[] {
  const rows = definitionRows(
    Object.entries(KEYS).map(([key, meaning]) => [cyan(key), meaning]),
    width,
  );
  return [...rows, dim("/help lists the commands.")];
}
