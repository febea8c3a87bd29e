import picomatch from "picomatch";
import { parseLooseFrontMatter } from "../../model/files/front-matter.js";

/** A file of a `rules` folder. With `paths`, it holds only for the files that fit one of them. */
export function parseRule(source: string, text: string): { paths: string[]; body: string } {
  try {
    const { list, body } = parseLooseFrontMatter(source, text);
    return { paths: list("paths") ?? [], body };
  } catch {
    // Its first line is then only a rule across the page.
    return { paths: [], body: text };
  }
}

export function fitsAny(path: string, patterns: readonly string[]): boolean {
  const given = patterns
    // Against a path in the project, a leading slash stands for its top.
    .map((pattern) => (path.startsWith("/") ? pattern : pattern.replace(/^\.?\//, "")))
    .filter(Boolean)
    // A plain name may be a folder's.
    .flatMap((pattern) =>
      pattern.includes("*") && !pattern.endsWith("/")
        ? pattern
        : [pattern, `${pattern.replace(/\/$/, "")}/**`],
    );
  return given.length > 0 && picomatch(given, { dot: true })(path);
}
