import { join, resolve } from "node:path";
import { withLock } from "../../gitstore/live/lock.js";
import type { Project } from "../../gitstore/project.js";
import { defaultSiteFolder } from "../../gitstore/report/site-folder.js";
import { ASSETS } from "../../render/html/assets.js";
import { SCRIPT_PATH, STYLE_PATH } from "../../render/html/document.js";
import { indexPage } from "../../render/html/index/index-page.js";
import { dataLine, LIVE_PATH } from "../../render/html/index/site-data.js";
import { addSessionPages, listedSessions } from "./session-pages.js";
import { digest, Site } from "./site.js";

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
    const sessions = await listedSessions(project);
    for (const { row } of sessions) site.pages.sessions.add(row.id);

    site.file(STYLE_PATH, "", () => ASSETS.style);
    site.file(SCRIPT_PATH, "", () => ASSETS.script);
    addSessionPages(site, sessions);
    await site.write();

    // These two go last, since they send readers to the others.
    const live = site.liveKeys.length > 0;
    const overview = {
      project: site.name,
      sessions: sessions.map(({ row }) => row),
      spending: sessions.flatMap(({ spending }) => spending),
    };
    const index = indexPage(overview, site.links("index.html"));
    site.page("index.html", digest([index, live]), live, () => index);
    await site.write();
    site.file(LIVE_PATH, digest(site.liveKeys), () => dataLine({ kind: "live", keys: site.liveKeys }));
    await site.write();
    const removed = site.folder.finish();
    return { page: join(folder, "index.html"), written: site.folder.written, removed, live };
  });
}
