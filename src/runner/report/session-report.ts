import type { Project } from "../../gitstore/project.js";
import type { SessionRow } from "../../model/session/session-row.js";
import type { SessionReport } from "../../render/html/session/transcript.js";
import { inspectSession } from "../sessions/inspect-session.js";

export async function readSessionReport(
  project: Project,
  id: string,
  relatives: SessionRow[],
): Promise<SessionReport> {
  const warnings: string[] = [];
  const warn = (message: string) => {
    warnings.push(message);
    project.warn(message);
  };
  const details = await inspectSession({ ...project, warn }, id);
  // A single patch is the whole change set already.
  const patches = details.entries.filter((entry) => "patch" in entry && entry.patch).length;
  const patch =
    patches > 1
      ? await (await import("../../gitstore/changes/session-patch.js")).sessionPatch(project, details)
      : undefined;
  return { ...details, relatives, warnings, patch };
}
