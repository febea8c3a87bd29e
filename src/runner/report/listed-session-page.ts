import type { Project } from "../../gitstore/project.js";
import { readSession } from "../../gitstore/sessions/read-session.js";
import type { Session } from "../../model/session/session.js";
import type { SessionRow } from "../../model/session/session-row.js";
import type { Page } from "../../render/html/document.js";
import type { Links } from "../../render/html/links.js";
import { sessionPage } from "../../render/html/session/session-page.js";
import { detailsOf } from "../sessions/inspect-session.js";
import type { ListedSession } from "./session-pages.js";
import { sessionReport } from "./session-report.js";

/** A site's page of a session, from what listing the sessions has already found. */
export async function listedSessionPage(
  project: Project,
  { row, stored, live, delegated, relatives }: ListedSession & { stored?: Session; relatives: SessionRow[] },
  links: Links,
): Promise<Page> {
  // One in its first turn is only in its journal.
  const session = stored ?? (await readSession(project, row.id));
  const details = detailsOf(session, live ?? { liveness: "idle" }, delegated);
  return sessionPage(
    await sessionReport(project, { ...details, warnings: session.warnings, relatives }),
    links,
  );
}
