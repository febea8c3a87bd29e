const SHOWN = 10;

/** Files for a message: the first few, and how many more there are. */
export function nameFiles(paths: readonly string[]): string {
  const more = paths.length > SHOWN ? ` and ${paths.length - SHOWN} more` : "";
  return paths.slice(0, SHOWN).join(", ") + more;
}
