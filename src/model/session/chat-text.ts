import { messageOf, UserError } from "../base/errors.js";

/** A chat file, from top to bottom. */
export interface ChatText {
  /** The front matter with its fences, or nothing. */
  head: string;
  view: string;
  /** The composer line's token; empty when there is no such line, and all but the head is the draft. */
  token: string;
  draft: string;
}

const HEAD = /^\s*---[ \t]*\n(?:[\s\S]*?\n)?---[ \t]*(?:\n|$)/;
const COMPOSER = /^[ \t]*<!-- skein:compose ([k-z]{12})\b[^\n]*?-->[ \t]*\n?/gm;
const SEND_LINE = /^[^\S\n]*\/send[^\S\n]*$/gim;

export function joinChatText({ head, view, token, draft }: ChatText): string {
  const composer = `<!-- skein:compose ${token} · Write below. End with a line of /send, then save. -->`;
  return `${head}${view}${composer}\n${draft}`;
}

/** A view never holds a composer line, but a draft may, so the first counts unless another has the `current` token. */
export function splitChatText(text: string, current?: string): ChatText {
  const head = HEAD.exec(text)?.[0] ?? "";
  const body = text.slice(head.length);
  const lines = [...body.matchAll(COMPOSER)];
  const line = lines.find(([, token]) => token === current) ?? lines[0];
  if (!line) return { head, view: "", token: "", draft: body };
  const draft = body.slice(line.index + line[0].length);
  return { head, view: body.slice(0, line.index), token: line[1] ?? "", draft };
}

export function withoutComposerLines(text: string): string {
  return text.replaceAll("<!-- skein:compose", "<!-- (skein:compose)");
}

/** Each way to cut a draft at a `/send` line. */
export function* cutsAtSend(draft: string): Generator<{ message: string; rest: string }> {
  for (const { index, 0: line } of draft.matchAll(SEND_LINE))
    yield { message: trimLines(draft.slice(0, index)), rest: draft.slice(index + line.length + 1) };
}

const isSend = (line: string) => line.trim().toLowerCase() === "/send";

/** The message, if the draft's last line with text is `/send`. */
export function messageIn(draft: string): string | undefined {
  const text = draft.trimEnd();
  const lastLine = text.lastIndexOf("\n") + 1;
  return isSend(text.slice(lastLine)) ? trimLines(text.slice(0, lastLine)) : undefined;
}

/** Keeps the indentation of the first line, which may be code. */
function trimLines(text: string): string {
  const start = text.length - text.trimStart().length;
  return text.slice(text.lastIndexOf("\n", start) + 1).trimEnd();
}

/** Text that was not sent, as a draft that the next save will not send by accident. */
export function asDraft(text: string): string {
  if (messageIn(text) === undefined) return text.trim() ? text : "";
  const lines = text.split("\n");
  const last = lines.findLastIndex((line) => line.trim() !== "" && !isSend(line));
  return last < 0 ? "" : `${trimLines(lines.slice(0, last + 1).join("\n"))}\n`;
}

/** Both texts, or just one if it holds the other from the start of a line, as a draft holds its earlier self. */
export function joinDrafts(first: string, second: string): string {
  const holds = (text: string, part: string) => `\n${text}`.includes(`\n${trimLines(part)}`);
  if (holds(second, first)) return second;
  return holds(first, second) ? first : `${first.trimEnd()}\n\n${second}`;
}

/** Something wrong with a file on the desk. */
export interface FileProblem {
  severity: "error" | "warning";
  /** Starts with where it is. */
  message: string;
  hint?: string;
}

export function fileProblemOf(error: unknown): FileProblem {
  return {
    severity: "error",
    message: messageOf(error),
    hint: error instanceof UserError ? error.hint : undefined,
  };
}
