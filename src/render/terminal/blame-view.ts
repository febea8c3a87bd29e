import { capText } from "../../model/capped-text.js";
import type { BlamedLine } from "../../model/changes/change-status.js";
import { oneLine } from "../../model/one-line.js";
import { bold, cyan, dim, joined, type Styled, styled } from "./styled.js";

const QUOTED = 2000;

function labelOf({ session, turn, commit }: BlamedLine): string {
  if (session) return `${session.slice(0, 6)} ${turn ? `turn ${turn}` : "shell"}`;
  return commit ? commit.slice(0, 8) : "uncommitted";
}

/** Each line with its origin, then what was asked in each turn. One line alone is told in full. */
export function blameView(lines: readonly BlamedLine[]): Styled {
  const width = lines.reduce((widest, line) => Math.max(widest, labelOf(line).length), 0);
  const digits = String(lines.at(-1)?.line).length;
  const listing = lines.map(
    (line) =>
      styled`${(line.session ? cyan : dim)(labelOf(line).padEnd(width))} ${dim(String(line.line).padStart(digits))}  ${line.text}\n`,
  );
  const [only] = lines;
  if (only && lines.length === 1) return joined([...listing, "\n", story(only)]);
  const turns = new Map(lines.flatMap((line) => (line.entry ? [[line.entry, line] as const] : [])));
  const asked = [...turns.values()].map(
    (line) => styled`${cyan(labelOf(line).padEnd(width))} ${oneLine(line.asked ?? "", 100)}\n`,
  );
  return joined([...listing, asked.length > 0 ? "\n" : "", ...asked]);
}

function story({
  session,
  title,
  turn,
  agent,
  model,
  at,
  asked = "",
  answer,
  commit,
  author,
}: BlamedLine): Styled {
  if (!session)
    return styled`No recorded turn wrote this line.${commit ? ` ${author} committed it in ${commit.slice(0, 10)}.` : ""}\n`;
  const quote = (heading: string, text: string) =>
    styled`\n${bold(heading)}\n${capText(text.trim(), QUOTED).replace(/^/gm, "  ")}\n`;
  const who = turn ? `Turn ${turn} of "${title}", by ${agent} (${model})` : `A shell run in "${title}"`;
  return joined([
    `${who}, ${at?.slice(0, 10)}\n`,
    quote("Asked", asked),
    answer ? quote("Answered", answer) : "",
    dim(`\nskein session show ${session}${turn ? ` --turn ${turn}` : ""}\n`),
  ]);
}
