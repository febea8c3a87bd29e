import { existsSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { defaultSiteFolder } from "../../../gitstore/desk/site-folder.js";
import type { DeskProblem } from "../../../gitstore/desk/sync-desk.js";
import { ObjectCache } from "../../../gitstore/record/cache.js";
import type { Project } from "../../../gitstore/record/project.js";
import { liveRunFiles } from "../../../gitstore/runs/journal.js";
import { listRuns } from "../../../gitstore/runs/read-run.js";
import { ifPresent } from "../../../gitstore/system/files.js";
import { withLock } from "../../../gitstore/system/lock.js";
import { groupBy } from "../../../model/base/collections.js";
import type { RunSummary } from "../../../model/run/run.js";
import { isRunOf } from "../../../model/run/run-queries.js";
import type { Spending } from "../../../model/session/spending.js";
import { COMMITTED_WORKFLOWS } from "../../../model/workflow/workflow.js";
import { ASSETS } from "../../../render/html/assets.js";
import { SCRIPT_PATH, STYLE_PATH } from "../../../render/html/parts/document.js";
import { pagePath } from "../../../render/html/parts/html.js";
import { isActive, runTable, type WorkflowReport } from "../../../render/html/run/tables.js";
import { indexPage } from "../../../render/html/site/index-page.js";
import { dataLine, LIVE_PATH } from "../../../render/html/site/site-data.js";
import { agentsIn } from "../../turn/agents/load-agent.js";
import { addSessionPages, type ListedSession, listedSessions } from "./session-pages.js";
import { digest, Site } from "./site.js";

/** Open pages learn of changes to this many sessions and runs; new work makes one the latest. */
const FOLLOWED = 50;

export interface SiteOptions {
  /** By default, skein's own folder in this clone. */
  folder?: string;
  /** @internal Saved files that the record did not take in. */
  refused?: readonly DeskProblem[];
  /** @internal The watcher asks, and has looked at the worktrees. */
  watched?: boolean;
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
    const site = new Site(project, folder, options.watched);
    const [sessions, runs] = await Promise.all([listedSessions(project, site.diffs), listRuns(project)]);
    const workflows = await workflowReports(project, runs, options.refused ?? []);
    for (const { header } of runs) site.pages.runs.add(header.id);
    for (const { name } of workflows) site.pages.workflows.add(name);
    for (const { row } of sessions) site.pages.sessions.add(row.id);

    site.file(STYLE_PATH, "", () => ASSETS.style);
    site.file(SCRIPT_PATH, "", () => ASSETS.script);
    addSessionPages(site, await project.record.view(), sessions, runs);
    await addRunPages(site, runs, sessions, workflows);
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

/** Workflows are checked again only when one of them changes, or the agents that they may name. */
async function workflowReports(
  project: Project,
  runs: readonly RunSummary[],
  refused: readonly DeskProblem[],
): Promise<WorkflowReport[]> {
  const view = await project.record.view();
  const folder = await view.find("workflows");
  const hasCommitted = existsSync(join(project.repo.root, COMMITTED_WORKFLOWS));
  if (!folder && !hasCommitted) return [];
  const cache = new ObjectCache<(Omit<WorkflowReport, "runs"> & { file: string; paths: string[] })[]>(
    project.repo,
    "report-workflows",
  );
  const agents = await agentsIn(project, { view, problems: [] });
  const key = digest([folder?.oid, agents.map(({ name }) => name)]);
  // Files in the checkout have no id that says whether they changed.
  let checked = hasCommitted ? undefined : cache.read().get(key);
  if (!checked) {
    const [{ listWorkflows }, redactor] = await Promise.all([
      import("../../workflow/load-workflow.js"),
      project.redactor(),
    ]);
    checked = (await listWorkflows(project, view)).map(({ sources, diskPath, ...workflow }) => ({
      ...workflow,
      text: redactor.redact(workflow.text),
    }));
    if (!hasCommitted) cache.replace(new Map([[key, checked]]));
  }
  const redactor = refused.length > 0 ? await project.redactor() : undefined;
  const refusals = refused.map(({ path, error }) => ({
    severity: "error" as const,
    at: path,
    message: `the last save was refused, so this is the version before it: ${redactor?.redact(error.message)}`,
    hint: error.hint,
  }));
  return checked.map((workflow) => ({
    ...workflow,
    problems: [...refusals.filter(({ at }) => workflow.paths.includes(at)), ...workflow.problems],
    runs: runs.filter(({ header }) => isRunOf(header, workflow)),
  }));
}

async function addRunPages(
  site: Site,
  runs: readonly RunSummary[],
  sessions: readonly ListedSession[],
  workflows: readonly WorkflowReport[],
): Promise<void> {
  const stampOf = await site.diffs.stamps();
  const ofStored = new Set(workflows.flatMap((workflow) => workflow.runs));
  const { project, pages } = site;
  const sessionsByRun = groupBy(sessions, ({ row }) => row.origin?.run);
  for (const run of runs) {
    const { id, worktree, session = "" } = run.header;
    const rows = (sessionsByRun.get(id) ?? [])
      .map(({ row }) => row)
      .sort((a, b) => a.created.localeCompare(b.created));
    const progress = run.tree || [
      run,
      ifPresent(() => statSync(liveRunFiles(project.repo, id).journalPath).size),
    ];
    const key = digest([
      progress,
      rows,
      ofStored.has(run),
      pages.sessions.has(session),
      [worktree, ...run.slices].map(stampOf),
    ]);
    site.page(pagePath("runs", id), key, isActive(run), async (links) => {
      const [{ readRunReport }, { runPage }] = await Promise.all([
        import("./run-report.js"),
        import("../../../render/html/run/run-page.js"),
      ]);
      return runPage(
        { ...(await readRunReport(project, id, rows, site.diffs)), isOfStored: ofStored.has(run) },
        links,
      );
    });
  }
  const byAge = runs
    .map((run) => ({ run, key: run.tree || digest(run) }))
    .sort(({ run: a }, { run: b }) => a.header.created.localeCompare(b.header.created));
  site.list("runs", byAge, (items, links) =>
    runTable(
      items.map(({ run }) => run),
      links,
    ),
  );
}

function addWorkflowPages(site: Site, workflows: readonly WorkflowReport[]): void {
  for (const workflow of workflows) {
    site.page(
      pagePath("workflows", workflow.name),
      digest(workflow),
      workflow.runs.some(isActive),
      async (links) => {
        const { workflowPage } = await import("../../../render/html/run/workflow-page.js");
        return workflowPage(workflow, links);
      },
    );
  }
}
