import { rmSync } from "node:fs";
import { join } from "node:path";
import { readSave } from "../../model/chat-file/chat-state.js";
import { asDraft, joinDrafts, splitChatText } from "../../model/chat-file/chat-text.js";
import { deskGuard } from "../desk/desk-folder.js";
import { readTextIfPresent, writeAtomically } from "../files.js";
import type { Project } from "../project.js";
import { chatFilesFolder, chatNames, forgetChat, readChatState, statusFile } from "./chat-store.js";

/** Removes deleted sessions from the desk. A chat file with unsent text stays, with only that. */
export async function forgetChatFiles({ repo }: Project, sessions: readonly string[]): Promise<void> {
  const guard = deskGuard(repo);
  const isOurs = (path: string) =>
    guard(path).then(
      () => true,
      () => false,
    );
  const mentionsOne = (text: string) => sessions.some((id) => text.includes(id));
  for (const name of chatNames(repo)) {
    if (!(await isOurs(`chat/${name}`))) continue;
    const path = join(chatFilesFolder(repo), name);
    const state = readChatState(repo, name);
    const text = splitChatText(readTextIfPresent(path)?.replaceAll("\r\n", "\n") ?? "", state?.token);
    if (!mentionsOne(state?.settings?.session ?? text.head)) continue;
    // The file may still end with a message that was sent, such as the command that deleted the session.
    const save = state && readSave(state, text, { view: "", draft: "" });
    const unsent = [
      state?.returned ?? "",
      ...(state?.queue ?? []).map((message) => message.text),
      save?.accepted?.text ?? save?.draft ?? text.draft,
    ];
    const draft = asDraft(unsent.reduce(joinDrafts));
    forgetChat(repo, name);
    if (draft) writeAtomically(path, draft);
    else rmSync(path, { force: true });
  }
  const lines = readTextIfPresent(statusFile(repo))?.split("\n") ?? [];
  if (lines.some(mentionsOne) && (await isOurs("status.md")))
    writeAtomically(statusFile(repo), lines.filter((line) => !mentionsOne(line)).join("\n"));
}
