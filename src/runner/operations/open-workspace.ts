import { existsSync } from "node:fs";
import { currentWorkspace } from "../../gitstore/config/workspaces.js";
import type { Project } from "../../gitstore/record/project.js";
import { messageOf } from "../../model/base/errors.js";
import { openProject } from "./open.js";

/** What `read` finds in each project of the current workspace. One that cannot be read is reported and passed over. */
export async function readEachProject<Found>(
  options: Pick<Project, "warn">,
  read: (project: Project) => Promise<Found>,
): Promise<Found[]> {
  const found = (await openWorkspace(options)).map((project) =>
    read(project)
      .then((one) => [one], passOver(options, project.repo.root))
      .finally(project.close),
  );
  return (await Promise.all(found)).flat();
}

/** Opens the workspace's projects that are not in `seen`, and adds them to it. */
export async function openWorkspace(
  options: Pick<Project, "warn">,
  seen = new Set<string>(),
): Promise<Project[]> {
  const paths = currentWorkspace().projects.filter((path) => !seen.has(path) && existsSync(path));
  for (const path of paths) seen.add(path);
  const projects = paths.map((path) =>
    openProject(path, { onWarning: options.warn }).catch(passOver(options, path)),
  );
  return (await Promise.all(projects)).flat();
}

export const passOver =
  ({ warn }: Pick<Project, "warn">, path: string) =>
  (error: unknown): [] => {
    warn(`${path} is left out: ${messageOf(error)}`);
    return [];
  };
