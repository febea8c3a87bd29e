import { rmSync } from "node:fs";
import { join } from "node:path";
import { isId, newId } from "../model/ids.js";
import { readTextIfPresent, writeAtomically } from "./files.js";
import { stateFolder } from "./user-folders.js";

const pathOf = (id: string, ending: string) => join(stateFolder(), "unsent", `${id}.${ending}`);

/** Keeps a message that no session could take, and how it was to be sent, readable by this user only. */
export function keepMessage(message: string, options: object): { id: string; path: string } {
  const id = newId();
  writeAtomically(pathOf(id, "json"), JSON.stringify(options), 0o600);
  writeAtomically(pathOf(id, "md"), message, 0o600);
  return { id, path: pathOf(id, "md") };
}

export function readKeptMessage(id: string): { message: string; options: object } | undefined {
  const message = isId(id) ? readTextIfPresent(pathOf(id, "md")) : undefined;
  if (message === undefined) return undefined;
  return { message, options: JSON.parse(readTextIfPresent(pathOf(id, "json")) ?? "{}") };
}

export function dropKeptMessage(id: string): void {
  for (const ending of ["md", "json"]) rmSync(pathOf(id, ending), { force: true });
}
