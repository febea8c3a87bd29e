import { fieldsOf, isRecord, parseJson } from "../base/json.js";
import { capText } from "../base/limits.js";

/** One tool of a server. */
export interface ServedTool {
  name: string;
  description: string;
  inputSchema: Record<string, unknown>;
  readOnly: boolean;
  /** Its schema could make a provider refuse the whole request, so the model gets that only as text. */
  odd: boolean;
  /** The server wants a person to allow each call. */
  asks: boolean;
}

/** What a server has for the model. */
export interface ServerOffer {
  tools: readonly ServedTool[];
  instructions?: string;
  /** How many entries of its list had no name. */
  nameless?: number;
  prompts?: readonly ServedPrompt[];
}

/** A message that a server writes, which a person asks for as a slash command. */
export interface ServedPrompt {
  name: string;
  argumentNames: string[];
}

export function promptsOf(listed: readonly unknown[]): ServedPrompt[] {
  return listed.map(fieldsOf).flatMap(({ name, arguments: taken }) => {
    const argumentNames = [taken ?? []].flat().map((argument) => String(fieldsOf(argument).name));
    return typeof name === "string" ? { name, argumentNames } : [];
  });
}

/** A server that has resources gets this beside its own tools, so that agents' lists, rules and hooks hold for it. */
export const RESOURCE_TOOL = {
  name: "mcp_resources",
  description: "Read one of this server's resources. Without uri, list them.",
  inputSchema: { type: "object", properties: { uri: { type: "string" } } },
  annotations: { readOnlyHint: true },
};

/** How a server is written in the names of its tools and prompts. */
export const prefixOf = (server: string, scope: string) =>
  `mcp__${scope === "plugin" ? server.replace(/[^\w-]/g, "_") : server}__`;

const LONGEST_DESCRIPTION = 4000;

/** Reads a server's list tool by tool, so that an odd one costs no other. */
export function offerOf(
  listed: readonly unknown[],
  instructions: string | undefined,
  isJsonSchema: (schema: object) => boolean,
): ServerOffer {
  const tools = new Map<string, ServedTool>();
  let nameless = 0;
  for (const { name, description, inputSchema, annotations, _meta } of listed.map(fieldsOf)) {
    if (typeof name !== "string" || !name) nameless++;
    else if (!tools.has(name)) {
      const schema = { type: "object", properties: {}, ...fieldsOf(inputSchema) };
      tools.set(name, {
        name,
        description: typeof description === "string" ? capText(description, LONGEST_DESCRIPTION) : "",
        inputSchema: schema,
        readOnly: fieldsOf(annotations).readOnlyHint === true,
        odd: !suitsProviders(schema) || !isJsonSchema(schema),
        asks: fieldsOf(_meta)["anthropic/requiresUserInteraction"] === true,
      });
    }
  }
  const said = capText(instructions?.trim() ?? "", LONGEST_DESCRIPTION);
  return { tools: [...tools.values()], instructions: said || undefined, nameless };
}

function suitsProviders(root: { type: unknown; properties: unknown }): boolean {
  const isPlain = ([key, value]: [string, unknown]) => /^[\w.-]{1,64}$/.test(key) && isRecord(value);
  const resolves = (reference: string) =>
    reference
      .split("/")
      .reduce<unknown>((node, key, at) => (at === 0 ? key === "#" && root : fieldsOf(node)[key]), undefined);
  const isWhole = (node: unknown, depth: number): boolean => {
    if (typeof node !== "object" || node === null) return true;
    const { $ref, type, items } = fieldsOf(node);
    if (depth > 24 || (typeof $ref === "string" && !resolves($ref)) || (type === "array" && !items))
      return false;
    return Object.values(node).every((inner) => isWhole(inner, depth + 1));
  };
  return (
    root.type === "object" && Object.entries(fieldsOf(root.properties)).every(isPlain) && isWhole(root, 0)
  );
}

/** Characters of tool definitions that every request may carry. */
const BUDGET = 8000;

export const sizeOf = ({ name, description, inputSchema }: ServedTool) =>
  name.length + description.length + JSON.stringify(inputSchema).length;

/** The servers whose tools are sent with each request, smallest first. The model must look for those of the others. */
export function serversThatFit<Server extends { alwaysLoad?: boolean; size: number }>(
  servers: readonly Server[],
): Set<Server> {
  let room = BUDGET;
  const fitting = servers
    .toSorted((a, b) => a.size - b.size)
    .filter(({ alwaysLoad, size }) => {
      if (alwaysLoad !== undefined) return alwaysLoad;
      room -= size;
      return room >= 0;
    });
  return new Set(fitting);
}

const wordsOf = (text: string) =>
  text
    .replace(/(?<=[a-z])(?=[A-Z])/g, " ")
    .toLowerCase()
    .match(/[\p{L}\p{N}]+/gu) ?? [];

/** The tools that a query names, or else those that share words with it, best first. A rare word counts for more. */
export function rankTools<Item extends { name: string; description: string }>(
  tools: readonly Item[],
  query: string,
): Item[] {
  const given = query.split(/[\s,]+/);
  const named = tools.filter(({ name }) =>
    given.some(
      (word) => name === word || ((given.length === 1 || /[_-]/.test(word)) && name.endsWith(`__${word}`)),
    ),
  );
  if (named.length > 0) return named;
  const scored = tools.map((tool) => {
    const [name, description] = [tool.name, tool.description].map((text) => ` ${wordsOf(text).join(" ")}`);
    return { tool, name, description, score: 0 };
  });
  for (const word of new Set(wordsOf(query))) {
    const stem = (/^\w+$/.test(word) ? " " : "") + word.replace(/(?<=...)(ing|ed|e?s)$/, "");
    const having = scored.filter(({ name, description }) => `${name}${description}`.includes(stem));
    const weight = Math.log(1 + tools.length / having.length);
    for (const entry of having) entry.score += weight * (entry.name?.includes(stem) ? 3 : 1);
  }
  return scored
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .map(({ tool }) => tool);
}

/** A result's lines, and its structured content unless one of them says the same. */
export function withStructured(lines: readonly string[], structured: unknown): string {
  const json = JSON.stringify(structured);
  const isRepeated = lines.some((line) => JSON.stringify(parseJson(line)) === json);
  return [...lines, ...(json === undefined || isRepeated ? [] : [json])].join("\n") || "[No output.]";
}
