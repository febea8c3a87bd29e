import { alreadyRedacted, type Redacted } from "../secrets/redacted.js";
import type { Usage } from "../session/entry.js";
import type { Budget } from "./workflow.js";

const UNITS: [RegExp, number][] = [
  [/^(ms|milliseconds?)$/, 1],
  [/^(|s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
];

/** Milliseconds in `90`, `90s`, `30 min` or `1h30m`. Undefined if it is no such thing, or nothing. */
export function parseDuration(text: string): number | undefined {
  const parts = [...text.toLowerCase().matchAll(/\s*(\d+(?:\.\d+)?)\s*([a-z]*)\s*/gy)];
  if (parts.map(([whole]) => whole).join("").length !== text.length) return undefined;
  let total = 0;
  for (const [, amount, unit = ""] of parts) {
    const size = UNITS.find(([spelling]) => spelling.test(unit))?.[1];
    if (size === undefined || (unit === "" && parts.length > 1)) return undefined;
    total += Number(amount) * size;
  }
  return Math.ceil(total) || undefined;
}

export const BUDGET_HINT = "write money as $5 or 5 USD, and tokens as 200k tokens";

/** A bare number is refused: it could be money or tokens. */
export function parseBudget(text: string): Budget | undefined {
  const plain = text.toLowerCase().replace(/\s|[,_](?=\d{3}\b)/g, "");
  const [, dollars] = /^\$(\d*\.?\d+)$/.exec(plain) ?? /^(\d*\.?\d+)(?:usd|dollars?|\$)$/.exec(plain) ?? [];
  if (Number(dollars) > 0) return { dollars: Number(dollars) };
  const [, tokens, scale] = /^(\d*\.?\d+)([km]?)tokens?$/.exec(plain) ?? [];
  if (!(Number(tokens) > 0)) return undefined;
  return { tokens: Math.round(Number(tokens) * (scale === "m" ? 1e6 : scale === "k" ? 1e3 : 1)) };
}

export function formatBudget({ dollars, tokens }: Budget): string {
  return dollars === undefined ? `${tokens} tokens` : `$${dollars}`;
}

export function isSpent(budget: Budget | undefined, usage: Usage): boolean {
  return (usage.cost ?? 0) >= (budget?.dollars ?? Infinity) || usage.total >= (budget?.tokens ?? Infinity);
}

export function budgetReason(budget: Budget = {}): Redacted {
  return alreadyRedacted(`the budget of ${formatBudget(budget)} is spent`);
}
