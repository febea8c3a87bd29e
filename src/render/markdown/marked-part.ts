// skein's own part of a pull request's description.

import { createHash } from "node:crypto";

const digestOf = (text: string) =>
  createHash("sha256").update(text.replace(/\s+/g, "")).digest("hex").slice(0, 12);

/** Between comments, by which a later publish finds the text and tells whether someone has edited it. */
export const marked = (body: string) => `<!-- skein ${digestOf(body)} -->\n${body}<!-- /skein -->\n`;

/** The description with skein's part replaced. Undefined if it has none that is as skein wrote it. */
export function withNewBody(description: string, body: string): string | undefined {
  const [whole, digest, old = ""] =
    /^<!-- skein (\w+) -->$(.*?)^<!-- \/skein -->(?:\r?\n)?/ms.exec(description) ?? [];
  return whole && digest === digestOf(old) ? description.replace(whole, () => marked(body)) : undefined;
}

export const hasMarkedPart = (description: string) => /^<!-- skein \w+ -->/m.test(description);
