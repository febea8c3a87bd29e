import { existsSync, rmSync } from "node:fs";
import { refuseInsideAgentShell } from "../../../gitstore/config/trust-store.js";
import { cloneId, keptById } from "../../../gitstore/live/local-state.js";
import type { Project } from "../../../gitstore/record/project.js";
import { reachable } from "../../../model/base/collections.js";
import { UserError } from "../../../model/base/errors.js";
import { nameSome } from "../../../model/base/text.js";
import type { TrustItem } from "../../../model/extensions/trust.js";
import { formatYaml } from "../../../model/files/yaml-file.js";
import { callsAround } from "../../../model/run/node-states.js";
import type { NodeState } from "../../../model/run/run.js";
import { outputOf } from "../../../model/run/run-queries.js";
import type { Run } from "../../../model/run/run-state.js";
import { traitsOf } from "../../../model/workflow/node-kinds.js";

// A decision is signed, but the inputs and outputs that decide whether a gate is asked at all are not.

const upTo = (gates: readonly NodeState[]) => [
  ...reachable(gates, (state) => [...state.needs, ...callsAround(state)]),
];

/** Whether what came before could skip this gate, and something after it would run all the same. */
function canBeAvoided(gate: NodeState): boolean {
  const maySkip = ({ node, result }: NodeState) =>
    node.if !== undefined || node.foreach !== undefined || (result ?? "succeeded") !== "succeeded";
  const goesOn = ({ node }: NodeState) =>
    (node.join ?? "all") !== "all" || node.after || traitsOf(node).calls;
  const later = reachable(gate.dependents, ({ dependents }) => dependents);
  return upTo([gate]).some(maySkip) && [...later].some(goesOn);
}

interface ValuesCheck {
  confirm?: (item: TrustItem) => Promise<boolean> | boolean;
  /** Nodes are about to run again, so a gate that was asked may not be next time. */
  reopens: boolean;
}

/** Throws if another clone's values could take the run round a gate with approvers, and this user has not seen them. */
export async function assertValuesSeen(
  { repo }: Project,
  { header, state }: Run,
  { confirm, reopens }: ValuesCheck,
): Promise<void> {
  const mark = keptById(repo, "fetched-events", header.id);
  if (state.owner === cloneId(repo) && !existsSync(mark)) return;
  const wasAsked = ({ status }: NodeState) => status === "waiting" || status === "succeeded";
  const gates = [...state.nodes.values()].filter(
    (gate) => gate.node.approvers && (reopens || !wasAsked(gate)) && canBeAvoided(gate),
  );
  if (gates.length === 0) return;
  const names = nameSome(gates.map(({ node }) => node.id));
  const ended = upTo(gates).filter(({ result }) => result);
  const nodes = ended.map((one) => [one.node.id, { status: one.status, output: outputOf(one) ?? undefined }]);
  const item: TrustItem = {
    kind: "unsigned values",
    source: `run ${header.id}`,
    detail: names,
    content: formatYaml({ inputs: state.inputs, nodes: Object.fromEntries(nodes) }),
  };
  if ((await confirm?.(item)) !== true)
    throw new UserError(
      "untrusted",
      `whether ${names} is asked depends on values that came from another clone, and that nobody signed`,
      `\`skein run resume ${header.id} --take\` shows them; add --yes to go on with them`,
    );
  refuseInsideAgentShell("vouching for a run's values");
  rmSync(mark, { force: true });
}
