/** The lines of each hunk of a result's `diff`, with their signs. */
export function hunksOf(diff: string): string[][] {
  return `\n${diff}`
    .replace(/\n$/, "")
    .split("\n@@\n")
    .slice(1)
    .map((hunk) => hunk.split("\n"));
}

/** A diff's lines for showing. Removed and added lines each get half of `most`, so that neither crowds the other out. */
export function abridgeDiff(diff: string, most: number, see = "/diff"): string[] {
  const all = hunksOf(diff).flatMap((lines, index) => (index > 0 ? [" ⋮", ...lines] : lines));
  if (all.length <= most) return all;
  const counts = { "-": 0, "+": 0, " ": 0 };
  const shown = all.filter((line) => {
    const sign = line[0] === "-" || line[0] === "+" ? line[0] : " ";
    const isOver = counts["-"] > most / 2 || counts["+"] > most / 2;
    return ++counts[sign] <= most / 2 && !(sign === " " && isOver);
  });
  const omitted = [
    counts["-"] > most / 2 && `${counts["-"] - most / 2} more removed`,
    counts["+"] > most / 2 && `${counts["+"] - most / 2} more added`,
  ].filter(Boolean);
  return omitted.length > 0 ? [...shown, ` … ${omitted.join(", ")}; see ${see}`] : shown;
}
