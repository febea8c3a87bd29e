import { createHash } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { writeAtomically } from "../files.js";
import type { Project } from "../project.js";
import type { Repository } from "../repository.js";
import { configFolder, stateFolder } from "../user-folders.js";

// Trust is one file for each thing trusted, in the user's configuration, where no clone or fetch can put one.

export function digestOf(...parts: readonly unknown[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 32);
}

/** Covers what only instructs a model: skills, tracked agents and commands. */
export const PROJECT_DIGEST = "project";

export const setupDigest = (command: string) => digestOf("set-up command", command);

const trustFolder = ({ repo }: Project) => join(configFolder(), "trust", digestOf(repo.commonDir));

export const ownRecordFile = (repo: Repository) => join(stateFolder(), "records", digestOf(repo.commonDir));

export function isTrusted(project: Project, digest: string): boolean {
  return existsSync(join(trustFolder(project), digest));
}

export const isProjectTrusted = (project: Project) => isTrusted(project, PROJECT_DIGEST);

export const isSetupTrusted = (project: Project, command: string) => isTrusted(project, setupDigest(command));

/** `label` is for a person who looks in the folder. */
export function storeTrust(project: Project, digest: string, label: string): void {
  writeAtomically(join(trustFolder(project), digest), `${label}\n`);
}

/** Makes the project's hooks, servers, set-up command, skills, tracked agents and commands inert again. */
export function revokeTrust(project: Project): void {
  rmSync(trustFolder(project), { recursive: true, force: true });
}
