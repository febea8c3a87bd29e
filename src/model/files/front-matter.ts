import matter from "gray-matter";
import { UserError, usageError } from "../base/errors.js";
import { fieldsOf, isRecord } from "../base/json.js";
import { parseYamlFile, type YamlFile } from "./yaml-file.js";

const neverClosed = (file: string) =>
  usageError("invalid-file", `${file}:1:1: the front matter is never closed`, "end it with a line of ---");

/** Splits a Markdown file into its YAML, empty when there is none, and its body. */
export function parseFrontMatter(file: string, text: string): { yaml: YamlFile; body: string } {
  // Only a bare fence opens front matter: after `---js`, gray-matter would run what follows.
  if (!/^\ufeff?---[ \t]*\r?\n/.test(text)) return { yaml: parseYamlFile(file, ""), body: text };
  // gray-matter would take the whole file for YAML.
  if (!/\n---[ \t]*(\r?\n|$)/.test(text)) throw neverClosed(file);
  const { data, content } = matter(text, {
    // The block ends before the last line's \n, which would leave its \r in the value.
    engines: { yaml: (block) => ({ yaml: parseYamlFile(file, `${block.replace(/\r$/, "")}\n`) }) },
  });
  return { yaml: data.yaml ?? parseYamlFile(file, ""), body: content };
}

/** A key is found in any letter case, with or without its hyphens. */
export interface LooseFile {
  keys: string[];
  value(key: string): unknown;
  /** A field as one line of text. */
  text(key: string): string | undefined;
  flag(key: string): boolean | undefined;
  /** A list, or words between commas or spaces. A word may end in a pattern, as `Bash(git diff *)` does. */
  list(key: string): string[] | undefined;
  body: string;
}

const plainKey = (key: string) => key.toLowerCase().replace(/[-_]/g, "");

/**
 * For files written for other tools, which accept `description: Use when: testing` though it is not YAML.
 * Each key is read by itself, and one whose value is not YAML is taken as text.
 */
export function parseLooseFrontMatter(file: string, source: string): LooseFile {
  const whole = source.replace(/\r\n?/g, "\n").trimStart();
  const [block = "", yaml = ""] = /^---[ \t]*\n((?:.*\n)*?)[ \t]?---[ \t]*(?:\n|$)/.exec(whole) ?? [];
  if (!block && /^---[ \t]*\n/.test(whole)) throw neverClosed(file);
  const written = fieldsIn(file, yaml);
  const fields = new Map(written.map(([key, field]) => [plainKey(key), field]));
  const value = (key: string) => fields.get(plainKey(key)) ?? undefined;
  const text = (key: string) => {
    const field = value(key);
    if (Array.isArray(field)) return `[${field.join(", ")}]`;
    return typeof field === "object" ? undefined : field?.toString().replace(/\s+/g, " ").trim() || undefined;
  };
  return {
    keys: written.map(([key]) => key),
    body: whole.slice(block.length),
    value,
    text,
    flag: (key) => (text(key) === undefined ? undefined : /^(true|yes|on|1)$/i.test(text(key) ?? "")),
    list(key) {
      const field = value(key);
      if (Array.isArray(field)) return field.map((item) => String(item).trim());
      if (isRecord(field)) return Object.keys(field).filter((name) => field[name] === true);
      return field === undefined ? undefined : [...(String(field).match(WORD) ?? [])];
    },
  };
}

const WORD = /(?!-\s)(?:\{[^}]*\}|[^\s,("'[\]])+(\([^)]*\))?/g;
/** The lines of an example conversation in a description only look like keys. */
const KEY =
  /^(?=(?!(?:user|assistant):)["']?(?:[a-z][\w-]*|Name|Description|Tools|Model|Hooks|Paths)["']?[ \t]*:(?!\/\/))/m;
const PROSE = ["description", "argumenthint", "whentouse", "compatibility"];

function fieldsIn(file: string, yaml: string): [string, unknown][] {
  const indent = /^ *(?=[^\s#])/m.exec(yaml)?.[0] ?? "";
  const lines = yaml.replace(new RegExp(`^(#.*\n|${indent})`, "gm"), "");
  return lines.split(KEY).flatMap((block): [string, unknown][] => {
    const [, key, rest = ""] = /^["']?([\w-]+)["']?[ \t]*:[ \t\u00a0]*(.*)/s.exec(block) ?? [];
    if (!key) return Object.entries(fieldsOf(leniently(file, block)));
    if (PROSE.includes(plainKey(key)) && !/^[|>]|^"([^"\\]|\\.)*"\s*$|^'([^']|'')*'\s*$/s.test(rest))
      return [[key, rest]];
    const parsed = leniently(file, `value: ${rest}`);
    return [
      [key, parsed ? fieldsOf(parsed).value : rest.trim().replace(/^[|>][-+]?\s|^(["'])(.*)\1$/s, "$2")],
    ];
  });
}

/** Undefined for what is not YAML. */
function leniently(file: string, yaml: string): unknown {
  try {
    return parseYamlFile(
      file,
      yaml.replace(/^[ \t\u00a0]+/gm, (space) => space.replace(/\t/g, "  ").replace(/\u00a0/g, " ")),
    ).value;
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}
