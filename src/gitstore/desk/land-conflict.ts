import type { Project } from "../project.js";
import { isDefinitionPath } from "./definition-path.js";
import { deskText, readDeskFile, replaceDeskFile } from "./desk-files.js";
import { deskGuard } from "./desk-folder.js";
import { layOutDesk } from "./lay-out-desk.js";
import { mergeText } from "./merge-text.js";
import { withDeskLock } from "./reconcile-desk.js";

/**
 * Puts text with conflict markers on the desk, in place of the version that the record now holds.
 * The file is a problem, and is not committed, until a person removes the markers.
 */
export async function landConflict(project: Project, path: string, marked: string): Promise<void> {
  if (!isDefinitionPath(path)) throw new Error(`${path} is not a definition`);
  const { repo } = project;
  const { view } = await layOutDesk(project);
  const base = (await view.readText(path)) ?? "";
  await withDeskLock(project, async () => {
    await deskGuard(repo)(path);
    for (;;) {
      // The desk may hold an edit that was refused, which must survive too.
      const bytes = readDeskFile(repo, path);
      const ours = bytes ? deskText(path, bytes) : base;
      const { text } = await mergeText({ base, ours, theirs: marked, labels: ["saved here", "from sync"] });
      if (replaceDeskFile(repo, path, bytes, text)) return;
    }
  });
}
