import { join } from "node:path";
import { capText } from "../../model/capped-text.js";
import { parseJson } from "../../model/json.js";
import { RUN_LIMITS } from "../../model/run/limits.js";
import type { Attempt } from "../../model/run/run.js";
import type { Redactor } from "../../model/secrets/redactor.js";
import { readTextIfPresent, writeAtomically } from "../files.js";
import { keptById } from "../kept-by-id.js";
import type { Repository } from "../repository.js";

// An output or input that the record holds only redacted or cut is kept whole here, in this clone alone.

/** After a takeover another clone's attempt may have the same number, but not the same time. */
function fileOf(repo: Repository, run: string, of: Attempt | "inputs"): string {
  const name = of === "inputs" ? of : `${of.number}-${Date.parse(of.started)}`;
  return join(keptById(repo, "runs", run), `${name}.json`);
}

export function saveRawValue(repo: Repository, run: string, of: Attempt | "inputs", value: unknown): void {
  writeAtomically(fileOf(repo, run, of), JSON.stringify(value), 0o600);
}

export function readRawValue(repo: Repository, run: string, of: Attempt | "inputs"): unknown {
  return parseJson(readTextIfPresent(fileOf(repo, run, of)) ?? "");
}

/** A value as the record may hold it, and whether that is still the same value. */
export function forRecord(redactor: Redactor, value: unknown): { recorded: unknown; exact: boolean } {
  if (typeof value === "string") {
    const recorded = redactor.redact(capText(value, RUN_LIMITS.recordedOutput));
    return { recorded, exact: recorded === value };
  }
  const json = JSON.stringify(value);
  const redacted = redactor.redactJson(json);
  if (redacted.length > RUN_LIMITS.recordedOutput)
    return { recorded: capText(redacted, RUN_LIMITS.recordedOutput), exact: false };
  return redacted === json
    ? { recorded: value, exact: true }
    : { recorded: parseJson(redacted) ?? redacted, exact: false };
}
