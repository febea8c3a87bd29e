/** For each `@path` or `@"path"` that starts a word, the paths it may mean, the most literal first. */
export function mentionsIn(message: string): string[][] {
  const found = message.matchAll(/(?<![^\s([])@(?:"([^"\n]{1,1000})"|((?:\\ |\S){1,1000}))/g);
  const distinct = new Map(Array.from(found, (match) => [match[0], match]));
  return Array.from(distinct.values(), ([, quoted, bare = ""]) => {
    if (quoted) return [quoted];
    const path = bare.replaceAll("\\ ", " ");
    const unpunctuated = path.replace(/(?:['’]s)?[.,;:!?)\]'"`。，、？！]{0,8}$/, "");
    const withoutLines = unpunctuated.replace(/(?::|#L)\d[\dL:-]{0,20}$/, "");
    return [...new Set([path, unpunctuated, withoutLines])].filter(Boolean);
  });
}

/** How to write a path so that `mentionsIn` reads it back. */
export function formatMention(path: string): string {
  return /\s/.test(path) ? `@"${path}"` : `@${path}`;
}
