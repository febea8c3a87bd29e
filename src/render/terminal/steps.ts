import { countEach } from "../../model/base/collections.js";
import { plural } from "../../model/base/text.js";
import { safe } from "../../model/secrets/redacted.js";
import { resultsOf } from "../../model/session/context.js";
import { parseArguments, taskLine } from "../../model/session/describe-call.js";
import { COMPACTED, clearingText, steerLabel } from "../../model/session/describe-entries.js";
import { diffOf } from "../../model/session/edit-diff.js";
import type { ToolCall, ToolResult, Turn } from "../../model/session/entry.js";
import { abridgeDiff } from "../../model/session/hunks.js";
import { signedLines } from "../text/quantities.js";
import { stepLine } from "../text/step-line.js";
import {
  dim,
  green,
  italic,
  joined,
  type Printable,
  red,
  type Styled,
  styled,
  yellow,
} from "../text/styled.js";
import { fit, hang, wrap } from "./wrap.js";

const LIVE_STEPS = 5;
const LIVE_REASONING_ROWS = 3;

/** The reasoning and tool calls between two things that the agent says: listed while they run, then one line. */
export class StepGroup {
  readonly #steps: { call: ToolCall; result?: ToolResult; output?: string; printed?: true }[] = [];
  #reasoning = "";
  #hasReasoned = false;

  /** The latest lines of a call that is running. */
  showOutput(id: string, text: string): void {
    const step = this.#steps.findLast(({ call }) => call.id === id);
    if (step) step.output = text;
  }

  think(text: string): void {
    this.#hasReasoned = true;
    this.#reasoning = (this.#reasoning + text).slice(-2000);
  }

  add(calls: readonly ToolCall[]): void {
    this.#reasoning = "";
    for (const call of calls) this.#steps.push({ call });
  }

  /** Returns the call that this is the result of. */
  finish(result: ToolResult): ToolCall | undefined {
    const step = this.#steps.findLast(({ call }) => call.id === result.call);
    if (step) Object.assign(step, { result, output: undefined });
    return step?.call;
  }

  /** The call has lines of its own in the scrollback, so it is only counted from here on. */
  markPrinted(printed: ToolCall): void {
    const step = this.#steps.findLast(({ call }) => call === printed);
    if (step) step.printed = true;
  }

  live(width: number): Styled[] {
    const steps = this.#steps.filter(({ printed }) => !printed);
    // The calls of one reply run in order, so the one that is running may be far from the last.
    const running = steps.findIndex(({ result }) => !result);
    const hidden = Math.max(0, Math.min(steps.length - LIVE_STEPS, running < 0 ? Infinity : running));
    const waiting = steps.length - hidden - LIVE_STEPS;
    const reasoning = wrap(this.#reasoning.trim().replace(/\s+/g, " "), width).slice(-LIVE_REASONING_ROWS);
    return [
      ...(hidden > 0 ? [dim(`… ${plural(hidden, "earlier step")}`)] : []),
      ...steps
        .slice(hidden, hidden + LIVE_STEPS)
        .flatMap(({ call, result, output = "" }) => [
          fit(stepLine(call, result), width),
          ...abridgedLines(output, Infinity).map((line) => fit(dim(`  ${line}`), width)),
        ]),
      ...(waiting > 0 ? [dim(`… ${plural(waiting, "more step")}`)] : []),
      ...(this.#reasoning.trim() ? reasoning.map((row) => dim(italic(row))) : []),
    ];
  }

  /** `unfold` is the command that shows them again. */
  folded(unfold: string, width: number): Styled[] {
    if (this.#steps.length === 0) return this.#hasReasoned ? [dim(`▸ Reasoning · ${unfold}`)] : [];
    const counts = countEach(this.#steps.map(({ call }) => call.name));
    const tools = Array.from(counts, ([name, count]) => (count > 1 ? `${name} ×${count}` : name)).join(", ");
    const failed = this.#steps.filter(({ result }) => result?.status !== "ok").length;
    const note = failed > 0 ? ` (${failed} did not succeed)` : "";
    const summary = `▸ Worked through ${plural(this.#steps.length, "step")}${note}: ${tools}`;
    return [dim(styled`${fit(summary, width - unfold.length - 3)} · ${unfold}`)];
  }
}

const SHOWN_LINES = { change: 40, newFile: 10 };
const LONGEST_LINE = 400;

/** What stays under a call's line: what `edit` or `write` did to its file, or what became of `delegate`'s subagents. */
export function stepDetails(
  call: ToolCall,
  result: ToolResult,
  { width = Infinity, see = "/diff" },
): Styled[] | undefined {
  if (result.tasks)
    return result.tasks.map((task) =>
      fit((task.state === "completed" ? dim : yellow)(`  ${taskLine(task)}`), width),
    );
  if (result.status !== "ok") return undefined;
  return changedLines(call, result, see)?.flatMap((line) => {
    const colour = { "+": green, "-": red }[line.charAt(0)] ?? dim;
    const text = line.length > LONGEST_LINE ? `${line.slice(1, LONGEST_LINE)}…` : line.slice(1);
    return hang(`  ${line.charAt(0)} `, wrap(text, width - 4, { exact: true })).map(colour);
  });
}

function changedLines(call: ToolCall, { diff }: ToolResult, see: string): string[] | undefined {
  if (diff !== undefined) return diff ? abridgeDiff(diff, SHOWN_LINES.change, see) : [" No line changed"];
  if (call.name !== "edit" && call.name !== "write") return undefined;
  const { old_string = "", content, new_string = content } = parseArguments(call.input) ?? {};
  if (typeof old_string !== "string" || typeof new_string !== "string") return undefined;
  if (old_string) return abridgeDiff(diffOf(old_string, new_string), SHOWN_LINES.change, see);
  const lines = signedLines("+", new_string);
  const rest = lines.splice(SHOWN_LINES.newFile).length;
  return rest > 0 ? [...lines, ` … ${plural(rest, "more line")}; see ${see}`] : lines;
}

const OUTPUT_LINES = 30;

/** The first and last lines of a text, with a note of how many lie between. */
export function abridgedLines(text: string, most: number): string[] {
  const lines = text.trim() ? text.replace(/^\n+/, "").trimEnd().split("\n") : [];
  const omitted = lines.length - most;
  if (omitted > 1) lines.splice(Math.floor(most / 2), omitted, `… ${omitted} more lines …`);
  return lines;
}

/** What "Worked through N steps" stands for. Pass `running` for a turn that has not ended. */
export function expandedSteps(turn: Turn, running?: { latestOutput?: string }): Styled {
  const indented = (text: string) =>
    abridgedLines(text, OUTPUT_LINES).map((line) => dim(`    ${line.replaceAll("\t", "  ")}`));
  // The output follows whole, so the line need not quote it.
  const done = (call: ToolCall, result?: ToolResult) => [
    stepLine(call, result && { ...result, output: safe`` }),
    ...indented(result?.output ?? ""),
  ];
  const lines = turn.steps.flatMap((step, index): Printable[] => {
    if (step.kind === "note") return [`+ Added to the context (${step.source})`, ...indented(step.text)];
    if (step.kind === "summary") return [`+ ${COMPACTED}`, ...indented(step.text)];
    if (step.kind === "steer") return [`+ Message (${steerLabel(step)})`, ...indented(step.text)];
    if (step.kind === "clearing") return [`+ ${clearingText(step)}`];
    if (step.kind === "result") return [];
    const results = resultsOf(turn, index);
    const unfinished = results.map((result) => running && !turn.steps.includes(result, index));
    return [
      ...abridgedLines(step.reasoning, Infinity).map((line) => dim(italic(line))),
      ...step.calls.flatMap((call, at) =>
        unfinished[at]
          ? [stepLine(call), ...indented((unfinished.indexOf(true) === at && running?.latestOutput) || "")]
          : done(call, results[at]),
      ),
    ];
  });
  const none = running ? "This turn has had no steps yet." : "This turn had no steps besides its answer.";
  return styled`${lines.length > 0 ? joined(lines, "\n") : none}\n`;
}
