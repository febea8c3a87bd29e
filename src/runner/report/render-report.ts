import type { Project } from "../../gitstore/project.js";
import { idsStartingWith } from "../../gitstore/record/find-id.js";
import { projectName } from "../../gitstore/report/project-name.js";
import { matchId } from "../../model/ids.js";
import { turnsOf } from "../../model/session/entry.js";
import { codeOf, usageError } from "../../model/user-error.js";
import { ASSETS } from "../../render/html/assets.js";
import { fileDocument, type Page } from "../../render/html/document.js";
import { fileLinks } from "../../render/html/links.js";
import { sessionPage } from "../../render/html/session/session-page.js";
import type { SessionReport } from "../../render/html/session/transcript.js";
import { relativesAmong } from "./session-pages.js";
import { readSessionReport } from "./session-report.js";

/** One self-contained page: a session with its subagents, or a run with its sessions and theirs. */
export async function renderReport(project: Project, prefix: string): Promise<{ id: string; html: string }> {
  const { id, isRun } = await findSubject(project, prefix);
  const run = isRun ? await (await import("./run-report.js")).readRunReport(project, id, []) : undefined;
  const wanted = run ? run.state.attempts.flatMap(({ assigned }) => assigned?.session ?? []) : [id];
  const sessions = await readWithSubagents(project, wanted, run ? undefined : id);
  const rows = sessions.map(({ row }) => row);
  const relativesOf = relativesAmong(rows);
  const ids = new Set([id, ...rows.map((row) => row.id)]);
  const pages: { page: Page; id: string }[] = [];
  if (run) {
    const { runPage } = await import("../../render/html/run/run-page.js");
    pages.push({ page: await runPage({ ...run, sessions: rows }, fileLinks(ids, id)), id: "top" });
  }
  for (const session of sessions) {
    const links = fileLinks(ids, session.header.id);
    pages.push({
      page: await sessionPage({ ...session, relatives: relativesOf(session.row) }, links),
      id: links.id("top"),
    });
  }
  return { id, html: fileDocument(pages, projectName(project.repo), ASSETS) };
}

async function findSubject(project: Project, prefix: string): Promise<{ id: string; isRun: boolean }> {
  const typed = prefix.trim().toLowerCase();
  const [sessions, runs] = await Promise.all([
    idsStartingWith(project, "sessions", typed),
    idsStartingWith(project, "runs", typed),
  ]);
  if (!typed || sessions.length + runs.length === 0) {
    throw usageError(
      "unknown-id",
      `no session or run has the id "${prefix}"`,
      "see `skein session list` and `skein run list`",
    );
  }
  if (sessions.length > 0 && runs.length > 0) {
    throw usageError(
      "ambiguous-id",
      `"${prefix}" matches session ${sessions[0]} and run ${runs[0]}`,
      "type more of the id",
    );
  }
  return runs.length > 0
    ? { id: matchId("runs", typed, runs), isRun: true }
    : { id: matchId("sessions", typed, sessions), isRun: false };
}

/** A session other than `required` may have been deleted or never fetched, and is then left out. */
async function readWithSubagents(
  project: Project,
  first: readonly string[],
  required?: string,
): Promise<SessionReport[]> {
  const sessions: SessionReport[] = [];
  const ids = new Set(first);
  for (const id of ids) {
    try {
      const session = await readSessionReport(project, id, []);
      sessions.push(session);
      for (const step of turnsOf(session.entries).flatMap(({ steps }) => steps)) {
        if (step.kind === "result") for (const child of step.sessions ?? []) ids.add(child);
      }
    } catch (error) {
      if (id === required || codeOf(error) !== "unknown-session") throw error;
    }
  }
  return sessions;
}
