import { quote } from "shell-quote";
import { didYouMean } from "../base/did-you-mean.js";
import { usageError } from "../base/errors.js";
import { oneLine } from "../base/text.js";
import { checkYamlFile, parseJsonFile } from "../files/yaml-file.js";
import { type HookHandler, type HooksFile, validate } from "../generated/hooks.js";
import { matches } from "./hook-matching.js";
import { aliasesOf, TOOL_NAMES } from "./tools.js";

interface EventTraits {
  /** A hook can refuse what is about to happen, or hide what did. */
  gates?: true;
  /** It is about one call, and its matcher names tools. */
  ofTool?: true;
  /** What a hook prints, if that is not JSON, is text for the model. */
  printsContext?: true;
  seconds?: number;
}

/** The events that skein knows. It runs the hooks of all but the last two, which it must not pass over either. */
const EVENTS = {
  SessionStart: { printsContext: true },
  SessionEnd: { seconds: 1.5 },
  UserPromptSubmit: { gates: true, printsContext: true, seconds: 30 },
  UserPromptExpansion: { gates: true, printsContext: true },
  PreSkillShellCommand: { gates: true },
  PreToolUse: { gates: true, ofTool: true },
  PermissionRequest: { gates: true, ofTool: true },
  PostToolUse: { gates: true, ofTool: true },
  PostToolUseFailure: { ofTool: true },
  PostToolBatch: { gates: true },
  SubagentStart: {},
  SubagentStop: {},
  Stop: {},
  StopFailure: { seconds: 30 },
  Interrupt: { seconds: 1.5 },
  PreCompact: { gates: true },
  PostCompact: {},
  PreModelSwitch: { gates: true },
  PostModelSwitch: {},
  ConfigChange: { gates: true },
  Notification: { seconds: 30 },
  MessageDisplay: { gates: true },
  WorktreeCreate: { gates: true },
} as const satisfies Record<string, EventTraits>;

export type HookEvent = keyof typeof EVENTS;

export const traitsOf = (event: HookEvent): EventTraits => EVENTS[event];

const EVENT_NAMES = Object.keys(EVENTS) as HookEvent[];
const TOOLS = TOOL_NAMES.flatMap(aliasesOf);

const GATE_WORDS = [...EVENT_NAMES.filter((event) => traitsOf(event).gates), "enabledPlugins"];

/** For a file that does not parse: whether a gate that the person relies on may be in it. */
export const mayHoldGate = (text: string) => new RegExp(GATE_WORDS.join("|"), "i").test(text);

export type HookAction =
  | { type: "command"; command: string }
  | { type: "http"; url: string; headers: Record<string, string>; allowedEnvVars: string[] }
  | { type: "prompt" | "agent"; prompt: string; model?: string; continueOnBlock: boolean }
  | { type: "mcp_tool"; server: string; tool: string; input: Record<string, unknown> }
  | { type: "unknown"; name: string };

export interface Hook {
  event: HookEvent;
  matcher: string;
  action: HookAction;
  seconds: number;
  /** Nobody waits for it. What it says reaches the model later; with `rewake`, so does exit code 2. */
  background?: "async" | "rewake";
  /** A permission rule, such as `Bash(git push*)`, that the call must fit. */
  condition?: string;
  /** A failure counts as a refusal. */
  failsShut: boolean;
  once?: boolean;
  /** Shown while it runs. */
  status?: string;
  env: Record<string, string>;
  source: string;
  /** It runs only while it and its scripts are as they were trusted. */
  ofProject?: boolean;
}

export interface ParsedHooks {
  hooks: Hook[];
  /** What is in the file and has no effect here. */
  notices: string[];
  settings: Omit<HooksFile, "hooks">;
}

/** Reads Claude Code's settings format. */
export function parseHookSettings(source: string, text: string): ParsedHooks {
  return hooksOfFile(source, parseJsonFile(source, text, validate));
}

/** Reads the `hooks` of some front matter or of a plugin's manifest. */
export function parseDeclaredHooks(source: string, hooks: unknown): ParsedHooks {
  const file = { value: { hooks: structuredClone(hooks) }, locate: () => source };
  return hooksOfFile(source, checkYamlFile(file, validate));
}

function hooksOfFile(source: string, file: HooksFile): ParsedHooks {
  const hooks: Hook[] = [];
  const notices: string[] = [];
  const env = Object.fromEntries(
    Object.entries(file.env ?? {}).map(([name, value]) => [name, String(value)]),
  );
  // Any other key may be Claude Code's, but these can only be hooks that were meant to run.
  for (const key of Object.keys(file))
    if (key !== "hooks" && matches(["hook", "hooks", ...EVENT_NAMES].join("|"), [key.trim()]))
      notices.push(`skein does not read "${key}" in ${source}; events go under "hooks"`);
  for (const [name, groups] of Object.entries(file.hooks ?? {})) {
    const event = EVENT_NAMES.find((known) => known.toLowerCase() === name.trim().toLowerCase());
    if (!event) {
      notices.push(unknownEvent(source, name));
      continue;
    }
    for (const { matcher: written = "", hooks: handlers } of groups ?? []) {
      const matcher = written.trim();
      assertMatcher(source, matcher);
      if (traitsOf(event).ofTool && !/mcp|__/i.test(matcher) && !matches(matcher, TOOLS))
        notices.push(
          `the matcher "${matcher}" in ${source} fits none of skein's own tools; ${matcherHint(matcher)}`,
        );
      for (const handler of handlers) {
        hooks.push({ event, matcher, env, source, ...hookOf(source, event, handler) });
        for (const key of Object.keys(handler).filter((key) => !HANDLER_KEYS.includes(key))) {
          const suggestion = didYouMean(key, HANDLER_KEYS);
          notices.push(
            `skein does not read "${key}" in the ${event} hooks of ${source}${suggestion ? `; ${suggestion}` : ""}`,
          );
        }
      }
    }
  }
  return { hooks, notices, settings: file };
}

const HANDLER_KEYS =
  `type command args shell url headers allowedEnvVars prompt model continueOnBlock server tool input
  if timeout onFailure statusMessage once async asyncRewake`.split(/\s+/);

/** Claude Code's events whose occasion never comes in skein, or that only watch. */
const OTHER_EVENTS =
  `PermissionDenied Setup TeammateIdle TaskCreated TaskCompleted Elicitation ElicitationResult
  WorktreeRemove InstructionsLoaded CwdChanged FileChanged DirectoryAdded`.split(/\s+/);

function unknownEvent(source: string, name: string): string {
  const suggestion = OTHER_EVENTS.includes(name) ? undefined : didYouMean(name, EVENT_NAMES);
  if (suggestion && mayHoldGate(suggestion))
    throw usageError("invalid-file", `${source}: there is no event "${name}"`, suggestion);
  return `skein does not run the ${name} hooks in ${source}${suggestion ? `; ${suggestion}` : ""}`;
}

const SECONDS: Partial<Record<HookAction["type"], number>> = { prompt: 30, agent: 60 };

function hookOf(source: string, event: HookEvent, handler: HookHandler) {
  const action = actionOf(source, event, handler);
  const { timeout, onFailure, asyncRewake, async } = handler;
  const mode = asyncRewake ? "rewake" : "async";
  const failsShutUnasked = event === "PreToolUse" || (action.type === "unknown" && traitsOf(event).gates);
  return {
    action,
    seconds: timeout ?? SECONDS[action.type] ?? traitsOf(event).seconds ?? 600,
    background: action.type === "command" && (asyncRewake || async) ? mode : undefined,
    condition: handler.if,
    failsShut: onFailure ? onFailure === "block" && !event.endsWith("Stop") : Boolean(failsShutUnasked),
    once: handler.once,
    status: handler.statusMessage,
  } satisfies Partial<Hook>;
}

function actionOf(source: string, event: HookEvent, handler: HookHandler): HookAction {
  const need = (key: "command" | "url" | "prompt" | "server" | "tool") => {
    const value = handler[key];
    if (value?.trim()) return value;
    throw usageError("invalid-file", `${source}: a ${event} hook has no ${key}`, `give it a "${key}"`);
  };
  const type = handler.type?.trim().toLowerCase() ?? "command";
  const {
    args,
    shell,
    headers = {},
    allowedEnvVars = [],
    model,
    continueOnBlock = false,
    input = {},
  } = handler;
  switch (type) {
    case "command": {
      const words = shell === "powershell" ? ["pwsh", "-NoProfile", "-Command", need("command")] : undefined;
      const program = args ? [need("command"), ...args] : words;
      return { type, command: program?.map(asWord).join(" ") ?? need("command") };
    }
    case "http":
      return { type, url: need("url"), headers: headers as Record<string, string>, allowedEnvVars };
    case "prompt":
    case "agent":
      return { type, prompt: need("prompt"), model, continueOnBlock };
    case "mcp_tool":
      return { type, server: need("server"), tool: need("tool"), input };
    default:
      return { type: "unknown", name: type };
  }
}

/** With `args` no shell reads the words, and only folders and a plugin's options are filled in. */
function asWord(text: string): string {
  const variable = (name: string) => name.replace("user_config.", "CLAUDE_PLUGIN_OPTION_").toUpperCase();
  return text
    .split(/\$\{(CLAUDE_(?:PROJECT_DIR|PLUGIN_ROOT|PLUGIN_DATA)|user_config\.\w+)\}/)
    .map((part, index) => (index % 2 === 0 ? quote([part]) : `"$${variable(part)}"`))
    .join("");
}

/** All that the hook would run or send. */
export function describeAction(action: HookAction): string {
  return action.type === "command" ? action.command : JSON.stringify(action);
}

export const describeHook = ({ event, action, source }: Hook) =>
  `the ${event} hook \`${oneLine(action.type === "http" ? action.url : describeAction(action), 80)}\` in ${source}`;

function matcherHint(matcher: string): string {
  if (/^\w+\(/.test(matcher)) return `a rule about arguments goes in the hook's "if"`;
  return didYouMean(matcher, TOOLS) ?? "its hooks run only for an MCP tool that it fits";
}

function assertMatcher(source: string, matcher: string): void {
  try {
    matches(matcher, [""]);
  } catch {
    throw usageError(
      "invalid-file",
      `${source}: the matcher "${matcher}" is not a regular expression`,
      'write tool names as "Edit|Write", or a pattern such as "mcp__.*"',
    );
  }
}
