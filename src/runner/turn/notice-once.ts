import { existsSync } from "node:fs";
import { join } from "node:path";
import { digestOf } from "../../gitstore/config/trust-store.js";
import type { Project } from "../../gitstore/record/project.js";
import { writeAtomically } from "../../gitstore/system/files.js";

/** For a setting that has no effect here: it is named once in each clone, and not before every turn. */
export function noticeOnce(project: Project, notice: string): void {
  if (isNews(project, notice)) project.warn(notice);
}

/** True the first time that this clone is asked about a text. */
export function isNews(project: Project, notice: string): boolean {
  const told = join(project.repo.localDir, "notices", digestOf(notice));
  if (existsSync(told)) return false;
  writeAtomically(told, "");
  return true;
}
