import { ObjectCache } from "../../gitstore/cache.js";
import type { Project } from "../../gitstore/project.js";
import type { RunSummary } from "../../model/run/run.js";
import type { WorkflowReport } from "../../render/html/run/workflow-table.js";
import { agentsIn } from "../agents/list-agents.js";
import { digest } from "./site.js";

/** Workflows are checked again only when one of them changes, or the agents that they may name. */
export async function workflowReports(
  project: Project,
  runs: readonly RunSummary[],
): Promise<WorkflowReport[]> {
  const view = await project.record.view();
  const folder = await view.find("workflows");
  if (!folder) return [];
  const cache = new ObjectCache<Omit<WorkflowReport, "runs">[]>(project.repo, "report-workflows");
  const agents = await agentsIn(project, { view, problems: [] });
  const key = digest([folder.oid, agents.map(({ name }) => name)]);
  let checked = cache.read().get(key);
  if (!checked) {
    const [{ listWorkflows }, redactor] = await Promise.all([
      import("../workflow/load-workflow.js"),
      project.redactor(),
    ]);
    checked = (await listWorkflows(project, view)).map((workflow) => ({
      ...workflow,
      text: redactor.redact(workflow.text),
    }));
    cache.replace(new Map([[key, checked]]));
  }
  return checked.map((workflow) => ({
    ...workflow,
    runs: runs.filter(({ header }) => header.workflow === workflow.name),
  }));
}
