import type { RequestPermissionRequest, RequestPermissionResponse, ToolKind } from "@agentclientprotocol/sdk";
import { mayUse } from "../../model/agent/tool-names.js";
import { parseJson } from "../../model/json.js";
import type { Provider } from "../providers/providers.js";
import type { ActiveTurn } from "../turn/active-turn.js";
import { askPermission } from "../turn/ask-permission.js";
import type { OutsideAgent } from "./agent-connection.js";
import { detailOf, nameOf } from "./outside-call.js";
import type { UpdateRecorder } from "./update-recorder.js";

const FILE_TOOLS = ["edit", "write"];
/** The agent needs one of these tools of skein's to be allowed a call of that kind. */
const NEEDED: Partial<Record<ToolKind, readonly string[]>> = {
  edit: FILE_TOOLS,
  delete: FILE_TOOLS,
  move: FILE_TOOLS,
  execute: ["bash"],
};

export const CANCELLED: RequestPermissionResponse = { outcome: { outcome: "cancelled" } };

export function mayDo({ agent }: ActiveTurn, kind: ToolKind): boolean {
  return NEEDED[kind]?.some((tool) => mayUse(agent, tool)) ?? true;
}

/** Variables that take away the tools of an agent that would use them without asking. */
export function restraints(turn: ActiveTurn, { provider, command }: OutsideAgent): Record<string, string> {
  const denied = {
    ...(!mayDo(turn, "edit") && { edit: "deny" }),
    ...(!mayDo(turn, "execute") && { bash: "deny" }),
  };
  if (Object.keys(denied).length === 0 || !command.some((word) => word.includes("opencode"))) return {};
  const own = parseJson(String(provider.env?.OPENCODE_PERMISSION ?? process.env.OPENCODE_PERMISSION));
  return { OPENCODE_PERMISSION: JSON.stringify({ ...Object(own), ...denied }) };
}

export async function decidePermission(
  turn: ActiveTurn,
  provider: Provider,
  recorder: UpdateRecorder,
  { toolCall, options }: RequestPermissionRequest,
): Promise<RequestPermissionResponse> {
  if (turn.signal.aborted) return CANCELLED;
  const call = recorder.asked(toolCall);
  const { kind, name, title } = call.latest;
  const question = recorder.relative(
    `${provider.name} asks to use ${nameOf(call.latest)}: ${detailOf(call.latest)}`,
  );
  const rule = `acp:${provider.name}:${kind && kind !== "other" ? kind : (name ?? title)}`;
  const allowed =
    mayDo(turn, kind ?? "other") &&
    (provider.permissions === "allow" || (await askPermission(turn, { question, rule })) !== "block");
  call.blocked = !allowed;
  // "Always" is a last resort: an agent writes it to its own settings, where it outlasts the session.
  const option = (allowed ? ["allow_once", "allow_always"] : ["reject_once"])
    .map((wanted) => options.find((offered) => offered.kind === wanted))
    .find(Boolean);
  return option ? { outcome: { outcome: "selected", optionId: option.optionId } } : CANCELLED;
}
