import { structuredPatch } from "diff";
import { parseArguments } from "../../model/session/describe-call.js";
import type { ToolCall } from "../../model/session/entry.js";
import { signedLines } from "../signed-lines.js";
import { dim, green, red, type Styled, styled } from "./styled.js";
import { hang, wrap } from "./wrap.js";

const SHOWN_LINES = { edit: 40, write: 10 };
const LONGEST_LINE = 400;
/** Past this many changed lines the search for a minimal diff is given up. */
const MOST_EDITS = 1000;

const ended = (text: string) => (text && !text.endsWith("\n") ? `${text}\n` : text);

function diffLines(before: string, after: string): string[] {
  const options = { context: 2, maxEditLength: MOST_EDITS };
  const patch = structuredPatch("", "", ended(before), ended(after), "", "", options);
  if (!patch) return [...signedLines("-", before), ...signedLines("+", after)];
  return patch.hunks.flatMap(({ lines }, index) => (index > 0 ? [" ⋮", ...lines] : lines));
}

/** What a call of `edit` or `write` put in its file. Undefined for any other call. */
export function editDiff(call: ToolCall, width: number): Styled[] | undefined {
  if (call.name !== "edit" && call.name !== "write") return undefined;
  const { old_string = "", content, new_string = content } = parseArguments(call.input) ?? {};
  if (typeof old_string !== "string" || typeof new_string !== "string") return undefined;
  const lines = old_string ? diffLines(old_string, new_string) : signedLines("+", new_string);
  const most = SHOWN_LINES[call.name];
  const rows = lines.slice(0, most).flatMap((line) => {
    const colour = { "+": green, "-": red }[line.charAt(0)] ?? dim;
    const text = line.length > LONGEST_LINE ? `${line.slice(1, LONGEST_LINE)}…` : line.slice(1);
    return hang(`  ${line.charAt(0)} `, wrap(text, width - 4, { exact: true })).map(colour);
  });
  return lines.length > most
    ? [...rows, styled`  ${dim(`… ${lines.length - most} more lines; see /diff`)}`]
    : rows;
}
