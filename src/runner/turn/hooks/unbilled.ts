// A hook may ask a model when there is no turn to record that in, so what it spent waits for the next one.
import { appendFileSync, mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { keptById } from "../../../gitstore/live/local-state.js";
import type { Project } from "../../../gitstore/record/project.js";
import { readTextIfPresent } from "../../../gitstore/system/files.js";
import { parseJsonObject } from "../../../model/base/json.js";
import type { Usage } from "../../../model/session/entry.js";

interface Asking {
  whom: string;
  usage?: Usage;
}

/** Those for a session that this process is about to start. */
const beforeSession: Asking[] = [];

const fileOf = ({ repo }: Project, session: string) => join(keptById(repo, "hook-env", session), "unbilled");

export function keepUnbilled(project: Project, session: string, asking: Asking): void {
  if (!session) return void beforeSession.push(asking);
  const file = fileOf(project, session);
  mkdirSync(dirname(file), { recursive: true });
  appendFileSync(file, `${JSON.stringify(asking)}\n`);
}

export function takeUnbilled(project: Project, session: string): Asking[] {
  const file = fileOf(project, session);
  const text = readTextIfPresent(file);
  if (text !== undefined) rmSync(file, { force: true });
  const kept = (text ?? "")
    .split("\n")
    .flatMap((line) => (parseJsonObject(line) as Asking | undefined) ?? []);
  return [...beforeSession.splice(0), ...kept];
}
