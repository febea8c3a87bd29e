import { statusFile } from "../../gitstore/chat-files/chat-store.js";
import { deskGuard, hasDesk } from "../../gitstore/desk/desk-folder.js";
import { readTextIfPresent, writeAtomically } from "../../gitstore/files.js";
import type { Project } from "../../gitstore/project.js";
import { readLiveSessions } from "../../gitstore/sessions/live-session.js";
import { headerPath } from "../../gitstore/sessions/read-session.js";
import { parseHeader } from "../../model/session/parse-entry.js";
import type { BusySession } from "../../render/status-file.js";
import type { Chat } from "./chat.js";

/** Sessions that ask a question, and running ones that are not just a part of something else. */
export async function busySessions(project: Project, chats: readonly Chat[]): Promise<BusySession[]> {
  const busy: BusySession[] = [];
  for (const [id, { liveness, progress, header: unsaved }] of readLiveSessions(project.repo)) {
    if (liveness === "idle" || !progress) continue;
    // The header alone, since this runs all through a reply and the transcript may be long.
    const stored = await (await project.record.view()).readText(headerPath(id));
    const header = stored === undefined ? unsaved : parseHeader(headerPath(id), stored);
    if (!header) continue;
    const { title, origin } = header;
    const question = progress.question ?? undefined;
    const chat = chats.find(({ session }) => session === id);
    if (question || chat || (origin?.kind !== "workflow" && origin?.kind !== "subagent"))
      busy.push({ id, title, question, chat: chat?.name, queued: chat?.queued ?? 0 });
  }
  return busy;
}

export async function writeStatus({ repo }: Project, text: string): Promise<void> {
  if (!hasDesk(repo) || readTextIfPresent(statusFile(repo)) === text) return;
  await deskGuard(repo)("status.md");
  writeAtomically(statusFile(repo), text);
}
