import { join, resolve } from "node:path";
import { withLock } from "../../gitstore/live/lock.js";
import type { Project } from "../../gitstore/project.js";
import { defaultSiteFolder } from "../../gitstore/report/site-folder.js";
import { listRuns } from "../../gitstore/runs/list-runs.js";
import type { Spending } from "../../model/session/totals.js";
import { ASSETS } from "../../render/html/assets.js";
import { SCRIPT_PATH, STYLE_PATH } from "../../render/html/document.js";
import { indexPage } from "../../render/html/index/index-page.js";
import { dataLine, LIVE_PATH } from "../../render/html/index/site-data.js";
import { pagePath } from "../../render/html/links.js";
import { addRunPages, addWorkflowPages } from "./run-pages.js";
import { addSessionPages, listedSessions } from "./session-pages.js";
import { digest, Site } from "./site.js";
import { workflowReports } from "./workflow-reports.js";

/** Open pages learn of changes to this many sessions and runs; new work makes one the latest. */
const FOLLOWED = 50;

export interface SiteOptions {
  /** By default, skein's own folder in this clone. */
  folder?: string;
}

export interface BuiltSite {
  /** The path of the index. */
  page: string;
  written: number;
  removed: number;
  /** Some page shows running work, so the site will soon be out of date. */
  live: boolean;
}

/** Brings a site up to date with the record and with running work, writing only what changed. */
export function buildSite(project: Project, options: SiteOptions = {}): Promise<BuiltSite> {
  const folder = resolve(options.folder ?? defaultSiteFolder(project.repo));
  return withLock(join(project.repo.localDir, `report-${digest(folder)}.lock`), async () => {
    const site = new Site(project, folder);
    const [sessions, runs] = await Promise.all([listedSessions(project), listRuns(project)]);
    const workflows = await workflowReports(project, runs);
    for (const { header } of runs) site.pages.runs.add(header.id);
    for (const { name } of workflows) site.pages.workflows.add(name);
    for (const { row } of sessions) site.pages.sessions.add(row.id);

    site.file(STYLE_PATH, "", () => ASSETS.style);
    site.file(SCRIPT_PATH, "", () => ASSETS.script);
    addSessionPages(site, await project.record.view(), sessions, runs);
    addRunPages(site, runs, sessions);
    addWorkflowPages(site, workflows);
    await site.write();

    // With thousands of sessions, flatMap is noticeably slower.
    const spending: Spending[] = [];
    for (const session of sessions) spending.push(...session.spending);
    // These two go last, since they send readers to the others.
    const overview = {
      project: site.name,
      sessions: sessions.map(({ row }) => row),
      runs,
      workflows,
      spending,
    };
    const working = site.livePaths.length > 0;
    const index = indexPage(overview, site.links("index.html"));
    site.page("index.html", digest([index, working]), working, () => index);
    await site.write();
    const followed = [
      "index.html",
      ...site.livePaths,
      ...sessions.slice(0, FOLLOWED).map(({ row }) => pagePath("sessions", row.id)),
      ...runs.slice(0, FOLLOWED).map(({ header }) => pagePath("runs", header.id)),
      ...workflows.map(({ name }) => pagePath("workflows", name)),
    ];
    const keys = Object.fromEntries(followed.map((path) => [path, site.folder.keyOf(path)]));
    site.file(LIVE_PATH, digest(keys), () => dataLine({ kind: "live", keys }));
    await site.write();
    const removed = site.folder.finish();
    const live =
      sessions.some(({ row }) => row.liveness === "running") ||
      runs.some((run) => run.live && run.status === "running");
    return { page: join(folder, "index.html"), written: site.folder.written, removed, live };
  });
}
