import type { Project } from "./project.js";

const given = new WeakMap<Project, Set<string>>();

/** For a problem that every turn of a chat or watcher would find again. */
export function warnOnce(project: Project, message: string): void {
  const messages = given.get(project) ?? new Set();
  if (!messages.has(message)) project.warn(message);
  given.set(project, messages.add(message));
}
