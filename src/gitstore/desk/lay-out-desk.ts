import { mkdirSync } from "node:fs";
import { join } from "node:path";
import agent from "../../../schemas/agent.json";
import chat from "../../../schemas/chat.json";
import config from "../../../schemas/config.json";
import projectSchema from "../../../schemas/project.json";
import workflow from "../../../schemas/workflow.json";
import { safe } from "../../model/secrets/redacted.js";
import { readTextIfPresent, writeAtomically } from "../files.js";
import type { Project } from "../project.js";
import { DEFINITION_FOLDERS } from "../record/definitions.js";
import { assertNoSymlink, deskFolder, deskGuard } from "./desk-folder.js";
import { ignoreDesk } from "./reconcile-desk.js";
import { type Desk, syncDesk } from "./sync-desk.js";

/** The schemas of the files that people write, for completion in editors. */
const SCHEMAS = { agent, chat, config, project: projectSchema, workflow };

/** Makes the desk, or whatever it lacks, and syncs it. */
export async function layOutDesk(project: Project): Promise<Desk> {
  const { repo, record } = project;
  const desk = deskFolder(repo);
  ignoreDesk(project);
  for (const folder of [...DEFINITION_FOLDERS, "chat", "schemas"]) {
    assertNoSymlink(repo, folder);
    mkdirSync(join(desk, folder), { recursive: true });
  }
  const guard = deskGuard(repo);
  for (const [name, schema] of Object.entries(SCHEMAS)) {
    const [path, text] = [`schemas/${name}.json`, `${JSON.stringify(schema, undefined, 2)}\n`];
    if (readTextIfPresent(join(desk, path)) === text) continue;
    await guard(path).then(
      () => writeAtomically(join(desk, path), text),
      (error: Error) => project.warn(error.message),
    );
  }
  // A record's first commit brings skein.yaml with it.
  await record.commit((view) =>
    view.commit ? undefined : { subject: safe`Start the record`, files: new Map() },
  );
  return syncDesk(project);
}
