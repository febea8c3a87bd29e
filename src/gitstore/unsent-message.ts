import { join } from "node:path";
import { newId } from "../model/ids.js";
import { writeAtomically } from "./files.js";
import { stateFolder } from "./user-folders.js";

/** Keeps a message that no session could take, readable by this user only, and returns where. */
export function saveUnsentMessage(message: string): string {
  const path = join(stateFolder(), "unsent", `${newId()}.md`);
  writeAtomically(path, message, 0o600);
  return path;
}
