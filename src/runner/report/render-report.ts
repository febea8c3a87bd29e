import type { Project } from "../../gitstore/project.js";
import { findId } from "../../gitstore/record/find-id.js";
import { projectName } from "../../gitstore/report/project-name.js";
import { ASSETS } from "../../render/html/assets.js";
import { fileDocument } from "../../render/html/document.js";
import { fileLinks } from "../../render/html/links.js";
import { sessionPage } from "../../render/html/session/session-page.js";
import { readSessionReport } from "./session-report.js";

export async function renderReport(project: Project, prefix: string): Promise<{ id: string; html: string }> {
  const id = await findId(project, "sessions", prefix);
  const page = await sessionPage(await readSessionReport(project, id, []), fileLinks(new Set([id]), id));
  return { id, html: fileDocument([{ page, id: "top" }], projectName(project.repo), ASSETS) };
}
