import { reportFilePath, writeReportFile } from "../../../gitstore/desk/site-folder.js";
import { syncDesk } from "../../../gitstore/desk/sync-desk.js";
import type { Project } from "../../../gitstore/record/project.js";
import { FILE_MARK } from "../../../render/html/parts/document.js";

/** Takes in what was saved on the desk, then builds the site. */
export async function writeSite(project: Project, folder?: string, watched?: boolean) {
  const { buildSite } = await import("./build-site.js");
  const { problems } = await syncDesk(project);
  for (const { error } of problems) project.warn(error.message);
  return buildSite(project, { folder, refused: problems, watched });
}

/** Writes one session or run as a self-contained file. */
export async function writeReport(project: Project, prefix: string, path?: string) {
  const { renderReport } = await import("./render-report.js");
  const { id, html } = await renderReport(project, prefix);
  const page = reportFilePath(project.repo, `${id}.html`, path);
  writeReportFile(page, html, `<!doctype html>${FILE_MARK}`);
  return { id, page };
}
