import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Project } from "../../gitstore/project.js";
import { removeReportFiles } from "../../gitstore/report/report-file.js";
import { defaultSiteFolder } from "../../gitstore/report/site-folder.js";

/** Call once these sessions or runs have left the record. Reports written elsewhere are the user's and stay. */
export async function purgeFromReports(project: Project, ids: readonly string[]): Promise<void> {
  removeReportFiles(project.repo, ids);
  if (!existsSync(join(defaultSiteFolder(project.repo), "assets"))) return;
  const { buildSite } = await import("./build-site.js");
  await buildSite(project);
}
