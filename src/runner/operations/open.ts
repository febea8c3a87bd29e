import { noticeOutsideMove } from "../../gitstore/config/fetched-marks.js";
import { type Entrance, enterRepository } from "../../gitstore/git/repository.js";
import { replaceSymlinks } from "../../gitstore/live/local-state.js";
import type { Project } from "../../gitstore/record/project.js";
import { RecordStore } from "../../gitstore/record/record-store.js";
import { messageOf } from "../../model/base/errors.js";
import type { Notice } from "../../model/base/notice.js";
import type { Redactor } from "../../model/secrets/redactor.js";
import { recoverAbandonedWork, recoverCheckouts, recovery } from "./recovery/recover.js";

export interface ProjectOptions {
  onWarning?: (message: string) => void;
  /** More MCP servers, by name and as `.mcp.json` has them. They need no trust. */
  mcpServers?: Readonly<Record<string, object>>;
  onProgress?: Project["progress"];
  /** Told when a run or session waits, fails or ends. The user's `notify` command is called either way. */
  onNotice?: (notice: Notice) => void;
}

/** Mends the record or refuses one that it cannot read, then commits whatever a dead process left in its journal. */
export async function openProject(cwd: string, options: ProjectOptions = {}): Promise<Project> {
  return openRepository(await enterRepository(cwd), options);
}

export async function openRepository(entrance: Entrance, options: ProjectOptions): Promise<Project> {
  const { repo } = entrance;
  let redactor: Promise<Redactor> | undefined;
  const warn = options.onWarning ?? ((message: string) => process.emitWarning(message));
  const project: Project = {
    repo,
    record: new RecordStore(entrance, { warn, beforeMove: (view) => noticeOutsideMove(repo, view) }),
    recovery,
    mcpServers: options.mcpServers,
    redactor() {
      redactor ??= import("../../gitstore/config/secrets.js").then(({ createRedactor }) =>
        createRedactor(project),
      );
      return redactor;
    },
    notify(notice) {
      // Work that a node, an agent or the notifier started is part of something that has its own notice.
      if (["SKEIN_RUN", "SKEIN_AGENT_SESSION", "SKEIN_NOTICE"].some((name) => process.env[name])) return;
      options.onNotice?.(notice);
      import("./notify.js")
        .then(({ deliver }) => deliver(project, notice))
        .catch((error) => warn(`you were not notified: ${messageOf(error)}`));
    },
    close: () => project.record.release(),
    progress: options.onProgress ?? (() => {}),
    warn,
  };
  try {
    replaceSymlinks(repo);
    await project.record.open();
    await recoverCheckouts(project);
    await recoverAbandonedWork(project);
  } catch (error) {
    project.close();
    throw error;
  }
  return project;
}
