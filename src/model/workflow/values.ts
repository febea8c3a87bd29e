import { isRecord, parseJson } from "../json.js";
/** What `${{ }}` can see. `nodes` is a function because a run may have thousands. */
export interface Scope {
  input(name: string): unknown;
  node(id: string, field: "output" | "status"): unknown;
  /** The JSON Schema of a node's output, if it has one. */
  schemaOf?(id: string): unknown;
  run: Record<(typeof RUN_FIELDS)[number], string>;
  params: Readonly<Record<string, unknown>>;
  item?: unknown;
  index?: number;
}

export const RUN_FIELDS = ["id", "base", "branch", "start", "artifacts"] as const;

/** A value as a prompt or command receives it: text as it is, null as nothing, the rest as JSON. */
export function asText(value: unknown): string {
  return typeof value === "string"
    ? value
    : value === null || value === undefined
      ? ""
      : JSON.stringify(value);
}

/** What `foreach` repeats over: a list, JSON text of one, or the lines of other text. */
export function asItems(value: unknown): unknown[] | undefined {
  if (value === null) return [];
  if (typeof value !== "string") return Array.isArray(value) ? value : undefined;
  const parsed = parseJson(value);
  if (Array.isArray(parsed)) return parsed;
  return isRecord(parsed) ? undefined : value.split(/\r?\n/).filter((line) => line.trim());
}
