import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import type { SecretLintRuleContext, SecretLintSourceCode } from "@secretlint/types";
import { couldBeSecret, isSecretName } from "./secret-variables.js";

export interface Span {
  start: number;
  end: number;
}

// Any key block, also one that was cut at either end or has line numbers or diff signs in front.
const KEY_BLOCK =
  /-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?=[\s\S]{0,200}?[A-Za-z0-9+/]{40})(?:[\s\S]{0,12000}?-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|[\s\w+/=\\-]{0,12000}[A-Za-z0-9+/=]{16})/g;
const KEY_END = /-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----/g;
const KEY_BODY_LINE = /^\W{0,8}\d{0,8}\s?[A-Za-z0-9+/=]{1,80}\s*$/;
const URL_PASSWORD = /:\/\/[^\s:/@]{0,256}:([^\s/@]{1,256})@/dg;
// How a variable looks in `env`, in a .env file anywhere, and in a diff of one.
const ASSIGNMENT = /\b([A-Z][A-Z0-9_]{2,80})=["']?([\w+/=.:~@#%^*!-]{12,4000})(?![^\s"'\\])/dg;
const BEARER = /\b[Bb]earer ([\w+/=.~-]{20,4000})/dg;

/** Where text holds something that looks like a secret. Spans may overlap. */
export function findSecrets(text: string): Span[] {
  // The rule set compiles some forty patterns on first use, and most chat text cannot match any.
  if (!/[\w+/=.-]{16}|:\/\//.test(text)) return [];
  const spans = [...keyBlocks(text), ...scanWithRuleSet(text)];
  for (const match of text.matchAll(URL_PASSWORD)) {
    if (couldBeSecret(match[1] ?? "") && !/^[$<{%[]/.test(match[1] ?? "")) spans.push(group(match, 1));
  }
  for (const match of text.matchAll(ASSIGNMENT)) {
    if (isSecretName(match[1] ?? "") && looksRandom(match[2] ?? "")) spans.push(group(match, 2));
  }
  for (const match of text.matchAll(BEARER)) {
    if (looksRandom(match[1] ?? "")) spans.push(group(match, 1));
  }
  return spans;
}

function looksRandom(value: string): boolean {
  return /[a-z]/i.test(value) && (value.match(/\d/g)?.length ?? 0) >= 2 && couldBeSecret(value);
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
  for (const { index, 0: ending } of text.matchAll(KEY_END)) {
    const lines = text.slice(Math.max(0, index - 12000), index).split("\n");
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
