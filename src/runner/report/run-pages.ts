import { statSync } from "node:fs";
import { ifPresent } from "../../gitstore/files.js";
import { liveRunFiles } from "../../gitstore/runs/journal.js";
import { groupBy } from "../../model/group-by.js";
import type { RunSummary } from "../../model/run/run.js";
import { pagePath } from "../../render/html/links.js";
import { runTable } from "../../render/html/run/run-table.js";
import { isActive, type WorkflowReport } from "../../render/html/run/workflow-table.js";
import type { ListedSession } from "./session-pages.js";
import { digest, type Site } from "./site.js";

export function addRunPages(
  site: Site,
  runs: readonly RunSummary[],
  sessions: readonly ListedSession[],
): void {
  const { project, pages } = site;
  const sessionsByRun = groupBy(sessions, ({ row }) => row.origin?.run);
  for (const run of runs) {
    const { id, workflow, session = "" } = run.header;
    const rows = (sessionsByRun.get(id) ?? [])
      .map(({ row }) => row)
      .sort((a, b) => a.created.localeCompare(b.created));
    const progress = run.tree || [
      run,
      ifPresent(() => statSync(liveRunFiles(project.repo, id).journalPath).size),
    ];
    const key = digest([progress, rows, pages.workflows.has(workflow), pages.sessions.has(session)]);
    site.page(pagePath("runs", id), key, isActive(run), async (links) => {
      const [{ readRunReport }, { runPage }] = await Promise.all([
        import("./run-report.js"),
        import("../../render/html/run/run-page.js"),
      ]);
      return runPage(await readRunReport(project, id, rows), links);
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

export function addWorkflowPages(site: Site, workflows: readonly WorkflowReport[]): void {
  for (const workflow of workflows) {
    site.page(
      pagePath("workflows", workflow.name),
      digest(workflow),
      workflow.runs.some(isActive),
      async (links) => {
        const { workflowPage } = await import("../../render/html/run/workflow-page.js");
        return workflowPage(workflow, links);
      },
    );
  }
}
