import MarkdownIt from "markdown-it";
import { asTerminalShows } from "../base/terminal-text.js";
import { parseArguments } from "./describe-call.js";
import { type Entry, type Step, type ToolResult, turnsOf } from "./entry.js";
import type { Passage } from "./search.js";

/** The text of each entry as people see it, since that is what they copy and remember. */
export function passagesOf(entries: readonly Entry[]): Passage[] {
  let turn = 0;
  return entries.flatMap((entry) => {
    if (entry.kind === "turn") turn++;
    const text = textsOf(entry).filter(Boolean).join("\n").normalize();
    if (!text) return [];
    return entry.kind === "turn" ? { turn, text } : { turn, entry: `${entry.kind}-${entry.id}`, text };
  });
}

function textsOf(entry: Entry): (string | undefined)[] {
  if (entry.kind === "turn")
    return [prose(entry.user), ...entry.steps.flatMap(stepTexts), entry.error, unsigned(entry.patch)];
  if (entry.kind === "shell")
    return [entry.command, asTerminalShows(entry.output ?? ""), unsigned(entry.patch)];
  return ["user" in entry ? prose(entry.user) : undefined, "text" in entry ? prose(entry.text) : undefined];
}

function stepTexts(step: Step): string[] {
  if (step.kind === "result") return [shownOutput(step)];
  if (step.kind === "clearing") return [];
  if (step.kind === "note") return [step.text];
  if (step.kind !== "reply") return [prose(step.text)];
  // Arguments are searched as they read, not as JSON escapes them.
  const values = step.calls.flatMap(({ input }) => Object.values(parseArguments(input) ?? { input }));
  return [
    prose(step.reasoning),
    prose(step.text),
    ...values.map((value) => (typeof value === "string" ? value : JSON.stringify(value))),
  ];
}

/** A file that was read is shown as it is, and a command's output as a terminal would leave it. */
export const shownOutput = ({ name, output }: ToolResult) =>
  /^read$/i.test(name) ? output : asTerminalShows(output);

const LONG_OUTPUT = 1000;

/** Where a result's output stands: the index of its passage, and its start and end there. */
export type OutputPlace = [passage: number, from: number, to: number];

/** The long results that a passage holds unchanged, in order, so that a page can leave them out. */
export function longResults(entries: readonly Entry[]): { turn: number; result: ToolResult }[] {
  return turnsOf(entries).flatMap(({ steps }, index) =>
    steps.flatMap((result) => {
      if (result.kind !== "result" || result.output.length < LONG_OUTPUT) return [];
      const shown = shownOutput(result);
      return shown.length >= LONG_OUTPUT && shown === shown.normalize() ? { turn: index + 1, result } : [];
    }),
  );
}

/** One for each of `longResults`. */
export function outputPlaces(entries: readonly Entry[], passages: readonly Passage[]): OutputPlace[] {
  const ofTurn = new Map(passages.flatMap(({ turn, entry }, index) => (entry ? [] : [[turn, index]])));
  let last: OutputPlace = [0, 0, 0];
  return longResults(entries).map(({ turn, result }) => {
    const [passage, shown] = [ofTurn.get(turn) ?? 0, shownOutput(result)];
    const from = passages[passage]?.text.indexOf(shown, passage === last[0] ? last[2] : 0) ?? 0;
    last = [passage, from, from + shown.length];
    return last;
  });
}

/** A page sets a diff's signs apart from its lines. */
const unsigned = (patch: string | undefined) => patch?.replace(/^[-+ ]/gm, "");

const parser = new MarkdownIt();

/** Markdown without its marks, and then what rendering hides: addresses, and names such as `__init__.py`. */
function prose(markdown: string): string {
  if (!/[*_`~[<>&#|\\]|^\s*(?:[-+]|\d+[.)])\s/m.test(markdown)) return markdown;
  const shown = parser
    .parse(markdown, {})
    .filter(({ content }) => content)
    .map(
      ({ children, content }) =>
        children?.map((token) => (token.type.endsWith("break") ? "\n" : token.content)).join("") ?? content,
    )
    .join("\n");
  const words = new Set(shown.split(/\s+/));
  const hidden = markdown.split(/\s+/).filter((word) => /__|\\|\]\(|:\/\//.test(word) && !words.has(word));
  return [shown, ...hidden].join("\n");
}
