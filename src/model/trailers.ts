/** The commit trailers that lead from a commit, in the record or in code, to what made it. */
export const TRAILERS = { sessions: "Skein-Session", runs: "Skein-Run", entries: "Skein-Entry" } as const;

export const sessionTrailer = (id: string) => ({ [TRAILERS.sessions]: id });
export const runTrailer = (id: string) => ({ [TRAILERS.runs]: id });

/** The ids that a message names. They are looked for anywhere, because a squash indents the messages that it gathers. */
export function idsInTrailers(message: string, kind: keyof typeof TRAILERS): string[] {
  const trailer = new RegExp(`^[ \\t]*${TRAILERS[kind]}: ([k-z]{12})\\s*$`, "gm");
  return Array.from(message.matchAll(trailer), ([, id = ""]) => id);
}
