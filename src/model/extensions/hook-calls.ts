// Calls and results in the shapes that Claude Code gives its hooks, and back.
import { fieldsOf } from "../base/json.js";
import { oneLine } from "../base/text.js";
import type { Message } from "../session/context.js";
import { parseArguments } from "../session/describe-call.js";
import { aliasesOf } from "./tools.js";

type Input = Record<string, unknown>;

/** What hooks get as `tool_input`: one for each call, except that each task of `delegate` is a call of Agent. */
export function claudeInputs(tool: string, input: Input, ownAgent: string): Input[] {
  if (tool === "bash" && typeof input.timeout === "number")
    return [{ ...input, timeout: input.timeout * 1000 }];
  if (tool === "grep" && input.ignore_case) return [{ ...input, "-i": true }];
  if (tool !== "delegate" || !Array.isArray(input.tasks)) return [input];
  return input.tasks.map(fieldsOf).map(({ prompt, agent, isolate }) => ({
    description: oneLine(String(prompt)),
    prompt,
    subagent_type: agent || ownAgent,
    isolation: isolate ? "worktree" : undefined,
  }));
}

/** The arguments that these inputs stand for, after a hook has changed some. */
export function ownInput(tool: string, inputs: readonly Input[]): Input {
  if (tool === "delegate") {
    const tasks = inputs.map(({ prompt, subagent_type, isolation }) => ({
      prompt,
      agent: subagent_type,
      isolate: isolation === "worktree",
    }));
    return { tasks };
  }
  const [input = {}] = inputs;
  if (tool === "grep") {
    const { "-i": ignoreCase, ...rest } = input;
    return { ...rest, ignore_case: ignoreCase ?? rest.ignore_case };
  }
  if (tool !== "bash") return input;
  const { description: _caption, timeout, ...rest } = input;
  return typeof timeout === "number" ? { ...rest, timeout: timeout / 1000 } : rest;
}

/** What hooks get as `tool_response`. The text is in it once, so that a hook which masks it leaves no copy. */
export function claudeResponse(tool: string, { file_path: filePath }: Input, text: string): unknown {
  const blocks = [{ type: "text", text }];
  if (tool.startsWith("mcp__")) return blocks;
  if (tool === "read") return { type: "text", file: { filePath, content: text } };
  if (tool === "grep") return { mode: "content", content: text };
  if (tool === "delegate") return { status: "completed", content: blocks };
  return { stdout: text, stderr: "", interrupted: false, isImage: false, success: true, filePath };
}

/** The text of an `updatedToolOutput`, in any of those shapes. */
export function textOfResponse(response: unknown): string {
  if (typeof response === "string") return response;
  if (Array.isArray(response)) return response.map(textOfResponse).join("\n");
  const { stdout, stderr, file, content, text } = fieldsOf(response);
  if (typeof stdout === "string") return [stdout, stderr].filter(Boolean).join("\n");
  const inner = file ?? content ?? text;
  return inner === undefined ? JSON.stringify(response) : textOfResponse(inner);
}

/** The conversation as the JSON lines that hooks expect to find at `transcript_path`. */
export function claudeTranscript(sessionId: string, messages: readonly Message[]): string {
  const lines = messages.map((message) => {
    const type = message.role === "assistant" ? "assistant" : "user";
    return `${JSON.stringify({ type, sessionId, message: { role: type, content: contentOf(message) } })}\n`;
  });
  return lines.join("");
}

function contentOf(message: Message): unknown {
  switch (message.role) {
    case "user":
      return message.text;
    case "tool": {
      const { call, output, status } = message.result;
      return [{ type: "tool_result", tool_use_id: call, content: output, is_error: status !== "ok" }];
    }
    case "assistant": {
      const { text, calls } = message.reply;
      const uses = calls.map(({ id, name, input }) => ({
        type: "tool_use",
        id,
        name: aliasesOf(name)[0],
        input: parseArguments(input),
      }));
      return text ? [{ type: "text", text }, ...uses] : uses;
    }
  }
}

const FAILURE_KINDS: Record<string, string> = {
  "provider-key": "authentication_failed",
  "provider-quota": "billing_error",
  "provider-rate-limit": "rate_limit",
  "provider-transient": "server_error",
  "provider-unreachable": "server_error",
  "provider-overflow": "invalid_request",
  "provider-request": "invalid_request",
  "provider-model": "model_not_found",
};

/** The event for a turn that failed with this error, its fields, and what its matchers are compared with. */
export function stopFailure(code: string | undefined, message: string): ["StopFailure", object, string[]] {
  let error = FAILURE_KINDS[code ?? ""] ?? "unknown";
  if (error === "server_error" && /overloaded/i.test(message)) error = "overloaded";
  if (code === "cut-off" && message.includes("output limit")) error = "max_output_tokens";
  return ["StopFailure", { error, error_details: message, last_assistant_message: message }, [error]];
}
