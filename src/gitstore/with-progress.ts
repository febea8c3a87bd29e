import type { Project } from "./project.js";

/** Says what is going on while a step lasts. Not for one in which git may ask for a password. */
export function withProgress<T>(
  project: Project,
  text: string,
  step: () => Promise<T>,
  atOnce = false,
): Promise<T> {
  project.progress(text, atOnce);
  return step().finally(() => project.progress());
}
