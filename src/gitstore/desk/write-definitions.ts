import { usageError } from "../../model/user-error.js";
import type { Project } from "../project.js";
import type { FileChange } from "../record/write-commit.js";
import { checkDefinition } from "./check-definition.js";
import { isDefinitionPath } from "./definition-path.js";
import { assertTakenIn, type Desk, syncDesk } from "./sync-desk.js";

/** Commits skein's own edits to definitions, by path in the record (null deletes), and shows them on the desk. */
export async function writeDefinitions(
  project: Project,
  subject: string,
  files: ReadonlyMap<string, string | null>,
): Promise<Desk> {
  assertTakenIn(await syncDesk(project), ...files.keys());
  const changes = new Map<string, FileChange>();
  for (const [path, text] of files) {
    if (!isDefinitionPath(path)) {
      const hint = "use letters, digits, - and _ in its name";
      throw usageError("invalid-name", `${path} cannot be the path of a definition`, hint);
    }
    changes.set(path, text === null ? null : await checkDefinition(project, path, text));
  }
  const redactor = await project.redactor();
  await project.record.commit(() => ({ subject: redactor.redact(subject), files: changes }));
  return syncDesk(project);
}
