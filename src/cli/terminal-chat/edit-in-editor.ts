import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readTextIfPresent } from "../../gitstore/files.js";
import { openEditor } from "../open-editor.js";

/** The message as the person's editor left it. If the editor fails, the file stays and the error names it. */
export async function editInEditor(message: string): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), "skein-message-"));
  const path = join(folder, "message.md");
  writeFileSync(path, message);
  await openEditor(path);
  const edited = readTextIfPresent(path) ?? message;
  rmSync(folder, { recursive: true, force: true });
  return edited.replaceAll("\r\n", "\n").trimEnd();
}
