import { AsyncLocalStorage } from "node:async_hooks";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { allowList } from "../../../gitstore/config/claude-settings.js";
import { learnEnvFiles } from "../../../gitstore/config/secrets.js";
import { keptById } from "../../../gitstore/live/local-state.js";
import type { Project } from "../../../gitstore/record/project.js";
import { writeAtomically } from "../../../gitstore/system/files.js";
import { fieldsOf, isRecord } from "../../../model/base/json.js";
import { CappedText, capText, LIMITS } from "../../../model/base/limits.js";
import { type HookRun, runOfJudgement } from "../../../model/extensions/hook-protocol.js";
import type { Hook, HookAction } from "../../../model/extensions/hook-settings.js";
import type { Redactor } from "../../../model/secrets/redactor.js";
import type { Usage } from "../../../model/session/entry.js";
import { priceUsage } from "../../../model/session/spending.js";
import type { Model } from "../../providers/model.js";
import { runCommand } from "../../shell/run-command.js";
import { backgroundFolder, IN_BACKGROUND } from "./background.js";

/** Where hooks run. */
export interface HookSite {
  project: Project;
  /** The session that a person or workflow started, also for a subagent's hooks. */
  id: string;
  cwd: string;
  env: Readonly<Record<string, string>>;
  redactor: Redactor;
  signal: AbortSignal;
  /** What a `prompt` hook asks unless it names another. */
  model?: Model;
  /** Gives a task to an agent that can only read, and returns its answer. */
  inspect?(task: string, model: string | undefined, signal: AbortSignal): Promise<string>;
  /** Records that a hook asked a model or an agent, so that the session's cost includes it. */
  onAsked?(whom: string, usage?: Usage): void;
  /** Whether a call fits a hook's `if`. */
  fits?: CallTest;
}

export type CallTest = (
  rule: string,
  names: readonly string[],
  input: Record<string, unknown>,
) => Promise<boolean>;

type Of<Type> = Extract<HookAction, { type: Type }>;

/** Set within the turn of an `agent` hook's own agent, which must not set off that hook again. */
export const inspecting = new AsyncLocalStorage<true>();

/** Throws if the hook could not be run to its end. */
export async function runAction(
  site: HookSite,
  hook: Hook,
  given: object,
  identity: string,
): Promise<HookRun> {
  const { action } = hook;
  const printed = (stdout: string) => ({ exitCode: 0, stdout, stderr: "" });
  switch (action.type) {
    case "command":
      return runHookCommand(site, hook, action.command, given, identity);
    case "http":
      return printed(await post(site, hook, action, given));
    case "prompt":
    case "agent":
      return runOfJudgement(hook, await judge(site, action, given));
    case "mcp_tool": {
      const { callServerTool } = await import("../mcp/open-server.js");
      return printed(
        await callServerTool(site, action.server, action.tool, fieldsOf(fillIn(action.input, given))),
      );
    }
    case "unknown":
      throw new Error(`skein has no hooks of the type ${action.name}`);
  }
}

/** A SessionStart hook's CLAUDE_ENV_FILE. Each has its own, so that running it again replaces only what it set. */
export const envFileOf = ({ project, id }: HookSite, identity: string) =>
  join(keptById(project.repo, "hook-env", id), identity);

async function runHookCommand(site: HookSite, hook: Hook, command: string, given: object, identity: string) {
  const { project, id, cwd, signal } = site;
  const envFile = hook.event === "SessionStart" ? envFileOf(site, identity) : undefined;
  if (envFile) writeAtomically(envFile, "", 0o600);
  if (hook.env.CLAUDE_PLUGIN_DATA) mkdirSync(hook.env.CLAUDE_PLUGIN_DATA, { recursive: true });
  // `updatedInput` may hold a whole file.
  const stdout = new CappedText(LIMITS.reply);
  const stderr = new CappedText(LIMITS.toolOutput);
  const end = await runCommand({
    command: hook.background ? IN_BACKGROUND : command,
    cwd,
    env: {
      ...site.env,
      ...hook.env,
      CLAUDE_PROJECT_DIR: project.repo.root,
      ...(envFile && { CLAUDE_ENV_FILE: envFile }),
      ...(hook.background && { SKEIN_HOOK: command, SKEIN_HOOK_FOLDER: backgroundFolder(project, id, hook) }),
      SKEIN_AGENT_SESSION: id || "hook",
    },
    stdin: `${JSON.stringify(given)}\n`,
    signal,
    onStdout: (text) => stdout.append(text),
    onStderr: (text) => stderr.append(text),
  });
  if (envFile) learnEnvFiles(site.redactor, [envFile]);
  if (end.kind !== "exited") throw signal.reason;
  return { exitCode: end.exitCode, stdout: stdout.toString(), stderr: stderr.toString() };
}

async function post(
  { project, signal }: HookSite,
  hook: Hook,
  { url, headers, allowedEnvVars }: Of<"http">,
  given: object,
) {
  const { fitsAddress } = await import("../../../model/extensions/allow-lists.js");
  if (allowList(project, "allowedHttpHookUrls")?.every((pattern) => !fitsAddress(String(pattern), url)))
    throw new Error("allowedHttpHookUrls does not list its address");
  const readable = allowList(project, "httpHookAllowedEnvVars") ?? allowedEnvVars;
  const { httpFetch } = await import("../../providers/http.js");
  const expand = (value: string) =>
    value.replace(/\$(?:(\w+)|\{(\w+)\})/g, (_whole, bare?: string, braced = "") => {
      const name = bare ?? braced;
      return allowedEnvVars.includes(name) && readable.includes(name)
        ? (hook.env[name] ?? process.env[name] ?? "")
        : "";
    });
  const filled = new Headers(
    Object.entries(headers).map(([name, value]): [string, string] => [name, expand(value)]),
  );
  filled.set("content-type", "application/json");
  const response = await httpFetch(url, {
    method: "POST",
    headers: filled,
    body: JSON.stringify(given),
    signal,
  });
  const text = await response.text();
  if (!response.ok) throw new Error(`it was answered with HTTP ${response.status}`);
  return text;
}

const JUDGE =
  'Decide whether the condition below is met. End with one line of JSON: {"ok": true}, or {"ok": false, "reason": "…"}. Add "impossible": true if it can never be met.';

async function judge(
  site: HookSite,
  { type, prompt, model: written }: Of<"prompt" | "agent">,
  given: object,
) {
  const { redactor, signal, id, inspect } = site;
  const json = capText(redactor.redactJson(JSON.stringify(given)), LIMITS.message / 2);
  const text = prompt.includes("$ARGUMENTS")
    ? prompt.replaceAll("$ARGUMENTS", () => json)
    : `${prompt}\n\n${json}`;
  const named = written?.includes("/") ? written : undefined;
  if (type === "agent") {
    if (!inspect) throw new Error("no subagent can be started here");
    site.onAsked?.("a reviewer");
    return inspecting.run(true, () => inspect(`${JUDGE}\n\n${text}`, named, signal));
  }
  const { resolveModel } = await import("../../providers/resolve-model.js");
  const model = (named ? undefined : site.model) ?? resolveModel(named);
  if (model.kind !== "served") throw new Error(`${model.ref} is an outside agent; give the hook a "model"`);
  await model.prepare({ signal, onSecret: (key) => redactor.learn([key]) });
  let answer = "";
  const { usage } = await model.request({
    system: JUDGE,
    messages: [{ role: "user", text, source: { entry: id, step: -1 } }],
    tools: [],
    sessionId: id,
    signal,
    onText(piece) {
      answer += piece;
    },
    onReasoning() {},
  });
  site.onAsked?.(model.ref, usage && priceUsage(usage, model.price));
  return answer;
}

/** Fills `${tool_input.file_path}` and the like from the hook's input. */
function fillIn(value: unknown, given: object): unknown {
  if (Array.isArray(value)) return value.map((item) => fillIn(item, given));
  if (isRecord(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, fillIn(item, given)]));
  if (typeof value !== "string") return value;
  return value.replace(/\$\{([\w.]+)\}/g, (_whole, path: string) => {
    const found = path.split(".").reduce<unknown>((node, key) => fieldsOf(node)[key], given) ?? "";
    return typeof found === "string" ? found : JSON.stringify(found);
  });
}
