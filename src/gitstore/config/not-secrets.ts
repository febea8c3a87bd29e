import { lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { ProjectSettings } from "../../model/generated/project.js";
import type { Redactor } from "../../model/secrets/redactor.js";
import { nulSeparated, tryGit } from "../git/git.js";
import type { Project } from "../record/project.js";
import { SETTINGS_FILE } from "../record/record-view.js";
import { ifPresent } from "../system/files.js";
import { isOwnDefinition } from "./fetched-marks.js";

const LISTED_FILE_BYTES = 5_000_000;

/** The listed files that each redactor was told of, and when each had last been changed. */
const listedFiles = new WeakMap<Redactor, Map<string, number>>();

export const isListedFile = (redactor: Redactor, path: string) =>
  listedFiles.get(redactor)?.has(path) ?? false;

/** Tells the redactor what the project's `notSecrets` lists. It takes no lock, so it can run while the record is written. */
export async function exemptListed(project: Project, redactor: Redactor, checkout: string): Promise<void> {
  const { values = [], paths = [] } = (await trustedList(project)) ?? {};
  redactor.exempt(values);
  if (paths.length === 0) return;
  const globs = paths.map((path) => `:(glob)${path.replace(/^\//, "")}`);
  const { stdout } = await tryGit(checkout, [
    "ls-files",
    "-z",
    "--cached",
    "--others",
    "--exclude-standard",
    "--",
    ...globs,
  ]);
  const told = listedFiles.get(redactor) ?? new Map<string, number>();
  listedFiles.set(redactor, told);
  for (const path of nulSeparated(stdout).map((name) => join(checkout, name))) {
    // A link could lead to a real key.
    const stats = ifPresent(() => lstatSync(path));
    if (!stats?.isFile() || stats.size > LISTED_FILE_BYTES || told.get(path) === stats.mtimeMs) continue;
    told.set(path, stats.mtimeMs);
    redactor.exemptSamplesIn(() => readIfReadable(path));
  }
}

/** A list that another clone wrote could unmask this user's secrets, so it waits for trust. */
async function trustedList(project: Project): Promise<ProjectSettings["notSecrets"]> {
  const view = await project.record.view();
  const text = await view.readText(SETTINGS_FILE);
  if (!text?.includes("notSecrets") || !(await isOwnDefinition(project, view, SETTINGS_FILE)))
    return undefined;
  const { parseProjectSettings } = await import("../../model/extensions/project-settings.js");
  return parseProjectSettings(SETTINGS_FILE, text).settings.notSecrets;
}

/** What cannot be read stays masked. */
function readIfReadable(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}
