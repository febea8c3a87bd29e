import { closeSync, constants, lstatSync, openSync, readSync } from "node:fs";
import { join } from "node:path";

/** Where a vim swap file says that its buffer is modified, and how. */
const VIM_DIRTY = { offset: 1007, value: 0x55 };

/** Whether vim or emacs has left word beside this file that someone is typing in it. */
export function hasUnsavedEdits(folder: string, name: string): boolean {
  try {
    if (lstatSync(join(folder, `.#${name}`), { throwIfNoEntry: false })) return true;
    const swap = openSync(join(folder, `.${name}.swp`), constants.O_RDONLY | constants.O_NONBLOCK);
    const flag = Buffer.alloc(1);
    try {
      readSync(swap, flag, 0, 1, VIM_DIRTY.offset);
    } finally {
      closeSync(swap);
    }
    return flag[0] === VIM_DIRTY.value;
  } catch {
    return false;
  }
}
