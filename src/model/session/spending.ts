import { groupBy } from "../base/collections.js";
import type { Price } from "../generated/config.js";
import { contextSize } from "./context-size.js";
import { type Entry, repliesOf, sumUsage, type Turn, turnsOf, type Usage, usagesOf } from "./entry.js";

/** Without a cached rate, cached tokens cost the full input rate, so the figure never undershoots. */
export function priceUsage(usage: Usage, price: Price | undefined): Usage {
  if (!price || usage.cost !== undefined) return usage;
  const written = usage.cacheWrite ?? 0;
  const fresh = Math.max(0, usage.input - usage.cached - written);
  const millionths =
    fresh * price.input +
    usage.cached * (price.cached ?? price.input) +
    written * (price.cacheWrite ?? price.input) +
    usage.output * price.output;
  return { ...usage, cost: Number((millionths / 1e6).toFixed(9)) };
}

/** Tokens and cost of one model and agent on one UTC day. */
export interface Spending extends Usage {
  day: string;
  model: string;
  agent: string;
  requests: number;
}

/** All that a list needs of a transcript; cached so that listing never reads one. */
export interface Totals {
  turns: number;
  /** The person's messages and shell runs, and one for each turn that got a reply. */
  messages: number;
  updated?: string;
  agent?: string;
  model?: string;
  /** Every agent that has taken part, in order of appearance. */
  agents: string[];
  spending: Spending[];
}

export function totalsOf(entries: readonly Entry[]): Totals {
  const totals: Totals = { turns: 0, messages: 0, agents: [], spending: [] };
  const spending = new Map<string, Spending>();
  for (const entry of entries) {
    totals.updated = ("ended" in entry && entry.ended) || entry.started;
    if (entry.kind === "turn" || entry.kind === "switch") {
      totals.agent = entry.agent;
      totals.model = entry.model;
    }
    if (entry.kind === "shell" || entry.kind === "run") totals.messages++;
    if (entry.kind === "turn") {
      totals.turns++;
      totals.messages += repliesOf(entry).length > 0 ? 2 : 1;
      if (!totals.agents.includes(entry.agent)) totals.agents.push(entry.agent);
    }
    const usages = usagesOf(entry);
    if (usages.length === 0) continue;
    const model = ("model" in entry ? entry.model : undefined) ?? totals.model ?? "";
    const group = { day: entry.started.slice(0, 10), model, agent: totals.agent ?? "" };
    const key = Object.values(group).join("\n");
    const earlier = spending.get(key);
    spending.set(key, {
      ...group,
      ...sumUsage(earlier ? [earlier, ...usages] : usages),
      requests: (earlier?.requests ?? 0) + usages.length,
    });
  }
  return { ...totals, spending: [...spending.values()] };
}

export interface Cost {
  dollars: number;
  /** Some usage came from a model with no price; shown as an asterisk. */
  partial: boolean;
}

export interface Meter {
  context: { tokens: number; estimated: boolean; window?: number };
  /** Absent when no model that the session used has a price. */
  cost?: Cost;
  /** The share of prompt tokens that came from the cache; absent until a provider has reported usage. */
  cachedShare?: number;
  /** When the provider's prompt cache lapses, in ms since 1970, where its lifetime is known. */
  cacheExpires?: number;
  /** Set if the agent's latest commands ran without a sandbox, to say why. */
  unconfined?: "off" | "unavailable";
}

export function costOf(usages: readonly Usage[]): Cost | undefined {
  const { cost, unpriced = false } = sumUsage(usages);
  return cost === undefined ? undefined : { dollars: cost, partial: unpriced };
}

export const meterOf = (entries: readonly Entry[]): Meter => meterAfter(entries)();

/** Weighs these entries once, and gives the meter with or without a running one after them. */
export function meterAfter(entries: readonly Entry[]): (running?: Entry) => Meter {
  const turns = turnsOf(entries);
  const earlier = {
    spending: totalsOf(entries).spending,
    reported: reportedIn(turns),
    context: contextSize(entries),
    shell: turns.findLast(({ sandbox }) => sandbox)?.sandbox,
  };
  return (running) => {
    const turn = running?.kind === "turn" ? running : undefined;
    const last = turn ?? turns.at(-1);
    const reported = [...earlier.reported, ...reportedIn(turn ? [turn] : [])];
    const { input, cached } = sumUsage(reported);
    const shell = turn?.sandbox ?? earlier.shell;
    return {
      ...((shell === "off" || shell === "unavailable") && { unconfined: shell }),
      context: {
        ...(turn ? contextWith(earlier.context, turn) : earlier.context),
        window: last?.contextWindow,
      },
      cost: costOf([...earlier.spending, ...(turn ? totalsOf([turn]).spending : [])]),
      cachedShare: reported.length > 0 ? cached / Math.max(input, 1) : undefined,
      cacheExpires:
        last?.cacheSeconds && last.ended && repliesOf(last).length > 0
          ? Date.parse(last.ended) + last.cacheSeconds * 1000
          : undefined,
    };
  };
}

/** The sum of what providers reported, as one item or none. */
function reportedIn(turns: readonly Turn[]): Usage[] {
  const usages = turns.flatMap(repliesOf).flatMap(({ usage }) => (usage && !usage.estimated ? [usage] : []));
  return usages.length > 0 ? [sumUsage(usages)] : [];
}

function contextWith(before: Meter["context"], turn: Turn): Meter["context"] {
  const own = contextSize([turn]);
  if (turn.steps.some((step) => step.kind === "summary" || (step.kind === "reply" && step.usage))) return own;
  if (!before.estimated && usagesOf(turn).length === 0) return before;
  return { tokens: before.tokens + own.tokens, estimated: true };
}

export const GROUPINGS = ["day", "model", "agent", "workflow"] as const;
export type UsageGrouping = (typeof GROUPINGS)[number];

export interface UsageRow {
  name: string;
  requests: number;
  input: number;
  cached: number;
  output: number;
  /** Some of the tokens were guessed, or reported only in part. */
  estimated?: boolean;
  cost?: Cost;
}

export type UsageTotals = Record<UsageGrouping, UsageRow[]> & { total: UsageRow };

/** Spending outside any workflow is in no row of that grouping. */
export function usageTotals(spending: readonly (Spending & { workflow?: string })[]): UsageTotals {
  const rows = (grouping: UsageGrouping) => {
    const groups = groupBy(spending, (item) => item[grouping]);
    return [...groups].sort(([a], [b]) => (a < b ? -1 : 1)).map(([name, items]) => rowOf(name, items));
  };
  return {
    total: rowOf("total", spending),
    day: rows("day"),
    model: rows("model"),
    agent: rows("agent"),
    workflow: rows("workflow"),
  };
}

function rowOf(name: string, items: readonly Spending[]): UsageRow {
  const { input, cached, output, estimated } = sumUsage(items);
  return {
    name,
    requests: items.reduce((sum, { requests }) => sum + requests, 0),
    input,
    cached,
    output,
    ...(estimated && { estimated }),
    cost: costOf(items),
  };
}
