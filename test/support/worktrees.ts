import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { openProject } from "../../src/gitstore/project.js";
import { call, sandbox } from "./sandbox.js";

export const numbered = (changes = {}, count = 12) =>
  Array.from({ length: count }, (_, at) => `${changes[at + 1] ?? `line number ${at + 1}`}\n`).join("");

/** The model runs a message that starts with `$ ` through its bash tool, and answers anything else. */
export function obedientModel({ messages }) {
  const last = messages.findLast(
    ({ role, content }) => role !== "user" || !content.startsWith("This is a new"),
  );
  const command = last.role === "user" && /^\$ ([\s\S]*)/.exec(last.content)?.[1];
  return command ? call("bash", { command }) : "Done.";
}

/** A sandbox whose project is also open in this process, with that model. */
export async function projectBox(options = {}) {
  const box = await sandbox({ replies: obedientModel, ...options });
  for (const name of Object.keys(process.env))
    if (/^(XDG|GIT|SKEIN)_/.test(name)) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(box.env)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
  const warnings = [];
  const open = (cwd = box.root) => openProject(cwd, { onWarning: (message) => warnings.push(message) });
  /** The same helpers, in another checkout. */
  const at = (folder) => ({
    path: (name) => join(folder, name),
    read: (name) => box.read(join(folder, name)),
    exists: (name) => box.exists(join(folder, name)),
    write: (name, content) => box.write(join(folder, name), content),
    git: (...args) => box.git("-C", folder, ...args),
  });
  const commit = (files, message = "Change", folder = box.root) => {
    for (const [name, content] of Object.entries(files)) at(folder).write(name, content);
    at(folder).git("add", "--", ...Object.keys(files));
    at(folder).git("commit", "--quiet", `--message=${message}`);
  };
  return { ...box, project: await open(), open, warnings, at, commit };
}
