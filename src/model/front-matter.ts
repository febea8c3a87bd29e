import matter from "gray-matter";
import { usageError } from "./user-error.js";
import { parseYamlFile, type YamlFile } from "./yaml-file.js";

/** Splits a Markdown file into its YAML, empty when there is none, and its body. */
export function parseFrontMatter(file: string, text: string): { yaml: YamlFile; body: string } {
  // gray-matter would run a `---js` block, so it only ever sees files that open with a bare fence.
  const opening = /^\ufeff?---[ \t]*(?=\r?\n)/.exec(text);
  if (!opening) return { yaml: parseYamlFile(file, ""), body: text };
  if (!/\n---[ \t]*(\r?\n|$)/.test(text)) {
    throw usageError(
      "invalid-file",
      `${file}:1:1: the front matter is never closed`,
      "end it with a line of ---",
    );
  }
  let source = "";
  const capture = (block: string) => {
    source = block;
    return {};
  };
  const { content } = matter(`---${text.slice(opening[0].length)}`, { engines: { yaml: capture } });
  return { yaml: parseYamlFile(file, `${source.replace(/\r$/, "")}\n`), body: content };
}
