import { oneLine } from "../../model/base/text.js";
import { describeCall } from "../../model/session/describe-call.js";
import { COMPACTED } from "../../model/session/describe-entries.js";
import type { ToolCall, ToolResult } from "../../model/session/entry.js";
import { todoLine, todoProgress, todosIn } from "../../model/session/todos.js";
import { formatDuration } from "./quantities.js";
import { bold, cyan, dim, green, red, type Styled, styled, yellow } from "./styled.js";

/** For a summary that is made while the person watches. */
export const COMPACTED_LINE = dim(`${COMPACTED}; the record keeps every step.`);

const SIGNS = { ok: green("✓"), error: red("✗"), blocked: red("⊘"), skipped: dim("–"), unknown: yellow("?") };

const jobNote = ({ job }: ToolResult) => (job ? ` runs on as background job ${job}` : "");

/** One line for a tool call: running if it has no result yet. */
export function stepLine(call: ToolCall, result?: ToolResult): Styled {
  if (!result) return styled`${cyan("›")} ${describeCall(call)}`;
  const reason =
    result.status === "ok"
      ? jobNote(result)
      : ` ${oneLine(result.output.slice(result.output.trimEnd().lastIndexOf("\n") + 1), 100)}`.trimEnd();
  return styled`${SIGNS[result.status]} ${describeCall(call)}${dim(`${result.ms === undefined ? "" : ` (${formatDuration(result.ms)})`}${reason}`)}`;
}

/** The plan that a call has set. Undefined for any other call. */
export function planLines(call: ToolCall, { status }: ToolResult): Styled[] | undefined {
  const todos = status === "ok" ? todosIn(call) : undefined;
  const looks = { pending: (line: string) => styled`${line}`, in_progress: cyan, completed: dim };
  return (
    todos && [
      styled`${bold("Plan")} ${dim(todoProgress(todos))}`,
      ...todos.map((todo) => looks[todo.status](`  ${todoLine(todo)}`)),
    ]
  );
}
