import { alreadyRedacted, type Redacted } from "../secrets/redacted.js";
import type { Workflow } from "../workflow/workflow.js";
import type { Decision, RunEvent, RunHeader } from "./run.js";

export const RUN_FILES = { header: "run.yaml", source: "workflow.yaml", graph: "graph.json" } as const;

export function formatFields(fields: RunHeader | Decision): Redacted {
  const present = Object.entries(fields).filter(([, value]) => value !== undefined);
  return alreadyRedacted(present.map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`).join(""));
}

/** One node a line. */
export function formatGraph({ nodes, ...rest }: Workflow): Redacted {
  const lines = nodes.map((node) => JSON.stringify(node)).join(",\n");
  return alreadyRedacted(`${JSON.stringify(rest).slice(0, -1)},"nodes":[\n${lines}\n]}\n`);
}

export function formatSegment(events: readonly RunEvent[]): Redacted {
  return alreadyRedacted(events.map((event) => `- ${JSON.stringify(event)}\n`).join(""));
}

/**
 * A tenure is one clone's spell as owner; the first has the run's id. A takeover names the tenure it
 * ends, so two clones never write one name, and readers know which branch to follow.
 */
export function segmentName(position: number, tenure: string, ended?: string): string {
  return `${String(position).padStart(6, "0")}-${tenure}${ended ? `-from-${ended}` : ""}.yaml`;
}

export function parseSegmentName(
  name: string,
): { position: number; tenure: string; ended?: string } | undefined {
  const [, position, tenure, ended] = /^(\d+)-([k-z]{12})(?:-from-([k-z]{12}))?\.yaml$/.exec(name) ?? [];
  return tenure ? { position: Number(position), tenure, ended } : undefined;
}
