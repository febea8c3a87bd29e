import { createHash } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { UserError } from "../../model/base/errors.js";
import type { Project } from "../record/project.js";
import { configFolder, writeAtomically } from "../system/files.js";

// Trust is one file for each thing trusted, in the user's configuration, where no clone or fetch can put one.

/** A short name for these values, fit for a file. Stored trust depends on it staying the same. */
export function digestOf(...parts: readonly unknown[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 32);
}

/** Covers what only instructs a model: skills, tracked agents and commands. */
export const PROJECT_DIGEST = "project";

export const setupDigest = (command: string) => digestOf("set-up command", command);

const trustFolder = ({ repo }: Project) => join(configFolder(), "trust", digestOf(repo.commonDir));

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

/** Guards against accident only: an agent that means to can unset the variable. `what` is such as "granting trust". */
export function refuseInsideAgentShell(what: string): void {
  if (!process.env.SKEIN_AGENT_SESSION) return;
  throw new UserError(
    "agent-shell",
    `${what} is for a person, and this is an agent's shell`,
    "ask the person to do it in their own terminal",
  );
}
