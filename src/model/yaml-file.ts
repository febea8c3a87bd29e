import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from "yaml";
import { isRecord } from "./json.js";
import { usageError } from "./user-error.js";
import { fitsAsMeant, schemaProblems, type Validator } from "./validation.js";
import { type ValueOptions, yamlValue } from "./yaml-value.js";

export interface YamlFile {
  value: unknown;
  /** `file:line:column` of a key or item, or of its nearest ancestor that is written out. */
  locate(path: readonly (string | number)[]): string;
}

/** Parses YAML that a person wrote. `firstLine` is where the text starts in its file. */
export function parseYamlFile(
  file: string,
  text: string,
  firstLine = 1,
  options: ValueOptions = {},
): YamlFile {
  if (text.includes("\0"))
    throw usageError("invalid-yaml", `${file} is not UTF-8 text; it may be UTF-16`, "save it as UTF-8");
  const lineCounter = new LineCounter();
  const document = parseDocument(asMeant(text), {
    lineCounter,
    schema: "core",
    uniqueKeys: false,
    prettyErrors: false,
    logLevel: "error",
  });
  const at = (offset: number) => {
    const { line, col } = lineCounter.linePos(offset);
    return `${file}:${Math.max(line, 1) + firstLine - 1}:${Math.max(col, 1)}`;
  };
  const [error] = document.errors;
  if (error) {
    const hint =
      error.code === "TAB_AS_INDENT"
        ? "indent with spaces"
        : "fix the YAML there; a value that holds `: ` or starts with a symbol needs quotes";
    throw usageError("invalid-yaml", `${at(error.pos[0])}: ${error.message}`, hint);
  }
  const value = yamlValue(document.contents, options, (node, message, hint) => {
    throw usageError("invalid-yaml", `${at((isNode(node) && node.range?.[0]) || 0)}: ${message}`, hint);
  });
  return { value, locate: (path) => at(offsetOf(document, path)) };
}

/** Old line ends, and the no-break spaces that a copy from a web page leaves in indentation and after keys. */
function asMeant(text: string): string {
  const lines = text.replace(/\r(?!\n)/g, "\n");
  if (!lines.includes("\u00a0")) return lines;
  return lines.replace(/^(?:[ \u00a0]|-(?=[ \u00a0]))*(?:[\w.-]+:[ \u00a0]+)?/gm, (start) =>
    start.replaceAll("\u00a0", " "),
  );
}

/** The file's value if it fits the schema. A key with an empty value counts as left out. */
export function checkYamlFile<T>(file: YamlFile, validate: Validator<T>): T {
  const value = withoutEmptyValues(file.value ?? {});
  if (fitsAsMeant(validate, value)) return value;
  const problems = schemaProblems(validate);
  const message = problems.map((problem) => `${file.locate(problem.path)}: ${problem.message}`).join("\n");
  throw usageError("invalid-file", message, problems[0]?.hint ?? "correct the file and try again");
}

function withoutEmptyValues(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutEmptyValues);
  if (!isRecord(value)) return value;
  const filled = Object.entries(value).filter(([, item]) => item !== null);
  return Object.fromEntries(filled.map(([key, item]) => [key, withoutEmptyValues(item)]));
}

function offsetOf(document: Document, path: readonly (string | number)[]): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const part of path) {
    const pair = isMap(node)
      ? node.items.find(({ key }) => isScalar(key) && key.source === String(part))
      : undefined;
    const written = isSeq(node) ? node.items[Number(part)] : pair?.key;
    if (!isNode(written)) break;
    offset = written.range?.[0] ?? offset;
    node = pair ? pair.value : written;
  }
  return offset;
}
