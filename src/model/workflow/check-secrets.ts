import type { Redactor } from "../secrets/redactor.js";
import type { Problem, Workflow } from "./workflow.js";

/** A run puts its workflow in the record as it is, so that must hold no secret. */
export function secretProblem(
  redactor: Redactor,
  { file, text }: { file: string; text: string },
  workflow: Workflow,
): Problem | undefined {
  // The graph is checked as well, since prompt files and YAML's escapes are not in the text.
  const texts = [
    text,
    ...workflow.nodes.flatMap(({ prompt }) => prompt ?? []),
    ...(text.includes("\\") ? [JSON.stringify(workflow)] : []),
  ];
  const [secret] = texts.flatMap((part) => [...redactor.secretsIn(part).values()]);
  if (secret === undefined) return undefined;
  const lines = text.slice(0, Math.max(0, text.indexOf(secret))).split("\n");
  return {
    severity: "error",
    at: `${file}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}`,
    message: `${text.includes(secret) ? "this" : "a prompt file or escaped value"} holds a secret, which a run would put in the record`,
    hint: "put the secret in an environment variable and use that instead",
  };
}
