import { DEFINITION_FOLDERS, SETTINGS_FILE } from "../record/definitions.js";

// Hidden files cover vim's swap files and emacs's locks; 4913 is vim's probe for a writable folder.
const SCRATCH_NAME =
  /^\.|~$|^#.*#$|^4913$|^sed\w{6}$|___jb_\w+___$|\.(sw[a-p]|bak|orig|rej|tmp|vsctmp|crswap|kate-swp|save(\.\d+)?)$|^(Thumbs\.db|desktop\.ini)$/;

/** A swap, backup or temporary file of an editor or file manager. */
export function isScratchName(name: string): boolean {
  return SCRATCH_NAME.test(name);
}

/** Whether a path in the record belongs on the desk. One that passes cannot lead out of it. */
export function isDefinitionPath(path: string): boolean {
  const [folder = "", ...names] = path.split("/");
  if (names.length === 0) return path === SETTINGS_FILE;
  return (
    DEFINITION_FOLDERS.includes(folder) &&
    names.every((name) => name !== "" && !isScratchName(name) && !/[\p{Cc}\\]/u.test(name))
  );
}
