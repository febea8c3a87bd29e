import { usageError } from "../user-error.js";
import type { WorkflowCheck } from "./check-workflow.js";
import type { Workflow } from "./workflow.js";

/** The workflow, or an error that lists what is wrong with it. */
export function validWorkflow({ workflow, problems, file }: WorkflowCheck & { file: string }): Workflow {
  if (workflow) return workflow;
  const errors = problems.filter(({ severity }) => severity === "error");
  const last = errors.at(-1);
  const lines = errors.map(
    (error) =>
      `${error.at}: ${error.message}${error.hint && error !== last ? `\n  hint: ${error.hint}` : ""}`,
  );
  throw usageError("invalid-workflow", lines.join("\n"), last?.hint ?? `correct ${file} and try again`);
}
