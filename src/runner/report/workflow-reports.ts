import { ObjectCache } from "../../gitstore/cache.js";
import type { Project } from "../../gitstore/project.js";
import type { RunSummary } from "../../model/run/run.js";
import type { WorkflowReport } from "../../render/html/run/workflow-table.js";
import { digest } from "./site.js";

type Checked = Omit<WorkflowReport, "runs">;

/** Workflows are checked again only when one of them changes, or the agents that they may name. */
export async function workflowReports(
  project: Project,
  runs: readonly RunSummary[],
): Promise<WorkflowReport[]> {
  const view = await project.record.view();
  const folder = await view.find("workflows");
  if (!folder) return [];
  const cache = new ObjectCache<Checked[]>(project.repo, "report-workflows");
  const key = digest([folder.oid]);
  let checked = cache.read().get(key);
  if (!checked) {
    const { checkWorkflow } = await import("../../model/workflow/check-workflow.js");
    checked = [];
    for (const { name: file, oid } of await view.list("workflows")) {
      if (!file.endsWith(".yaml")) continue;
      const source = { name: file.slice(0, -5), file, text: await view.objects.text(oid) };
      checked.push({ ...source, ...(await checkWorkflow(source)) });
    }
    cache.replace(new Map([[key, checked]]));
  }
  return checked.map((workflow) => ({
    ...workflow,
    runs: runs.filter(({ header }) => header.workflow === workflow.name),
  }));
}
