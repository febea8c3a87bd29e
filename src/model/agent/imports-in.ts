const CODE = /^[ \t]*(`{3,}|~{3,})[\s\S]*?(?:^[ \t]*\1|(?![\s\S]))|`[^`\n]*`/gm;

/** The paths that an instruction file names as `@path`, outside code. */
export function importsIn(markdown: string): string[] {
  const mentions = markdown.replace(CODE, " ").matchAll(/(?<=^|[\s(])@((?:\\ |\S)+)/g);
  return Array.from(mentions, ([, path = ""]) =>
    path.replace(/#.*|[.,;:!?)]{1,5}$/, "").replaceAll("\\ ", " "),
  );
}
