import type { UserError } from "../../model/base/errors.js";
import type { ProjectSettings } from "../../model/generated/project.js";
import { hasDesk } from "../config/desk-folder.js";
import { assertDefinitionTrusted } from "../config/fetched-marks.js";
import { FORMAT } from "../record/format.js";
import type { Project } from "../record/project.js";
import { type RecordView, SETTINGS_FILE } from "../record/record-view.js";

/** A desk file that was not taken in. It stays as saved, and the record keeps its own version. */
export interface DeskProblem {
  /** As in the record, such as `workflows/fix.yaml`. */
  path: string;
  error: UserError;
}

export interface Desk {
  /** @internal The record with the saved edits in it. */
  view: RecordView;
  problems: DeskProblem[];
}

/** Commits the edits saved on the desk and refreshes it from the record. Creates nothing if there is no desk. */
export async function syncDesk(project: Project): Promise<Desk> {
  if (!hasDesk(project.repo) || project.record.isScratch)
    return { view: await project.record.view(), problems: [] };
  const { reconcileDesk, withDeskLock } = await import("./reconcile-desk.js");
  return withDeskLock(project, () => reconcileDesk(project));
}

/** Throws what is wrong with any of these files, so that an older version is not used in its place. */
export function assertTakenIn({ problems }: Pick<Desk, "problems">, ...paths: string[]): void {
  const problem = problems.find(({ path }) => paths.includes(path));
  if (problem) throw problem.error;
}

/** The project's settings, with any edit saved on the desk. Fetched ones must be trusted first. */
export async function readSettings(project: Project): Promise<ProjectSettings> {
  const desk = await syncDesk(project);
  assertTakenIn(desk, SETTINGS_FILE);
  const text = await desk.view.readText(SETTINGS_FILE);
  if (!text || /^format: \d+$/.test(text.replace(/^#.*/gm, "").trim())) return { format: FORMAT };
  await assertDefinitionTrusted(project, desk.view, SETTINGS_FILE);
  const { parseProjectSettings } = await import("../../model/extensions/project-settings.js");
  return parseProjectSettings(SETTINGS_FILE, text).settings;
}
