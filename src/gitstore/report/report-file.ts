import { rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { usageError } from "../../model/user-error.js";
import { ifPresent, listIfPresent, readTextIfPresent } from "../files.js";
import type { Repository } from "../repository.js";
import { defaultSiteFolder, ensureFolder, startsWith } from "./site-folder.js";

const defaultFolder = (repo: Repository) => join(defaultSiteFolder(repo), "files");

/** Where a self-contained report goes: `chosen`, or a file called `name` inside it if it is a folder. */
export function reportFilePath(repo: Repository, name: string, chosen = `${defaultFolder(repo)}/`): string {
  return chosen.endsWith("/") || ifPresent(() => statSync(chosen).isDirectory())
    ? join(chosen, name)
    : chosen;
}

/** Replaces an earlier report, which begins with `mark`, or an empty file, but nothing else. */
export function writeReportFile(path: string, content: string, mark: string): void {
  if (ifPresent(() => statSync(path).size > 0) && !startsWith(path, mark)) {
    throw usageError(
      "foreign-file",
      `${path} exists and is not a skein report`,
      "remove it, or choose another name with -o",
    );
  }
  ensureFolder(dirname(path));
  writeFileSync(path, content);
}

/** Removes the reports in skein's own folder that mention any of these ids. */
export function removeReportFiles(repo: Repository, ids: readonly string[]): void {
  for (const name of listIfPresent(defaultFolder(repo))) {
    const path = join(defaultFolder(repo), name);
    const content = readTextIfPresent(path);
    if (ids.some((id) => content?.includes(id))) rmSync(path);
  }
}
