/** The text in a code fence longer than any run of backticks inside it. */
export function fence(text: string, language = ""): string {
  let longest = 2;
  for (const [run] of text.matchAll(/`{3,}/g)) longest = Math.max(longest, run.length);
  const ticks = "`".repeat(longest + 1);
  return `${ticks}${language}\n${text}\n${ticks}`;
}

/** The ticks of the code fence that this Markdown ends inside, if any, and the lines outside fences that start as HTML does. */
export function scanFences(markdown: string): { open: string; htmlLines: string[] } {
  let open = "";
  const htmlLines: string[] = [];
  for (const [line, ticks, rest = ""] of markdown.matchAll(/^ {0,3}(?:(`{3,}|~{3,})(.*)|<.*)/gm)) {
    if (ticks === undefined) {
      if (!open) htmlLines.push(line);
    } else if (!open) open = ticks;
    else if (ticks.startsWith(open) && !rest.trim()) open = "";
  }
  return { open, htmlLines };
}
