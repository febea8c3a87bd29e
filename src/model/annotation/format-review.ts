import { type Annotation, linesOfReply } from "./annotation.js";

const QUOTED_LINES = 12;

/** The message that carries annotations to the agent. It quotes the lines, since the agent never saw numbers. */
export function formatReview(which: string, reply: string, annotations: readonly Annotation[]): string {
  const original = linesOfReply(reply);
  const parts = annotations.map(({ tag, lines, comment }) => {
    if (!lines) return `**${tag}** on the whole reply\n\n${comment}`.trimEnd();
    const { first, last } = lines;
    const quoted = original.slice(first - 1, last);
    if (quoted.length > QUOTED_LINES) quoted.splice(QUOTED_LINES / 2, quoted.length - QUOTED_LINES, "…");
    const place = first === last ? `line ${first}` : `lines ${first}-${last}`;
    return `**${tag}** on ${place}\n${quoted.map((line) => `> ${line}`).join("\n")}\n\n${comment}`.trimEnd();
  });
  return [`I reviewed ${which} line by line. Answer each Question and act on the rest.`, ...parts].join(
    "\n\n",
  );
}
