import { refreshChangeSets } from "../../../gitstore/changes/refresh-change-sets.js";
import { projectName } from "../../../gitstore/git/repository.js";
import { findUnit } from "../../../gitstore/live/find-id.js";
import { type Project, withProgress } from "../../../gitstore/record/project.js";
import { readSession } from "../../../gitstore/sessions/read-session.js";
import { codeOf } from "../../../model/base/errors.js";
import { sessionsOf } from "../../../model/run/run-queries.js";
import { turnsOf } from "../../../model/session/entry.js";
import type { Session, SessionRow } from "../../../model/session/session.js";
import { ASSETS } from "../../../render/html/assets.js";
import { fileDocument, type Page } from "../../../render/html/parts/document.js";
import { fileLinks, type Links } from "../../../render/html/parts/html.js";
import type { RunReport } from "../../../render/html/run/run-page.js";
import type { SessionReport } from "../../../render/html/session/entries.js";
import { sessionPage } from "../../../render/html/session/session-page.js";
import { detailsOf, inspectSession } from "../sessions/find.js";
import { ReportDiffs } from "./report-diffs.js";
import { type ListedSession, relativesAmong } from "./session-pages.js";
import type { Site } from "./site.js";

/** One self-contained page: a session or run, with the runs, sessions and subagents that did its work. */
export async function renderReport(project: Project, prefix: string): Promise<{ id: string; html: string }> {
  const { id, collection } = await findUnit(project, prefix);
  return {
    id,
    html: await withProgress(project, "Drawing the report", () => draw(project, id, collection === "runs")),
  };
}

async function draw(project: Project, id: string, isRun: boolean): Promise<string> {
  await refreshChangeSets(project);
  const reports = await readWithDescendants(project, id, isRun);
  const rows = reports.flatMap((report) => ("row" in report ? report.row : []));
  const relativesOf = relativesAmong(rows);
  const ids = new Set(reports.map(({ header }) => header.id));
  const pages: { page: Page; id: string }[] = [];
  for (const report of reports) {
    const links = fileLinks(ids, report.header.id);
    const page =
      "row" in report
        ? sessionPage({ ...report, relatives: relativesOf(report.row) }, links)
        : await (await import("../../../render/html/run/run-page.js")).runPage(
            { ...report, sessions: rows.filter(({ origin }) => origin?.run === report.header.id) },
            links,
          );
    pages.push({ page, id: links.id("top") });
  }
  return fileDocument(pages, projectName(project.repo), ASSETS);
}

/** Any but the first may have been deleted or never fetched, and is then left out. */
async function readWithDescendants(
  project: Project,
  first: string,
  firstIsRun: boolean,
): Promise<(SessionReport | RunReport)[]> {
  const reports: (SessionReport | RunReport)[] = [];
  const diffs = new ReportDiffs(project);
  const wanted = new Map([[first, firstIsRun]]);
  for (const [id, isRun] of wanted) {
    try {
      if (isRun) {
        const run = await (await import("./run-report.js")).readRunReport(project, id, [], diffs);
        reports.push(run);
        for (const session of sessionsOf(run.state)) wanted.set(session, false);
        continue;
      }
      const session = await readSessionReport(project, id, diffs);
      reports.push(session);
      for (const entry of session.entries) if ("run" in entry && entry.run) wanted.set(entry.run, true);
      for (const step of turnsOf(session.entries).flatMap(({ steps }) => steps)) {
        if (step.kind === "result") for (const child of step.sessions ?? []) wanted.set(child, false);
      }
    } catch (error) {
      if (id === first || codeOf(error) !== (isRun ? "unknown-run" : "unknown-session")) throw error;
    }
  }
  return reports;
}

async function readSessionReport(project: Project, id: string, diffs: ReportDiffs): Promise<SessionReport> {
  const warnings: string[] = [];
  const details = await inspectSession({ ...project, warn: (message) => warnings.push(message) }, id);
  return sessionReport(project, { ...details, warnings, relatives: [] }, diffs);
}

/** Adds the change set, and passes the warnings on. */
async function sessionReport(
  project: Project,
  report: SessionReport,
  diffs: ReportDiffs,
): Promise<SessionReport> {
  for (const warning of report.warnings) project.warn(warning);
  return { ...report, changes: await diffs.ofSession(report) };
}

/** A site's page of a session, from what listing the sessions has already found. */
export async function listedSessionPage(
  { project, diffs, isDefault }: Site,
  { row, stored, live, delegated, relatives }: ListedSession & { stored?: Session; relatives: SessionRow[] },
  links: Links,
): Promise<Page> {
  // One in its first turn is only in its journal.
  const session = stored ?? (await readSession(project, row.id));
  const details = detailsOf(session, live ?? { liveness: "idle" }, delegated);
  // A site that is made to be published reads whole without scripts.
  const searchable = isDefault ? stored?.entries : undefined;
  return sessionPage(
    await sessionReport(project, { ...details, warnings: session.warnings, relatives, searchable }, diffs),
    links,
  );
}
