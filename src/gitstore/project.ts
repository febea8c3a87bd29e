import type { Redactor } from "../model/secrets/redactor.js";
import { recoverAbandonedWork } from "./live/recover.js";
import { RecordStore } from "./record/record-store.js";
import { findRepository, type Repository } from "./repository.js";

/** One repository, opened. Every operation takes this. */
export interface Project {
  readonly repo: Repository;
  readonly record: RecordStore;
  /** Loaded on first use; it knows the secrets in the environment and in nearby .env files. */
  redactor(): Promise<Redactor>;
  /** Reports a problem that does not stop the operation. */
  warn(message: string): void;
}

export interface ProjectOptions {
  onWarning?: (message: string) => void;
}

/** Refuses a record it cannot read, then commits whatever a dead process left in its journal. */
export async function openProject(cwd: string, options: ProjectOptions = {}): Promise<Project> {
  const repo = await findRepository(cwd);
  let redactor: Promise<Redactor> | undefined;
  const project: Project = {
    repo,
    record: new RecordStore(repo),
    redactor() {
      redactor ??= import("./secrets.js").then(({ createRedactor }) => createRedactor(repo));
      return redactor;
    },
    warn: options.onWarning ?? ((message) => process.emitWarning(message)),
  };
  await project.record.view();
  await recoverAbandonedWork(project);
  return project;
}
