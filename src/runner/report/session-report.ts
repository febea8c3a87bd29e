import type { Project } from "../../gitstore/project.js";
import type { SessionReport } from "../../render/html/session/transcript.js";
import { inspectSession } from "../sessions/inspect-session.js";

export async function readSessionReport(project: Project, id: string): Promise<SessionReport> {
  const warnings: string[] = [];
  const details = await inspectSession({ ...project, warn: (message) => warnings.push(message) }, id);
  return sessionReport(project, { ...details, warnings, relatives: [] });
}

/** Adds the change set, and passes the warnings on. */
export async function sessionReport(project: Project, report: SessionReport): Promise<SessionReport> {
  for (const warning of report.warnings) project.warn(warning);
  // A single patch is the whole change set already.
  if (report.entries.filter((entry) => "patch" in entry && entry.patch).length <= 1) return report;
  const { sessionPatch } = await import("../../gitstore/changes/session-patch.js");
  return { ...report, patch: await sessionPatch(project, report) };
}
