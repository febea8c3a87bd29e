import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import type { SecretLintRuleContext, SecretLintSourceCode } from "@secretlint/types";
import { looksGenerated } from "./looks-generated.js";
import { namedSecrets } from "./named-secrets.js";
import { couldBeSecret, URL_PASSWORD } from "./secret-variables.js";

export interface Span {
  start: number;
  end: number;
}

// Any key block, also one that was cut at either end or has line numbers or diff signs in front.
const KEY_BLOCK =
  /-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?=[\s\S]{0,200}?[A-Za-z0-9+/]{40})(?:[\s\S]{0,12000}?-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|[\s\w+/=\\-]{0,12000}[A-Za-z0-9+/=]{16})/g;
const KEY_END = /-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----/g;
const KEY_BODY_LINE = /^\W{0,8}\d{0,8}\s?[A-Za-z0-9+/=]{1,80}\s*$/;
/** Shapes that the rule set lacks: bearer tokens, a token as a URL's user, JWTs, Stripe, Google and `sk-` keys. */
const TOKEN =
  /(?<=\b[Bb]earer )[\w+/=.~-]{20,}|(?<=:\/\/)\w{32,256}(?=@)|(?<![\w-])(?:eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16,}|[sr]k_live_\w{20,}|whsec_\w{24,}|AIza[\w-]{35}|(?:sk|xai)-[\w-]{32,})/g;
/** Colour codes and escaped line breaks end in a letter, which would hide the start of a token. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: a colour code starts with one
const DISGUISED_BREAK = /\x1b\[[\d;]{0,20}[mK]|\\[nrt]/g;

/** Where text holds something that looks like a secret. Spans may overlap. */
export function findSecrets(text: string): Span[] {
  const plain = text.replace(DISGUISED_BREAK, (found) => " ".repeat(found.length));
  const spans = [...keyBlocks(text), ...namedSecrets(plain)];
  // The rule set compiles some forty patterns on first use, and most chat text cannot match any.
  if (!/[\w+/=.-]{16}|:\/\//.test(text)) return spans;
  for (const match of text.matchAll(URL_PASSWORD)) {
    if (couldBeSecret(match[1] ?? "")) spans.push(group(match, 1));
  }
  for (const { index, 0: token } of plain.matchAll(TOKEN)) {
    if (looksGenerated(token)) spans.push({ start: index, end: index + token.length });
  }
  return [...spans, ...scanWithRuleSet(plain)];
}

function group(match: RegExpExecArray, index: number): Span {
  const [start, end] = match.indices?.[index] ?? [0, 0];
  return { start, end };
}

function keyBlocks(text: string): Span[] {
  if (!text.includes("PRIVATE KEY")) return [];
  const spans = [...text.matchAll(KEY_BLOCK)].map(({ index, 0: block }) => ({
    start: index,
    end: index + block.length,
  }));
  let previous = 0;
  for (const { index, 0: ending } of text.matchAll(KEY_END)) {
    const lines = text.slice(Math.max(previous, index - 12000), index).split("\n");
    previous = index;
    const first = lines.findLastIndex((line, at) => at < lines.length - 1 && !KEY_BODY_LINE.test(line)) + 1;
    const body = lines.slice(first).join("\n");
    if (/[A-Za-z0-9+/]{16}/.test(body))
      spans.push({ start: index - body.length, end: index + ending.length });
  }
  return spans;
}

/** Calls secretlint's scanners directly: its engine is asynchronous, and obeys comments that switch it off. */
function scanWithRuleSet(content: string): Span[] {
  const spans: Span[] = [];
  const context = {
    createTranslator: () => (_id: string, data: Record<string, unknown>) => data,
    report({ range: [start, end], message }: { range: [number, number]; message: Record<string, unknown> }) {
      // The AWS rule's range has the key's length but starts at the variable's name.
      const value = Object.values(message ?? {}).find(
        (item) => typeof item === "string" && item.length === end - start,
      );
      const found = typeof value === "string" ? Math.max(start, content.indexOf(value, start)) : start;
      spans.push({ start: found, end: found + end - start });
    },
  };
  for (const rule of rules) {
    // The first two mask a whole URL, where URL_PASSWORD leaves the host readable.
    if (/basicauth|connection-string|filter-comments/.test(rule.meta.id)) continue;
    rule.create(context as unknown as SecretLintRuleContext, {}).file?.({ content } as SecretLintSourceCode);
  }
  return spans;
}
