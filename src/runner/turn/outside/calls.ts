import type { ToolCallContent, ToolCallUpdate, ToolKind } from "@agentclientprotocol/sdk";
import { quote } from "shell-quote";
import { fieldsOf, parseJson } from "../../../model/base/json.js";
import { mayUse } from "../../../model/extensions/agent.js";
import type { RuledCall } from "../../../model/extensions/judge-call.js";
import type { ToolName } from "../../../model/extensions/tools.js";
import type { OutsideAgent } from "../../providers/model.js";
import type { ActiveTurn } from "../active-turn.js";

/** Calls of these kinds are recorded under skein's names, so that every transcript reads alike. */
const RECORDED_AS: Partial<Record<ToolKind, ToolName>> = { execute: "bash", read: "read", edit: "edit" };

export function nameOf({ kind, name }: ToolCallUpdate): string {
  return (kind && RECORDED_AS[kind]) || name || (kind === "other" ? undefined : kind) || "tool";
}

export function hasInput({ rawInput }: ToolCallUpdate): boolean {
  return Object.keys(rawInput ?? {}).length > 0;
}

/** The arguments, led by something that says what the call is about where they do not. */
export function inputOf({ rawInput, title, locations }: ToolCallUpdate): Record<string, unknown> {
  const input: Record<string, unknown> =
    typeof rawInput === "object" && !Array.isArray(rawInput) ? { ...rawInput } : { input: rawInput };
  if (typeof (input.command ?? input.file_path) === "string") return input;
  return { title: locations?.[0]?.path && input.command === undefined ? locations[0].path : title, ...input };
}

/** Codex sends a command's output only in this extension of the protocol, piece by piece. */
export function printedIn({ _meta }: ToolCallUpdate): string {
  const { data } = fieldsOf(_meta?.terminal_output_delta ?? _meta?.terminal_output);
  return typeof data === "string" ? data : "";
}

export function outputOf({ content, rawOutput }: ToolCallUpdate): string {
  const shown = content?.map(describeContent).filter(Boolean).join("\n");
  if (shown || rawOutput === undefined || rawOutput === null) return shown ?? "";
  if (typeof rawOutput === "string") return rawOutput;
  const { output, formatted_output } = fieldsOf(rawOutput);
  const text = output ?? formatted_output;
  return typeof text === "string" ? text : JSON.stringify(rawOutput);
}

function describeContent(item: ToolCallContent): string {
  // The turn's patch has the change itself.
  if (item.type === "diff") return `Changed ${item.path}`;
  if (item.type !== "content") return "";
  const { content } = item;
  if (content.type === "text") return /^(`{3,})\w*\n(.*)\n\1\s*$/s.exec(content.text)?.[2] ?? content.text;
  if (content.type === "resource")
    return "text" in content.resource ? content.resource.text : content.resource.uri;
  return content.type === "resource_link" ? content.uri : `[${content.type}]`;
}

const FILE_TOOLS: readonly ToolName[] = ["edit", "write"];
/** The agent needs one of these tools of skein's to be allowed a call of that kind. */
const NEEDED: Partial<Record<ToolKind, readonly ToolName[]>> = {
  edit: FILE_TOOLS,
  delete: FILE_TOOLS,
  move: FILE_TOOLS,
  execute: ["bash"],
};

export function mayDo({ agent, sandbox }: ActiveTurn, kind: ToolKind): boolean {
  // Its commands run outside skein's sandbox, where nothing keeps them from writing.
  if (sandbox.readOnly && NEEDED[kind]) return false;
  return NEEDED[kind]?.some((tool) => mayUse(agent, tool)) ?? true;
}

export const isOpencode = (command: readonly string[]) => command.some((word) => word.includes("opencode"));

/** Variables that take away the tools of an agent that would use them without asking. */
export function restraints(turn: ActiveTurn, { provider, command }: OutsideAgent): Record<string, string> {
  const denied = {
    ...(!mayDo(turn, "edit") && { edit: "deny" }),
    ...(!mayDo(turn, "execute") && { bash: "deny" }),
  };
  if (Object.keys(denied).length === 0 || !isOpencode(command)) return {};
  const own = parseJson(String(provider.env?.OPENCODE_PERMISSION ?? process.env.OPENCODE_PERMISSION));
  return { OPENCODE_PERMISSION: JSON.stringify({ ...Object(own), ...denied }) };
}

const RULED_AS: Partial<Record<ToolKind, string[]>> = {
  execute: ["Bash"],
  read: ["Read"],
  search: ["Read", "Grep", "Glob"],
  edit: ["Edit", "Write"],
  delete: ["Edit"],
  move: ["Edit"],
  fetch: ["WebFetch"],
};

/** The call as permission rules see it. */
export function ruledCall({ kind, name, title, rawInput, locations, content }: ToolCallUpdate): RuledCall {
  const input = fieldsOf(rawInput);
  const texts = (...values: unknown[]) => values.flat().filter((value) => typeof value === "string");
  const own = texts(name, title?.startsWith("mcp__") && title, input.subagent_type && ["Agent", "Task"]);
  const served = texts(input.server, input.tool).length === 2 ? [`mcp__${input.server}__${input.tool}`] : [];
  const names = [...(RULED_AS[kind ?? "other"] ?? []), ...own, ...served];
  if (kind === "execute") {
    // Codex sends the words of `bash -lc COMMAND`.
    const command = Array.isArray(input.command)
      ? quote(texts(input.command))
      : texts(input.command, title)[0];
    return { names, command };
  }
  const diffs = content?.flatMap((item) => (item.type === "diff" ? item.path : []));
  const paths = texts(
    input.file_path,
    input.filePath,
    input.path,
    locations?.map(({ path }) => path),
    diffs,
  );
  if (NEEDED[kind ?? "other"]) return { names, writes: paths };
  const domains = texts(input.url)
    .filter((url) => URL.canParse(url))
    .map((url) => `domain:${new URL(url).hostname}`);
  const subjects = texts(input.subagent_type, input.skill, domains);
  return { names, reads: paths, subjects: subjects.length > 0 ? subjects : undefined };
}
