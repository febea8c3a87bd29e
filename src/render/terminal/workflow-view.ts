import { groupBy } from "../../model/base/collections.js";
import { oneLine } from "../../model/base/text.js";
import type { TrustItem } from "../../model/extensions/trust.js";
import type { PlannedNode } from "../../model/run/plan-run.js";
import { traitsOf } from "../../model/workflow/node-kinds.js";
import { asText, formatBudget } from "../../model/workflow/values.js";
import {
  dependentsById,
  type Problem,
  type RootChoice,
  type Workflow,
  type WorkflowNode,
} from "../../model/workflow/workflow.js";
import {
  bold,
  dim,
  indented,
  joined,
  red,
  type Styled,
  styled,
  withControlsShown,
  yellow,
} from "../text/styled.js";
import { table } from "./table.js";

export function describeRoot(root: RootChoice | undefined): string {
  if (!root) return "not chosen";
  return root.name + (root.from ? ` from ${root.from}` : "") + (root.base ? ` against ${root.base}` : "");
}

function notesOn(node: WorkflowNode): string[] {
  const { disabled, join, if: condition, foreach, revise, agents, from, uses, continues } = node;
  const notes = [
    uses && `uses ${uses}`,
    continues && `continues ${continues}`,
    disabled && "disabled",
    join && `join ${join}`,
    condition && `if ${oneLine(condition)}`,
    foreach !== undefined && `for each of ${oneLine(asText(foreach))}`,
    from && `merges ${from}`,
    revise && `revises ${revise.node} up to ${revise.max} times`,
    agents && `by ${agents.join(" or ")}`,
    node.runsOn && `runs on ${node.runsOn}`,
  ];
  return notes.filter((note) => typeof note === "string");
}

export function workflowView(workflow: Workflow): Styled {
  const { title, state, spec, worktree, concurrency, budget, inputs, slices, nodes } = workflow;
  const dependents = dependentsById(nodes);
  const facts = `${state}; worktree ${describeRoot(worktree)}; ${concurrency} at once${budget ? `; budget ${formatBudget(budget)}` : ""}`;
  const inputRows = inputs.map((input) => [
    input.name,
    input.type,
    input.required ? "required" : oneLine(asText(input.default), 30),
    input.description ?? "",
  ]);
  const bySlice = groupBy(nodes, ({ slice }) => slice ?? "");
  const rowsOf = (slice = "") =>
    (bySlice.get(slice) ?? []).map((node) => {
      const blocks = dependents.get(node.id)?.map(({ id }) => id) ?? [];
      const edges = [
        node.needs.length > 0 && `needs ${node.needs.join(", ")}`,
        blocks.length > 0 && `blocks ${blocks.join(", ")}`,
      ];
      return [node.id, node.kind, [...edges, ...notesOn(node)].filter(Boolean).join("; ")];
    });
  const groups = [undefined, ...slices].flatMap((slice) => {
    const rows = rowsOf(slice?.id);
    const heading = slice
      ? styled`${bold(slice.title)}${dim(slice.worktree ? ` (worktree: ${slice.worktree})` : "")}\n`
      : "";
    return rows.length > 0 ? styled`${heading}${table(["NODE", "KIND", "EDGES"], rows)}` : [];
  });
  const head = styled`${bold(title)}\n${dim(facts)}\n${spec ? `${spec}\n` : ""}`;
  return joined(
    [
      head,
      ...(inputs.length > 0 ? [table(["INPUT", "TYPE", "DEFAULT", "DESCRIPTION"], inputRows)] : []),
      ...groups,
    ],
    "\n",
  );
}

export function planView(plan: readonly PlannedNode[]): Styled {
  return joined(
    plan.map(({ step, node, text, env }) => {
      const notes = [
        node.kind,
        ...(node.needs.length > 0 ? [`after ${node.needs.join(", ")}`] : []),
        ...notesOn(node),
      ];
      const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
      const body = [...variables, traitsOf(node).shell ? `$ ${text}` : text].join("\n").trim();
      return styled`${step}. ${bold(node.id)} ${dim(`(${notes.join("; ")})`)}\n${body && !node.disabled ? `${indented(body)}\n` : ""}`;
    }),
  );
}

/** Errors and then warnings, in the form that editors jump to. */
export function problemLines(problems: readonly Problem[]): Styled {
  const lines = problems
    .toSorted((a, b) => a.severity.localeCompare(b.severity))
    .map(({ severity, at, message, hint }) => {
      const label = (severity === "error" ? red : yellow)(`${severity}:`);
      return styled`${at}: ${label} ${message}\n${hint ? styled`  ${dim("hint:")} ${hint}\n` : ""}`;
    });
  return joined(lines);
}

/** Everything in full, since the person is about to let it run. */
export function trustItems(items: readonly TrustItem[]): Styled {
  return joined(
    items.map(
      ({ kind, source, detail, content }) =>
        styled`${bold(kind)} ${dim(source)}\n${indented(withControlsShown((content ?? detail).replaceAll("\r\n", "\n")))}\n`,
    ),
  );
}
