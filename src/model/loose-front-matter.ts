import { parseFrontMatter } from "./front-matter.js";
import { codeOf, usageError } from "./user-error.js";

export interface LooseFile {
  /** A field as one line of text. */
  text(key: string): string | undefined;
  fields: Readonly<Record<string, unknown>>;
  body: string;
}

/** For files written for other tools, which accept `description: Use when: testing` though it is not YAML. */
export function parseLooseFrontMatter(file: string, source: string): LooseFile {
  const text = source.replaceAll("\r\n", "\n").trimStart();
  let parsed: ReturnType<typeof parseFrontMatter>;
  try {
    parsed = parseFrontMatter(file, text);
  } catch (error) {
    if (codeOf(error) !== "invalid-yaml") throw error;
    const end = text.search(/\n---[ \t]*(\n|$)/);
    parsed = parseFrontMatter(file, quoteProse(text.slice(0, end)) + text.slice(end));
  }
  const value = parsed.yaml.value ?? {};
  if (typeof value !== "object" || Array.isArray(value))
    throw usageError(
      "invalid-file",
      `${file}:2:1: the front matter has no keys`,
      "write lines of `key: value`",
    );
  const fields: Record<string, unknown> = { ...value };
  return {
    fields,
    body: parsed.body,
    text(key) {
      const field = fields[key];
      if (Array.isArray(field)) return `[${field.join(", ")}]`;
      return typeof field === "object"
        ? undefined
        : field?.toString().replace(/\s+/g, " ").trim() || undefined;
    },
  };
}

function quoteProse(yaml: string): string {
  return yaml.replace(
    /^(description|argument-hint|when_to_use|compatibility):[ \t]*([^\s|>].*(?:\n[ \t]+.*)*)/gm,
    (line, key: string, value: string) =>
      /^"([^"\\]|\\.)*"\s*$|^'[^']*'\s*$/.test(value) ? line : `${key}: ${JSON.stringify(value)}`,
  );
}
